"""The joystick task, as far as it can be checked without learning."""

import copy
import math
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from envs import EnvError
from envs.bullet import pybullet
from envs.legged import GettingUpEnv, QuadrupedEnv
from envs.legged.fitting.fit import fit
from envs.legged.physics import Placement
from envs.legged.physics.bullet_ground import Ground
from envs.legged.physics.terrain import TOP_LEVEL, Terrain, make_surface
from envs.legged.rewards import belly, rolled
from envs.legged.robot.arguments import PER_JOINT
from envs.legged.tasks.arguments import QuadrupedArguments
from envs.legged.tasks.curriculum import LevelJudge
from envs.legged.tasks.tracking import Tracking
from tests.envs.legged.calm import CALM
from tests.envs.legged.generated import quadruped
from tests.envs.legged.probes import put
from tests.envs.legged.stated import A1, ROUGH, SIMULATORS, SKILLS

ONE_GAIN = dict.fromkeys(PER_JOINT, 1)


def play(env, steps, seed=None, deviation=0.0):
    """Each step's observation as one row, and its info."""
    if seed is not None:
        env.reset(seed=seed)
    rows, infos = [], []
    for action in np.random.default_rng(0).normal(0, deviation, (steps, 12)):
        observation, reward, _, _, info = env.step(action)
        rows.append([*observation["sensors"], *observation["privileged"], reward])
        infos.append(info)
    return np.array(rows), infos


def mean(infos, key):
    return np.mean([info[key] for info in infos if key in info], 0)


@pytest.fixture(scope="module")
def shuffled(tmp_path_factory):
    """The arguments of an exactly symmetric robot whose joints turn every which way."""
    file = tmp_path_factory.mktemp("robot") / "robot.urdf"
    file.write_text(quadruped(2).text)
    return fit(str(file)).env_args


@pytest.mark.filterwarnings("ignore:.*Box observation space")
def test_passes_gymnasiums_checks():
    with QuadrupedEnv(**ROUGH) as env:
        check_env(env, skip_render_check=True)


@pytest.mark.parametrize("physics", SIMULATORS)
@pytest.mark.parametrize(
    ("kind", "arguments"), [(QuadrupedEnv, ROUGH), (GettingUpEnv, SKILLS["getup"])]
)
def test_a_seed_fixes_everything_and_a_reset_leaves_nothing(kind, arguments, physics):
    with kind(**arguments, physics=physics) as new, kind(**arguments, physics=physics) as used:
        for seed in range(4):
            other = play(used, 40, seed + 10, 0.5)[0]
            episode = play(new, 40, seed, 0.1)[0]
            np.testing.assert_array_equal(play(used, 40, seed, 0.1)[0], episode)
            assert (other != episode).any()


def test_a_copy_goes_on_alike():
    with QuadrupedEnv(**ROUGH | {"terrains": "stairs"}) as env:
        for seed in range(3):
            play(env, 30, seed)
            with copy.deepcopy(env) as twin:
                np.testing.assert_array_equal(play(twin, 10)[0], play(env, 10)[0])


@pytest.mark.slow
def test_renders_the_same_episode_with_its_command(shuffled):
    route = {**shuffled, "commands": [[1, 0.5, 0, 0]]}
    with QuadrupedEnv(**route, render_mode="rgb_array") as shown, QuadrupedEnv(**route) as unseen:
        np.testing.assert_array_equal(play(shown, 9, seed=0)[0], play(unseen, 9, seed=0)[0])
        rows, columns = np.nonzero((shown.render() == (255, 165, 0)).all(2))
    # One orange bar, in the first of the three rows, from zero to the right.
    assert rows.max() < 25
    assert columns.min() >= 196
    assert np.ptp(columns) == pytest.approx(46 * 0.5 / shuffled["max_command"][0], abs=2)


def test_without_a_policy_it_stands_then_trots_where_it_is_told():
    firm = A1 | CALM | {"stiffness": 29, "damping": 0.73, "substeps": 4, "load_shift": 1.6}
    with QuadrupedEnv(**firm, commands=[[1, 0, 0, 0], [4, 0.6, 0, 0]]) as env:
        standing = play(env, 50, seed=0)[1][20:]
        start, heading = np.array(env.camera_target()), env.heading
        walking = play(env, 200)[1]
        travel = (env.camera_target() - start)[:2] @ (math.cos(heading), math.sin(heading))
    assert all(all(info["contacts"]) for info in standing)
    assert not any(info["fell"] for info in walking)
    assert travel == pytest.approx(0.6 * 4, rel=0.25)
    assert mean(walking, "tracking_error") < 0.1  # A sixth of the command. Most starts give 0.06.
    assert all(0.3 < mean(walking, f"air_{foot}") < 0.6 for foot in env.foot_names)
    contacts = np.array([info["contacts"] for info in walking])
    assert (contacts[:, 0] == contacts[:, 3]).mean() > 0.85
    assert (contacts[:, 0] == contacts[:, 1]).mean() < 0.35


def test_the_mirror_image_of_a_motion_is_what_the_physics_does(shuffled):
    def start(command, offsets, phase):
        env = QuadrupedEnv(**shuffled | CALM, commands=[[1, *command]])
        env.reset(seed=0)
        env.batch.memory["phase"][:] = phase
        put(env, (0, 0, 1.05 * env.body.height), angles=env.body.pose + offsets(env))
        return env

    random = np.random.default_rng(0)
    offsets = random.uniform(-0.1, 0.1, 12)
    with (
        start((0.3, 0.2, 0.4), lambda env: offsets, 0) as env,
        start((0.3, -0.2, -0.4), lambda env: env.mirror_action(offsets), math.pi) as twin,
    ):
        seen, expected = [], []
        for action in random.normal(0, 0.15, (25, 12)):
            observation, reward, *_ = env.step(action)
            mirrored, twin_reward, *_ = twin.step(env.mirror_action(action))
            seen.append([*np.concatenate(list(mirrored.values())), twin_reward])
            image = env.mirror_observation(observation)
            expected.append([*np.concatenate(list(image.values())), reward])
    sizes = np.abs(expected).max(0)
    assert (np.abs(np.subtract(seen, expected)).max(0) <= 0.05 * sizes + 1e-4).all()


def test_a_lopsided_pose_has_no_mirror_image():
    pose = A1["pose"] | {"front_left": [0.1, 0.4, -1.5]}
    with QuadrupedEnv(**A1 | {"pose": pose}) as env, pytest.raises(EnvError, match="mirror: false"):
        env.mirror_action(np.zeros(12))


def test_the_policy_sees_noisy_sensors_and_the_value_function_the_truth():
    with QuadrupedEnv(**A1) as env:
        rows = play(env, 100, seed=0)[0]
        names = [name for key in ("sensors", "privileged") for name in env.observation_names[key]]
    columns = dict(zip(names, rows.T, strict=False))
    assert 0.18 < np.abs(columns["gyro_x"] - columns["true_gyro_x"]).max() <= 0.2001
    assert np.ptp(columns["drawn_friction"]) == 0


@pytest.mark.parametrize(
    "change",
    [
        {"friction": 0.3},
        {"trunk_mass": 1.3},
        {"motor_strength": 0.8},
        {"latency": 0.01},
        {"payload": 3},
        {"twist_friction": 0.1},
        {"centre_shift": 0.1},
        {"zero_error": 0.05},
        {"motor_variation": 1.4},
        {"speed_limit": 6},
        {"push_speed": 0.5, "push_interval": 0.2},
    ],
    ids=str,
)
def test_each_condition_changes_the_motion(change):
    walking = A1 | CALM | {"commands": [[1, 0.8, 0, 0]]}
    with QuadrupedEnv(**walking) as plain, QuadrupedEnv(**walking | change) as changed:
        angles = [play(env, 30, seed=0)[0][:, 6:18] for env in (plain, changed)]
    assert np.abs(angles[0] - angles[1]).max() > 0.01


@pytest.mark.parametrize("frequency", [2, 2.5])
def test_errors_average_over_a_stride_and_skip_the_second_after_a_change(frequency):
    styles = SimpleNamespace(frequencies=(2, 3))
    tracking = Tracking(SimpleNamespace(period=0.02, ramp_seconds=0.3, styles=styles), 1)
    errors = np.array(
        [
            tracking.errors(
                np.array([(1.0 if step < 100 else 0.7, 0, 0)]),
                np.array([(0.7 + math.sin(math.tau * frequency * 0.02 * step), 0.4, -0.2)]),
                np.array([frequency]),
            )
            for step in range(200)
        ]
    )[:, :, 0]
    assert np.isnan([errors[:50], errors[100:150]]).all()
    np.testing.assert_allclose(errors[50:100], [(0.5, 0.2)] * 50)
    np.testing.assert_allclose(errors[150:], [(0.4, 0.2)] * 50)


def test_a_users_term_is_weighted_and_logged(tmp_path):
    (tmp_path / "terms.py").write_text("def tall(step):\n    return step.height\n")
    weights = {"tall": 2, "slip": 0}
    own = {"reward_file": str(tmp_path / "terms.py"), "reward_weights": weights}
    with QuadrupedEnv(**A1 | own) as env:
        rows, infos = play(env, 5, seed=0)
    terms = {key: value for key, value in infos[-1].items() if key.startswith("reward_")}
    assert terms["reward_tall"] == pytest.approx(2 * 0.31, abs=0.03)
    assert "reward_slip" not in terms
    assert sum(terms.values()) == pytest.approx(rows[-1, -1])


def test_each_joint_past_its_speed_limit_is_charged():
    weights = {"reward_weights": {"overspeed": -2}, "physics": "mujoco"}
    with QuadrupedEnv(**A1 | CALM | weights) as env:
        env.reset(seed=0)
        assert env.step(np.zeros(12))[-1]["reward_overspeed"] == 0
        speeds = np.zeros(12)
        speeds[[1, 4]] = 8 * env.batch.motors.speed_limits.max()
        env.batch.place(0, Placement((0, 0, 2), (0, 0, 0), env.body.pose, joint_velocities=speeds))
        info = env.step(np.zeros(12))[-1]
    too_fast = abs(env.batch.state.joint_velocities) > env.batch.motors.speed_limits
    assert too_fast.any() and info["reward_overspeed"] == -2 * too_fast.sum()


def test_a_belly_is_charged_near_a_steps_edge_and_not_over_level_ground():
    arguments = A1 | CALM | {"terrains": ["stairs"], "stair_height": 0.45, "physics": "mujoco"}
    with QuadrupedEnv(**arguments | {"reward_weights": {"belly": -1}}) as env:
        env.reset(seed=0)
        xs = np.arange(0, 4, 0.01)
        ground = env.batch.terrain.heights(xs[None], 0 * xs[None])[0]
        edge = np.flatnonzero(np.diff(ground) > 0.1)[0]
        heights = []
        for before in (0.25, 0.05):
            put(env, (xs[edge] - before, 0, ground[edge] + 0.3))
            heights.append(env.batch._belly_height().item())
    assert heights == pytest.approx([0.3, 0.3 - 0.18], abs=0.005)
    step = SimpleNamespace(belly_height=np.array(heights), standing_height=0.3)
    assert belly(step) == pytest.approx([0, (1 - 0.12 / 0.195) ** 2], abs=0.01)


def test_a_roll_off_the_back_is_paid_by_its_angle_to_either_side():
    rolls = np.radians([0, 9, -9, 90, 180])
    gravity = np.stack([0 * rolls, np.sin(rolls), np.cos(rolls)], axis=1)
    assert rolled(SimpleNamespace(gravity=gravity)) == pytest.approx([0, 0.05, 0.05, 0.5, 1])


@pytest.mark.parametrize("result", ["None", "step.angles", "float('nan')"])
def test_a_users_term_that_gives_no_number_is_named(result, tmp_path):
    (tmp_path / "terms.py").write_text(f"def slip(step):\n    return {result}\n")
    with (
        QuadrupedEnv(**A1, reward_file=str(tmp_path / "terms.py")) as env,
        pytest.raises(EnvError, match="term 'slip' gave"),
    ):
        play(env, 1, seed=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reward_weights": {"slipp": 1}}, "Did you mean 'slip'"),
        ({"damping": 5}, "raise substeps to"),
        ({"stiffness": [20, 30]}, "one number, or 3"),
        ({"latency": [0, 40]}, "latency is in seconds"),
        ({"terrains": ["lava"]}, "'flat', 'rough', 'slopes' or 'stairs'"),
        ({"commands": [[1, 3, 0, 0]]}, "exceeds max_command"),
        ({"commands": [1, 0, 0]}, "rows of"),
        ({"up": [1, 0, 0]}, "right angle"),
        ({"pose": A1["pose"] | {"hind_left": [0, 45, -90]}}, "its limits are"),
        ({"pose": A1["pose"] | {"tail": [0, 0, 0]}}, "pose must have the same, not .*tail"),
        ({"joints": {"left": ["a", "b"]}, "pose": {"left": [0, 0]}, **ONE_GAIN}, "no gait for"),
        ({"held": {"FL_hip": 0}}, "Did you mean 'FL_hip_joint'"),
        ({"urdf": "pybullet_data/a1/a2.urdf"}, "There is no file"),
    ],
)
def test_bad_arguments_are_refused_with_their_cause(change, message):
    with pytest.raises(EnvError, match=message):
        QuadrupedEnv(**A1 | change)


def test_the_keyboard_needs_the_window_only_once_an_episode_starts():
    with QuadrupedEnv(**A1, commands="keyboard") as env, pytest.raises(EnvError, match="window"):
        env.reset()


def test_the_advised_substeps_keep_stiff_motors_calm():
    with pytest.raises(EnvError) as refusal:
        QuadrupedEnv(**A1 | {"damping": 5})
    substeps = int(str(refusal.value).split()[-1].rstrip("."))
    stiff = A1 | CALM | {"damping": 5, "substeps": substeps, "commands": [[1, 0, 0, 0]]}
    with QuadrupedEnv(**stiff) as env:
        assert np.abs(play(env, 30, seed=0)[0][-1, 18:30]).max() < 0.2


@pytest.mark.parametrize(
    ("kind", "rise"),
    [("flat", 0), ("rough", 0.05), ("stairs", 0.24), ("slopes", 1.6 * math.tan(math.radians(15)))],
)
def test_the_ground_is_where_the_task_thinks_however_far_the_robot_goes(kind, rise):
    with QuadrupedEnv(**ROUGH) as env:
        pybullet.removeBody(0, env.client)
        arguments = QuadrupedArguments(**ROUGH)
        terrain = Terrain(arguments, 1)
        ground = Ground(arguments, env.client)
        for seed in (0, 1):
            surface = make_surface(kind, TOP_LEVEL, seed, arguments)
            ground.lay(surface, 1.0)
            terrain.lay(0, surface)
        heights = []
        for x, y in np.random.default_rng(0).uniform(-40, 40, (200, 2)):
            ground.follow(x, y)
            hit = pybullet.rayTest((x, y, 2), (x, y, -1), physicsClientId=env.client)[0]
            assert hit[3][2] == pytest.approx(
                terrain.heights(*np.reshape([x, y], (2, 1, 1))).item(), abs=0.003
            )
            heights.append(hit[3][2])
    assert np.ptp(heights) == pytest.approx(rise, rel=0.2, abs=0.002)


def test_rough_ground_follows_the_episodes_seed_alone():
    def ground(env, seed):
        env.reset(seed=seed)
        spots = np.random.default_rng(0).uniform(1, 3, (50, 2))
        hits = [pybullet.rayTest((*xy, 2), (*xy, -1), physicsClientId=env.client) for xy in spots]
        return np.array([hit[0][3][2] for hit in hits])

    rough = ROUGH | {"terrains": "rough", "substeps": 4}
    with QuadrupedEnv(**rough) as used, QuadrupedEnv(**rough) as new:
        assert np.abs(ground(used, 1) - ground(used, 2)).mean() > 0.005
        np.testing.assert_array_equal(ground(used, 3), ground(new, 3))
        np.testing.assert_array_equal(play(used, 40, 4, 0.1)[0], play(new, 40, 4, 0.1)[0])
        with copy.deepcopy(used) as twin:
            np.testing.assert_allclose(play(twin, 5)[0], play(used, 5)[0], atol=1e-3)


@pytest.mark.slow
def test_a_picture_shows_this_episodes_bumps_and_changes_no_motion(shuffled):
    rough = shuffled | {"terrains": "rough", "render_mode": "rgb_array"}
    with QuadrupedEnv(**rough) as used, QuadrupedEnv(**rough) as new:
        play(used, 1, seed=0)
        used.render()
        for env in (used, new):
            play(env, 10, seed=1)
        used.render()
        np.testing.assert_array_equal(play(used, 10)[0], play(new, 10)[0])
        np.testing.assert_array_equal(used.render(), new.render())


def test_training_follows_the_level_and_evaluation_has_the_full_terrain():
    with QuadrupedEnv(**ROUGH | {"terrains": "stairs"}) as env:
        env.curriculum_level = 3
        assert play(env, 1, seed=0)[1][0]["terrain_level"] == TOP_LEVEL
        env.set_progress(0.5)
        assert play(env, 1, seed=0)[1][0]["terrain_level"] == 3
        while not env.step(np.repeat([-1, 1, -1, 1], 3))[2]:
            pass
        assert env.curriculum_level == 2


def judged(judge, errors, steps):
    """By how much each robot's level moves."""
    everyone = np.ones(len(errors), bool)
    return sum(judge.changes(everyone, np.array(errors), ~everyone) for _ in range(steps)).tolist()


def test_an_episode_moves_the_level_by_its_error():
    judge = LevelJudge(period=0.02, speed_unit=1.0, count=3)
    assert judged(judge, [0.1, 0.25, 0.5], 1000) == [1, 0, -1]


def test_short_episodes_are_judged_together():
    judge, changes = LevelJudge(period=0.02, speed_unit=1.0, count=1), []
    for _ in range(4):
        judge.begin_episode(0)
        changes += judged(judge, [0.01], 300)
    assert changes == [0, 1, 0, 1]
