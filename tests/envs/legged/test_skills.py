"""Running, styles, stairs and getting up: their configs, controllers and metrics."""

import itertools
import math
import re
from pathlib import Path

import numpy as np
import pytest

import envs
from agents.runs.opening import open_run, pretrained_folder
from configs import ConfigError, loading
from envs.bullet import pybullet
from envs.errors import EnvError
from envs.legged import GettingUpEnv, QuadrupedEnv
from envs.legged.controller.data import GaitCommand
from envs.legged.physics import Placement
from tests.envs.legged.probes import Alone, put, step_with_targets
from tests.envs.legged.stated import A1, SKILLS, task

NO_ACTION = np.zeros(12)


@pytest.fixture
def own_robot(tmp_path):
    """A user's config, which states all arguments itself, beside the robot's file."""
    (tmp_path / "dog.urdf").touch()
    arguments = A1 | {"urdf": "dog.urdf", "max_command": [0.5, 0.2, 0.7], "substeps": 3}
    arguments["reward_weights"] = {"turning": 0.8}
    (tmp_path / "dog.yaml").write_text(
        str({"base": "_legged", "steps": 777, "env_args": arguments})
    )
    return tmp_path / "dog.yaml"


def test_a_skill_is_sized_by_the_robots_config(own_robot):
    config = loading.load(own_robot, ["env_args.reward_weights.slip=-9"], skill="run")
    assert config.env_args["max_command"] == [1.5, 0.2, 0.7] and config.env_args["substeps"] == 5
    weights = config.env_args["reward_weights"]
    assert (weights["slip"], weights["bounce"], weights["turning"]) == (-9, -0.4, 0.8)
    assert config.steps == 777
    own_robot.with_name("run.yaml").write_text("base: dog.yaml\nskill: run\n")
    in_a_file = loading.load(own_robot.with_name("run.yaml"), ["env_args.reward_weights.slip=-9"])
    assert in_a_file.model_dump() == config.model_dump()


@pytest.mark.parametrize("skill", ["run", "gaits", "stairs", "getup"])
def test_a_skill_keeps_the_robot_and_resumes_as_it_began(own_robot, skill):
    config = loading.load(own_robot, skill=skill)
    assert config.env_args["urdf"] == str(own_robot.with_name("dog.urdf"))
    assert config.env == ("GettingUpEnv-v0" if skill == "getup" else "QuadrupedEnv-v0")
    assert (
        loading.resume(config, loading.requested(str(own_robot), skill=skill)).model_dump()
        == config.model_dump()
    )


def test_a_skill_over_a_stored_run_resumes_as_it_began():
    stored = str(pretrained_folder("a1_walk") / "config.yaml")
    config = loading.load(stored, skill="getup")
    assert config.noise_correlation > 0
    assert (
        loading.resume(config, loading.requested(stored, skill="getup")).model_dump()
        == config.model_dump()
    )


def test_a_resumed_run_follows_an_edit_of_what_its_skill_multiplies(own_robot):
    config = loading.load(own_robot, skill="run")
    own_robot.write_text(own_robot.read_text().replace("[0.5, 0.2, 0.7]", "[0.4, 0.2, 0.7]"))
    assert (
        loading.resume(config, loading.requested(str(own_robot), skill="run")).env_args[
            "max_command"
        ][0]
        == 1.2
    )


@pytest.mark.parametrize(
    ("name", "skill", "cause"),
    [
        ("a1_walk", "fly", "no skill 'fly'"),
        ("hopper_fast", "run", "for a quadruped's config"),
        ("a1_run", "stairs", "has a skill already"),
    ],
)
def test_a_skill_that_does_not_apply_is_refused(name, skill, cause):
    with pytest.raises(ConfigError, match=cause):
        loading.load(name, skill=skill)


@pytest.mark.parametrize(
    ("skill", "changes", "cause"),
    [
        ("gaits", {"gaits": ["trot", "tripod"]}, "trot, walk, pace, bound"),
        ("gaits", {"styles": [[1, "gallop", 0, 0]]}, "the gait 'gallop'"),
        ("gaits", {"styles": [[1, "pace", 9, 0]]}, "lies outside"),
        ("run", {"quickening": 1.5}, "fifth of a stride"),
        ("getup", {"commands": "tour"}, "this one is to get up"),
    ],
)
def test_bad_arguments_are_named(skill, changes, cause):
    with pytest.raises(EnvError, match=cause):
        task(skill, **changes)


def lifted(control, periods, *inputs):
    """For each period, which feet the clock has in the air."""
    rows = []
    for _ in range(periods):
        control.step(*inputs)
        rows.append(control.now["stride"].lift(control.now["sines"]) > 0)
    return np.array(rows)


def test_a_quicker_stride_keeps_the_time_of_its_swing():
    with task("run") as env:
        controller = env.controller
    for speed, frequency in ((0.3, 3.1 * 1.03), (-3, 3.1 * 1.3)):
        air = lifted(Alone(controller), 1100, (speed, 0, 0))[100:, 0]
        strides = np.count_nonzero(np.diff(air * 1) > 0)
        assert strides / 20 == pytest.approx(frequency, abs=0.06)
        assert 0.02 * air.sum() / strides == pytest.approx(0.369 / 3.1, rel=0.03)


def test_commands_and_stairs_grow_with_the_run():
    def drawn(env, progress):
        env.set_progress(progress)
        found = []
        for seed in range(25):
            env.reset(seed=seed)
            found.append((abs(env.command_and_motion()[0][0]), env.situation()[1].level))
        return np.max(found, 0)

    with task("run", terrains="stairs") as env:
        (slow, low), (_, half), (fast, high) = (drawn(env, each) for each in (0, 0.2, 0.4))
    assert slow < 1.21 < 2.4 < fast and (low, half, high) == (0, 5, 10)


# The strides by which the front right, front left, hind right and hind left foot are ahead.
@pytest.mark.parametrize(
    ("gait", "phases"),
    list(enumerate([(0, 0.5, 0.5, 0), (0, 0.25, 0.5, 0.75), (0, 0.5, 0, 0.5), (0, 0, 0.5, 0.5)])),
)
def test_each_gait_has_its_footfalls_at_the_frequency_that_is_asked(gait, phases):
    with task("gaits") as env:
        control = Alone(env.controller)
    air = lifted(control, 250, (0.5, 0, 0), GaitCommand(gait, 2.5))[50:, [1, 0, 3, 2]]
    waves = np.exp(-1j * math.tau * 2.5 * 0.02 * np.arange(200)) @ air
    assert np.abs(waves).min() > 45
    np.testing.assert_allclose(waves / waves[0], np.exp(1j * math.tau * np.array(phases)), atol=0.2)


def test_no_target_leaps_when_the_style_changes():
    with task("gaits") as env:
        control, largest = Alone(env.controller), {}
    for name, styles in {
        "held": [GaitCommand(0, 9)],
        "changed": [GaitCommand(3, 1, -1), GaitCommand(1, 9, 1)],
    }.items():
        targets = []
        for style in np.repeat(styles * 4, 33, axis=0):
            targets.append(control.step((0.5, 0, 0), GaitCommand(*style)))
        largest[name] = np.abs(np.diff(targets, axis=0)).max()
    assert largest["changed"] < 1.8 * largest["held"]


def test_the_trunk_stands_at_the_height_that_is_asked():
    heights = []
    for height in (0, -0.05):
        with task("gaits", commands=[[1, 0, 0, 0]], styles=[[1, "trot", 0, height]]) as env:
            env.reset(seed=0)
            info = [env.step(NO_ACTION)[-1] for _ in range(80)][-1]
            heights.append(env.situation()[0].position[2])
        assert info["height_error"] < 0.02
    assert heights[1] - heights[0] == pytest.approx(-0.05, abs=0.012)


def test_the_heights_are_those_that_a_ray_finds():
    with task("stairs", terrains="stairs", dropout=0) as env:
        env.reset(seed=0)
        state = put(env, (0.5, 0, 3), (0, 0, 0.4))
        found = env.readings()["heights"]
        expected = []
        for ahead, (x, y, z) in itertools.product((-0.1, 0, 0.08, 0.16, 0.26), state.feet):
            x, y = x + ahead * math.cos(0.4), y + ahead * math.sin(0.4)
            hit = pybullet.rayTest((x, y, 2), (x, y, -1), physicsClientId=env.client)[0][3]
            expected.append(hit[2] - (z - 0.02))
    assert np.ptp(expected) > 0.29
    np.testing.assert_allclose(found, expected, atol=3e-3)
    example, page = {}, (Path(__file__).parents[3] / "docs/skills.md").read_text("utf-8")
    exec(re.findall(r"(?s)```python\n(.*?)```", page)[0], example)
    soles = np.subtract(state.feet, (0, 0, 0.02))

    def elevation(*point):
        return env.batch.terrain.heights(*np.reshape(point, (2, 1, 1))).item()

    in_the_docs = example["heights"](elevation, soles, 0.4)
    np.testing.assert_allclose(in_the_docs, expected, atol=3e-3)


def test_the_heights_have_noise_and_dropouts():
    with task("stairs", terrains="stairs", commands=[[9, 0, 0, 0]], sensor_noise=1) as env:
        env.reset(seed=0)
        names = env.observation_names["sensors"]
        rows = np.array([env.step(NO_ACTION)[0]["sensors"] for _ in range(150)])[50:]
    under = rows[:, [name.startswith("scan") and name.endswith("_1") for name in names]]
    assert 0.02 < np.mean(under == 0) < 0.09 and 0.013 < np.abs(under).max() < 0.02


def test_only_a_foot_before_a_step_lifts_higher():
    def highest_feet(heights):
        control, feet = Alone(env.controller), []
        for _ in range(60):
            angles = env.body.by_leg(control.step((0.06, 0, 0), heights=heights))
            feet.append([env.body.foot_at(leg, angles[leg])[0][2, 3] for leg in range(4)])
        return np.max(feet, 0)

    with task("stairs") as env:
        heights = np.zeros((5, 4))
        heights[3, 0], heights[0, 1], heights[2:, 2] = 0.06, 0.06, -0.06
        gained = highest_feet(heights.ravel()) - highest_feet(np.zeros(20))
    assert 0.04 < gained[0] < 0.07 and not gained[1:].any()


@pytest.mark.parametrize(("x", "crossed"), [(1.8, False), (3.2, False), (3.5, True)])
def test_crossed_needs_all_feet_beyond_the_last_step(x, crossed):
    with task("stairs", terrains="stairs", steered=1) as env:
        env.reset(seed=0)
        assert abs(env.heading) <= 0.5 and env.command_and_motion()[0][2] * env.heading < 0
        put(env, (x, 0, 1))
        assert env.step(NO_ACTION)[-1]["crossed"] is crossed
    with task("stairs", terrains=["flat", "stairs"], steered=1e-9) as env:
        env.reset(seed=0)
        assert env.step(NO_ACTION)[-1]["crossed"] is None


@pytest.mark.parametrize("skill", ["gaits", "stairs"])
def test_the_mirror_image_swaps_the_legs_inputs(skill):
    trot = {"styles": [[1, "trot", 0, 0]]} if skill == "gaits" else {}
    with task(skill, sensor_noise=1, commands="tour", terrains="stairs", **trot) as env:
        env.reset(seed=0)
        observation = [env.step(NO_ACTION)[0] for _ in range(60)][-1]
        names = env.observation_names["sensors"]
        own, mirrored = (
            dict(zip(names, each["sensors"], strict=True))
            for each in (observation, env.mirror_observation(observation))
        )
    name = "scan_hind_{}_4" if skill == "stairs" else "cosine_front_{}"
    assert mirrored[name.format("left")] == own[name.format("right")] != own[name.format("left")]


def test_only_a_robot_that_leans_on_a_side_or_an_end_rocks():
    with task("getup") as env:
        control = Alone(env.controller)
    swings = []
    for gravity in ((0, 0.93, -0.37), (0.8, 0, 0.6), (0, 0.93, 0.37), (0, 0, -1)):
        targets = []
        for _ in range(34):
            control.memory["stage"][:] = 0  # Otherwise an upright robot would begin to stretch.
            targets.append(control.step(angles=env.body.pose, gravity=gravity)[1])
        swings.append(np.ptp(targets))
    assert swings == pytest.approx([0.7, 0.7, 0, 0], abs=0.01)


def test_getting_up_moves_from_where_the_joints_are():
    with task("getup") as env:
        controller, angles = env.controller, env.body.pose + np.tile([0.1, 1.5, -0.2], 4)
    control = Alone(controller)
    on_its_side = control.step(action=0.2, angles=angles, gravity=(0, 1, 0))
    np.testing.assert_allclose(on_its_side, angles + 0.14)
    upright = control.step(action=0.2, angles=angles)
    np.testing.assert_allclose((upright - angles)[[1, 5]], [0.14 - 0.6, 0.14 - 0.6])
    for _ in range(60):  # It has folded its legs, and now stretches them.
        targets = control.step(angles=env.body.pose)
    np.testing.assert_allclose(targets, controller.standing, atol=1e-9)


@pytest.mark.parametrize(
    ("rate", "tilt", "last"),
    [(0.39, 0, 66), (0, 0.13, 66), (0.6, 0, 94), (0.3, 0.1, 94), (0.6, -0.2, None)],
)
def test_a_robot_that_sways_or_leans_steps_until_it_is_calm(rate, tilt, last):
    with task("run", catch_rate=0.3, settle_seconds=0.5) as env:
        control, stepping = Alone(env.controller), []
    for share in np.repeat([0.4, 1, 0], [30, 30, 60]):
        # It tips to the right and backward.
        gyro, gravity = share * np.array([[0.6 * rate, -0.8 * rate], [-0.8 * tilt, -0.6 * tilt]])
        control.step(gyro=gyro, gravity=gravity)
        stepping.append(control.now["amplitude"].item() > 0)
    steps = np.flatnonzero(stepping).tolist()
    assert steps[:1] + steps[-1:] == (pytest.approx([31, last], abs=2) if last else [])


@pytest.mark.parametrize(("roll_rate", "foot"), [(2, "front_left"), (-2, "front_right")])
def test_a_robot_that_catches_itself_first_lifts_the_foot_that_it_rolls_away_from(roll_rate, foot):
    with task("run", catch_rate=0.3) as env:
        control = Alone(env.controller, phase=2.0)
    control.step(gyro=(roll_rate, 0, 0))
    assert control.now["sines"][env.foot_names.index(foot)] > 0


@pytest.mark.parametrize("physics", ["pybullet", "mujoco"])
def test_a_robot_on_its_back_has_not_got_up_and_one_that_stands_has(physics):
    with task("getup", start_roll=180, physics=physics) as env:
        observation, _ = env.reset(seed=1)
        assert observation["sensors"][5] > 0.5 and env.situation()[0].position[2] < 0.2
        assert not [env.step(NO_ACTION)[-1] for _ in range(20)][-1]["got_up"]
        for seconds, is_in_time in ((3.0, True), (4.1, False)):
            env.reset(seed=1)
            env.batch.steps[:], env.batch.memory["stage"][:] = round(seconds / 0.02), 1
            put(env, (0, 0, 1.02 * env.body.height))
            info = [env.step(NO_ACTION)[-1] for _ in range(30)][-1]
            assert info["standing"] and info["got_up"] is is_in_time


@pytest.mark.parametrize(("tilt", "share"), [((math.pi / 2, 0), 0), ((0, math.pi / 4), 0.5)])
def test_getting_up_charges_for_pitch_and_not_for_roll(tilt, share):
    with task("getup") as env:
        env.reset(seed=0)
        put(env, (0, 0, 50), (*tilt, 0))
        weight = env.arguments.reward_weights["pitch"]
        assert env.step(NO_ACTION)[-1]["reward_pitch"] / weight == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize("physics", ["pybullet", "mujoco"])
def test_legs_that_collide_do_not_cross(physics):
    gaps, targets = {}, np.array(A1["pose"]["front_left"] * 4) * np.tile([0, 1, 1], 4)
    for collides in (False, True):
        with task("getup", self_collision=collides, physics=physics) as env:
            env.reset(seed=0)
            put(env, (0, 0, 50))
            for share in np.linspace(0, 1, 50):
                targets[[0, 3]] = -0.7 * share, 0.7 * share
                env.step_motors(targets.tolist(), [10] * 12, [0.5] * 12)
            state = env.situation()[0]
        gaps[collides] = state.angles[3] - state.angles[0]
    assert gaps[False] > 1.3 and gaps[True] < 1.0


def test_a_skill_leaves_a_servos_gains_alone(tmp_path):
    (tmp_path / "dog.yaml").write_text(
        "base: a1_walk\nenv_args: {servos: true, stiffness: 20, damping: 0.5}\n"
    )
    for skill in ("run", "getup"):
        given = loading.load(tmp_path / "dog.yaml", skill=skill).env_args
        assert (given["stiffness"], given["damping"]) == (20, 0.5)


@pytest.mark.parametrize(
    ("skill", "part"),
    [("run", "quickening"), ("gaits", "styles"), ("stairs", "scan"), ("getup", "getting_up")],
)
def test_a_skill_on_a_stored_run_gets_the_skills_controller(skill, part):
    stored = loading.load(pretrained_folder("a1_walk") / "config.yaml", skill=skill)
    with (
        envs.make(stored.env, **stored.env_args) as env,
        envs.make(stored.env, **stored.env_args | {"controller": None}) as expected,
    ):
        assert env.unwrapped.controller == expected.unwrapped.controller
        assert getattr(env.unwrapped.controller, part)


def test_the_gaits_begin_with_the_robots_own():
    gaits = loading.load("minitaur_walk", skill="gaits").env_args["gaits"]
    assert gaits == ["bound", "trot", "walk", "pace"]


def test_a_skill_names_the_arguments_that_it_replaces(tmp_path, caplog):
    own = "{action_scale: 1, substeps: 4, reward_weights: {slip: -1, bounce: -1}}"
    (tmp_path / "dog.yaml").write_text(f"base: a1_walk\nenv_args: {own}\n")
    assert loading.load(tmp_path / "dog.yaml", skill="run").env_args["substeps"] == 6
    assert "replaces your action_scale, reward_weights.slip. " in caplog.text


def test_a_route_within_the_dead_zone_gets_a_warning(caplog):
    task("run", commands=[[1, 0, 0, 0], [1, 0.2, 0, 0], [1, 0.14, 0, 0]]).close()
    assert caplog.text.count("dead_zone") == 1 and "[0.14, 0.0, 0.0]" in caplog.text


@pytest.mark.parametrize(
    ("name", "change", "phases"),
    [
        ("a1_walk", {"gait": "pace"}, [0, 0.5, 0, 0.5]),  # Its record is older than the argument.
        ("a1_gaits", {"gaits": ["bound", "trot", "walk", "pace"]}, [0, 0, 0.5, 0.5]),
    ],
)
def test_a_stored_run_takes_another_gait(name, change, phases):
    with QuadrupedEnv(**open_run(pretrained_folder(name)).config.env_args | change) as env:
        assert env.controller.gait_parameters(GaitCommand())[:4] == phases
        assert env.departures_from_run


def test_getting_up_moves_on_from_the_angles_that_the_policy_sees():
    arguments = SKILLS["getup"] | {"sensor_noise": 5}
    on_its_back = Placement((0, 0, 1), (math.pi, 0, 0), [0.2, 1.5, -2] * 4)
    with GettingUpEnv(**arguments | {"limit_targets": False}) as env:
        env.reset(seed=0)
        observation = env.batch.definition.by_key(env.batch.place(0, on_its_back)[0])
        names = env.observation_names["sensors"]
        seen = [observation["sensors"][names.index(f"angle_{each}")] for each in env.action_names]
        truth = env.situation()[0].angles
        targets = step_with_targets(env, NO_ACTION)[1]  # Flat on its back, it does not rock.
    np.testing.assert_allclose(targets, np.add(seen, env.controller.pose), atol=1e-5)
    assert np.abs(np.subtract(targets, truth)).max() > 0.05
