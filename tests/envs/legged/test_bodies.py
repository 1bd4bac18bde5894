"""Two, six and eight legs, and wheels: what is found, how it stands, and what it cannot do."""

import re
from pathlib import Path

import numpy as np
import pytest

import configs
import envs
from agents.cli import robot as robot_command
from envs.legged import QuadrupedEnv
from envs.legged.description.outlines import outline
from envs.legged.description.tree import carry
from envs.legged.description.urdf import read_urdf
from envs.legged.fitting import rehearsal
from envs.legged.fitting.config_text import config_text
from envs.legged.fitting.fit import fit
from tests.envs.legged.calm import CALM
from tests.envs.legged.generated import biped, quadruped
from tests.envs.legged.probes import Alone, put


def robot_text(name):
    return (Path(__file__).parent / "robots" / name).read_text()


HEXAPOD = robot_text("hexapod.urdf")


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    def fit_text(text, **options):
        file = tmp_path_factory.mktemp("robot") / "robot.urdf"
        file.write_text(text, "utf-8")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(rehearsal, "STEPPING_SECONDS", 2.5)
            return fit(str(file), **options)

    return fit_text


@pytest.fixture(scope="module")
def humanoid(fitted):
    return fitted(biped(0).text)


def corners(body, link, angles):
    """Of a link's shapes, in the trunk's frame."""
    poses = body.tree.poses(dict(zip(body.joint_names, angles, strict=True)))
    return carry(poses[link], outline(body.tree.links[link].collisions))


def soles(body, angles):
    """The four lowest corners of each foot."""
    feet = body.by_leg([joint.child for joint in body.joints])[:, -1]
    boxes = [corners(body, foot, angles)[:48:6] for foot in feet]
    return np.array([box[np.argsort(box[:, 2])[:4]] for box in boxes])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "build", "commands"),
    [
        (1, {"axes": "zxyyyx", "slope": 0.3}, [True, True, True]),
        (2, {"axes": "zxyyy", "toes": True}, [True, True, True]),
        (3, {"axes": "yxzyzyx"}, [True, True, True]),
        (4, {"axes": "xyyyx"}, [True, True, False]),
        (5, {"axes": "yyy"}, [True, False, False]),
    ],
)
def test_a_shuffled_biped_stands_on_level_soles(seed, build, commands, fitted):
    robot = biped(seed, **build)
    result = fitted(robot.text)
    found, body = result.env_args, result.body
    assert found["joints"] == robot.joints
    assert (found["forward"], found["up"]) == (robot.forward.tolist(), robot.up.tolist())
    assert set(found["held"]) == robot.others
    assert found["leg_length"] == pytest.approx(robot.leg_length, rel=0.01)
    x, _, z = soles(body, body.pose).reshape(-1, 3).T
    assert np.ptp(z) < 0.01 * robot.leg_length
    assert x.min() + 0.25 * np.ptp(x) < body.whole.centre[0] < x.max() - 0.25 * np.ptp(x)
    # The arms were stretched out to 1.1 leg lengths.
    assert (
        0.3 < corners(body, body.joints[-1].child, body.pose)[:, 1].max() / robot.leg_length < 0.55
    )
    assert body.asymmetry() is None
    assert result.rehearsal.stepped
    assert [largest > 0 for largest in found["max_command"]] == commands
    assert sum("no command asks" in note for note in result.notes) == commands.count(False)


@pytest.mark.slow
def test_a_bipeds_feet_alternate_and_stay_level(humanoid):
    with QuadrupedEnv(**humanoid.env_args | {"load_shift": 0, "step_frequency": 0.5}) as env:
        control, body = Alone(env.controller), env.body
    heights = []
    for _ in range(200):
        angles = body.pose + control.step((0.1, 0.03, 0.1)) - env.gait_matrix[:, 0]
        heights.append(soles(body, angles)[..., 2] - soles(body, body.pose)[..., 2])
    stride, step_height = np.array(heights[100:]), humanoid.env_args["step_height"]
    assert np.ptp(stride, axis=2).max() < 0.02 * body.sole_length
    assert stride.mean(2).max(0) == pytest.approx([step_height] * 2, rel=0.1)
    assert np.ptp(stride.mean(2).argmax(0)) == pytest.approx(50, abs=2)


@pytest.mark.parametrize("physics", ["pybullet", "mujoco"])
def test_a_bipeds_legs_do_not_pass_through_each_other(physics, humanoid):
    with QuadrupedEnv(**humanoid.env_args | CALM, physics=physics) as env:
        env.reset(seed=0)
        body, world = env.body, env.batch.physics
        inward = np.zeros(13)
        inward[[1, 7]] = [
            -0.5 * side / body.jacobian(leg)[1, 1] for leg, side in enumerate((1, -1))
        ]
        goal = body.pose + inward * body.feet[0, 1] * 4  # Each foot would end at the other's place.
        put(env, (0, 0, 10))
        stiffness, damping = np.array([env.controller.stiffness, env.controller.damping])
        for _ in range(30 * world.substeps):
            angles, speeds = world.joints()
            world.step(0.3 * stiffness * (goal - angles) - damping * speeds)
        state = world.measure()[0]
    gap = state.feet[0][1] - state.feet[1][1]
    assert 0 < gap < 0.7 * np.ptp(body.feet[:, 1])
    assert not any(state.contacts)


def test_a_biped_falls_without_the_hand_and_with_weak_motors(humanoid, fitted):
    with QuadrupedEnv(**humanoid.env_args, commands=[[9, 0.3, 0, 0]]) as env:
        env.reset(seed=0)
        assert any(env.step(np.zeros(13))[2] for _ in range(300))
    assert humanoid.rehearsal.stepped
    assert not rehearsal.rehearse(humanoid.env_args | {"torque_limit": 0.1}).stood


@pytest.mark.slow
def test_a_biped_with_slow_stiff_motors_crouches_and_takes_smaller_actions(humanoid, fitted):
    stiffness = 4 * max(humanoid.env_args["stiffness"])
    motors = {"stiffness": [stiffness], "rotor_inertia": [0.3]}
    quick, slow = (fitted(biped(0).text, motors=motors | {"speed_limit": [top]}) for top in (30, 4))
    crouch = (quick.body.height - slow.body.height) / slow.env_args["leg_length"]
    assert crouch == pytest.approx(0.115, abs=0.02)
    assert slow.rehearsal.stepped
    assert (slow.env_args["action_scale"], humanoid.env_args.get("action_scale")) == (0.3, None)


def test_a_bipeds_waist_gets_a_motor_and_mirrors_and_its_arms_do_not(humanoid):
    found, body = humanoid.env_args, humanoid.body
    (waist,) = found["extra_joints"]
    assert body.joint_names[12:] == [waist] and body.joints[12].parent == body.tree.root
    assert body.asymmetry() is None and waist in body.negated_joints
    assert [note.count(waist) for note in humanoid.notes if "These joints" in note] == [1, 0]
    assert body.upper_body.kilograms == pytest.approx(body.trunk.kilograms * 1.54 / 0.3)
    for arm in found["held"].keys() - {waist}:
        with envs.make("QuadrupedEnv-v0", **found | {"extra_joints": {arm: {}}}) as env:
            assert "to one side" in env.unwrapped.body.asymmetry()


def test_a_bipeds_config_has_its_own_base_and_rewards(humanoid, tmp_path):
    (tmp_path / "robot.yaml").write_text(config_text(humanoid), "utf-8")
    config = configs.load(tmp_path / "robot.yaml")
    assert (config.steps, config.policy_lr) == (6e6, 7e-4)
    with envs.make(config.env, **dict(config.env_args) | CALM) as env:
        env.reset(seed=0)
        info = env.step(np.zeros(13))[4]
    assert (info["reward_alive"], info["reward_crowding"]) == (1.1, 0)
    assert -0.02 < info["reward_twist"] < 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (biped(0, sole=0.08).text, "needs flat feet"),
        (biped(0, axes="yxzxyzyx").text, "8 joints each"),
        (biped(0, axes="xzyy").text, "two legs, which end at .* have no ankles"),
        (robot_text("opposed_knees.urdf"), "'right_knee' points backward"),
        (re.sub(r'"-2.6" upper="2.6"', '"-0.02" upper="0.02"', biped(0).text), "No pose"),
        (quadruped(0, pairs=5).text, "has 10 alike"),
    ],
    ids=["points", "too many joints", "no ankles", "opposed knees", "stiff", "ten legs"],
)
def test_what_cannot_walk_is_refused(text, message, fitted):
    with pytest.raises(envs.EnvError, match=message):
        fitted(text)


@pytest.mark.parametrize(
    "build", [{"pairs": 3, "sprawled": True, "arm": True}, {"pairs": 4, "rotors": True}]
)
def test_six_and_eight_shuffled_legs_step_in_two_groups(build, fitted):
    robot = quadruped(7, **build)
    result = fitted(robot.text, forward=robot.forward)
    assert result.env_args["joints"] == robot.joints
    assert set(result.env_args["held"]) == robot.others
    assert result.body.asymmetry() is None
    assert result.rehearsal.stepped


def test_a_hexapod_without_knees_gets_no_sideways_commands(fitted):
    result = fitted(HEXAPOD.replace('_knee" type="revolute"', '_knee" type="fixed"'))
    assert result.env_args["joints"]["middle_left"] == ["leg2_swing", "leg2_lift"]
    assert result.env_args["max_command"][1] == 0
    assert any("cannot step sideways" in note for note in result.notes)
    assert result.rehearsal.stepped


@pytest.mark.slow
def test_a_biped_whose_hips_sag_gets_firmer_ones_and_a_limp_is_no_success(fitted):
    result = fitted(robot_text("limp.urdf"))
    assert np.ptp(result.rehearsal.air_shares) < 0.1
    assert result.env_args["pose"]["left"][2] < 0.6
    soft = fitted(robot_text("limp.urdf"), motors={"stiffness": [220, 220, 220, 59]}).rehearsal
    assert soft.limps
    assert not soft.stepped
    assert "limped" in robot_command._verdict(soft)


def test_a_biped_takes_the_tallest_pose_that_steps_about_as_well(fitted, monkeypatch):
    def knee(*air_shares_by_depth):
        def rehearse(env_args):
            share = air_shares_by_depth[int(env_args["pose"]["left"][2] / 0.6)]
            score = env_args["pose"]["left"][2]  # A squat is steadier, and so it earns more.
            return rehearsal.Rehearsal(True, 0.5, 0.0, True, (share, share), score)

        monkeypatch.setattr("envs.legged.fitting.fit.rehearse", rehearse)
        return fitted(robot_text("limp.urdf")).env_args["pose"]["left"][2]

    assert knee(0.22, 0.24, 0.32) == pytest.approx(0.53, abs=0.01)
    assert knee(0.12, 0.24, 0.32) == pytest.approx(1.11, abs=0.01)


@pytest.mark.parametrize("host", ["a", "b", "c"])
def test_push_rods_are_held_wherever_they_start(host, fitted):
    text = re.sub(r'(_crank".*?parent link="\w+_)b', rf"\g<1>{host}", robot_text("push_rod.urdf"))
    found = fitted(text).env_args
    assert found["joints"]["left"] == ["left_roll", "left_swing", "left_knee", "left_ankle"]
    assert found["held"].keys() == {"left_crank", "left_rod", "right_crank", "right_rod"}


@pytest.mark.slow
def test_wheels_stay_locked(fitted):
    wheels = "".join(
        f'<link name="tyre{leg}"><collision><geometry><sphere radius="0.012"/></geometry>'
        f'</collision></link><joint name="wheel{leg}" type="continuous"><origin xyz="0 0 -0.104"/>'
        f'<parent link="leg{leg}_tibia"/><child link="tyre{leg}"/></joint>'
        for leg in range(6)
    )
    result = fitted(HEXAPOD.replace("</robot>", f"{wheels}</robot>"))
    assert result.env_args["held"] == {f"wheel{leg}": 0 for leg in range(6)}
    assert any(re.search("wheels, and stay locked.*wheel5", note) for note in result.notes)
    assert result.rehearsal.stepped


@pytest.mark.slow
def test_a_biped_may_have_a_loop_outside_its_legs(humanoid, fitted):
    found = humanoid.env_args
    tree = read_urdf(Path(found["urdf"]))

    def tied_to_the_trunk(joint):
        ends = {"first": tree.joints[joint].child, "second": tree.root}
        loop = "".join(f'<{tag} link="{link}" xyz="0 0 0"/>' for tag, link in ends.items())
        return biped(0).text.replace("</robot>", f"<closed_loop>{loop}</closed_loop></robot>")

    assert fitted(tied_to_the_trunk([*found["held"]][-1])).env_args["pose"] == found["pose"]
    with pytest.raises(envs.EnvError, match="cannot have loops"):
        fitted(tied_to_the_trunk(found["joints"]["left"][-1]))
