"""Reads back from Bullet the masses, inertias, frictions and limits that our tasks set."""

import math

import numpy as np
import pytest

import envs
from envs.bullet import pybullet
from envs.our_tasks import OUR_TASKS
from envs.walkers import robot as walker
from envs.walkers.world import DATA
from tests.envs.legged.calm import CALM
from tests.envs.legged.stated import ROUGH


def links(client, body):
    """By name, each link's mass, friction and moments of inertia."""
    names = [pybullet.getBodyInfo(body, client)[0], *(info[12] for info in infos(client, body))]
    dynamics = (pybullet.getDynamicsInfo(body, i, client) for i in range(-1, len(names) - 1))
    return {
        name.decode(): (*each[:2], *each[2]) for name, each in zip(names, dynamics, strict=True)
    }


def infos(client, body):
    count = pybullet.getNumJoints(body, client)
    return [pybullet.getJointInfo(body, joint, client) for joint in range(count)]


def joints(client, body):
    """By name, each moving joint's damping and limits."""
    moving = [info for info in infos(client, body) if info[2] != pybullet.JOINT_FIXED]
    return {info[1].decode(): (info[6], *info[8:10]) for info in moving}


def assert_same(found, stated):
    assert found.keys() == stated.keys()
    for name, values in stated.items():
        np.testing.assert_allclose(found[name], values, 1e-5, 1e-12, err_msg=name)


def quadruped(id, _):
    fixed = {"friction": 0.7, "trunk_mass": 1.2, "payload": 2, "motor_variation": 1.25}
    fixed |= {"rotor_inertia": 0.008, "twist_friction": 0.05}
    fixed |= {"clip": [{"time": 1}]} if id == "MimicEnv-v0" else {}
    for terrain in ["flat", "rough", "slopes", "stairs"] if id == "QuadrupedEnv-v0" else ["flat"]:
        with envs.make(id, **ROUGH | fixed | {"terrains": terrain}) as env:
            env.reset(seed=0)
            task = env.unwrapped
            client, body, tree = task.client, task.batch.physics.worlds[0].robot, task.body.tree
            stated, axes = {}, {joint.child: joint.axis for joint in tree.joints.values()}
            for number, (name, link) in enumerate(tree.links.items()):
                (mass,), axis = link.masses, axes.get(name, np.zeros(3))
                factor = 1.2 + 2 / mass.kilograms if name == tree.root else 1
                # The thigh and the shank turn about parallel axes, and share their rotors.
                # Half a physics step's worth of damping is added to each.
                share = {"upper": 0.75, "lower": 0.5}.get(name[3:], 1)
                rotor = (0.01 + 0.73 * 0.02 / 3 / 2) * share * np.outer(axis, axis)
                moments = factor * np.linalg.eigvalsh(mass.inertia + rotor)
                stated[str(number)] = factor * mass.kilograms, 1, *moments
            assert_same(links(client, body), stated)
            # PyBullet does not report a damping that was changed. test_motors.py measures it.
            limits = {name: each[1:] for name, each in joints(client, body).items()}
            ranges = [(each.lower, each.upper) for each in tree.joints.values()]
            assert_same(limits, {str(number): each for number, each in enumerate(ranges)})
            (floor,) = {pybullet.getBodyUniqueId(each, client) for each in (0, 1)} - {body}
            ground = pybullet.getDynamicsInfo(floor, -1, client)
            assert (ground[1], ground[7]) == pytest.approx((0.7, 0.05 * 0.4))


def minitaur(id, reference):
    drawn = {"base_mass": 1.5, "payload": 2, "motor_mass": 0.8, "leg_mass": 1.1}
    with envs.make(id, randomize=drawn | {"foot_friction": 0.7}) as env:
        env.reset(seed=0)
        client, body = env.unwrapped.client, env.unwrapped.robot.body
        plain = pybullet.loadURDF(str(DATA / "quadruped/minitaur.urdf"), physicsClientId=reference)
        stated = {}
        for name, (mass, friction, *moments) in links(reference, plain).items():
            factor = 0.8 if name.startswith("motor") else 1.1 if "leg" in name else 1
            if name == "base_chassis_link":
                factor = 1.5 + 2 / mass
            friction = 0.7 if name.startswith("lower_leg") else friction
            stated[name] = factor * mass, friction, *np.multiply(factor, moments)
        assert_same(links(client, body), stated)
        assert_same(joints(client, body), joints(reference, plain))
        assert pybullet.getDynamicsInfo(env.unwrapped._ground, -1, client)[1] == 1


def running(id, reference):
    with envs.make(id) as env:
        env.reset(seed=0)
        task = env.unwrapped
        file = str(DATA / "mjcf" / task.model.file)
        (stock,) = pybullet.loadMJCF(file, flags=walker.LOAD_FLAGS, physicsClientId=reference)
        found, stated = (
            {name: link for name, link in links(*where).items() if link[0]}
            for where in ((task.client, task._robot._body), (reference, stock))
        )
        assert_same(found, stated)
        assert_same(joints(task.client, task._robot._body), joints(reference, stock))
        floor = pybullet.getDynamicsInfo(task._robot._floor, -1, task.client)
        assert (floor[1], floor[5]) == (0.8, 0.5)


def reach(id, _):
    with envs.make(id) as env:
        found = links(env.unwrapped.client, env.unwrapped._gantry)
        assert [link[0] for link in found.values()] == [0, 0.5, 0.5]


@pytest.mark.parametrize("id", OUR_TASKS)
def test_bullet_holds_what_the_task_states(id):
    checks = {"legged": quadruped, "minitaur": minitaur, "walkers": running, "camera_reach": reach}
    reference = pybullet.connect(pybullet.DIRECT)
    try:
        checks[OUR_TASKS[id].partition(":")[0].removeprefix("envs.")](id, reference)
    finally:
        pybullet.disconnect(reference)


@pytest.mark.parametrize("degrees", [0, 45, 90])
def test_a_sliding_quadruped_meets_its_stated_friction_in_every_direction(degrees):
    calm = {"terrains": "flat", "friction": 0.3, "commands": [[1, 0, 0, 0]]}
    rigid = {"stiffness": 100, "damping": 3, "substeps": 12}  # So that the trunk does not sway.
    with envs.make("QuadrupedEnv-v0", **ROUGH | CALM | calm | rigid) as env:
        env.reset(seed=0)
        task, speeds = env.unwrapped, []
        for step in range(70):
            if step == 25:
                task.push(4 * math.cos(math.radians(degrees)), 4 * math.sin(math.radians(degrees)))
            env.step(np.zeros(12))
            state = task.situation()[0]
            speeds.append(math.hypot(*(state.rotation @ state.velocity)[:2]))
    assert (speeds[39] - speeds[69]) / (30 * 0.02) == pytest.approx(0.3 * 9.81, rel=0.1)
