"""What is wrong with a real robot's sensors and gears, and how hard training pushes it."""

from unittest import mock

import numpy as np
import pytest

import configs
from envs.legged import QuadrupedEnv
from envs.legged.physics import Placement
from tests.envs.legged.calm import CALM
from tests.envs.legged.stated import A1

ROWS = list(range(40))
ZEROS = np.zeros((len(ROWS), 12))


def robots(progress=1.0, **changes):
    with QuadrupedEnv(**A1 | CALM | changes, physics="mujoco") as env:
        batch = env.batched(len(ROWS))
    batch.set_progress(ROWS, progress)
    batch.reset(ROWS, list(map(np.random.default_rng, ROWS)))
    return batch


def test_a_gyros_bias_stays_for_the_episode_and_reaches_its_stated_size():
    batch, errors = robots(gyro_bias=0.03), []
    for _ in range(5):
        batch.step(ZEROS)
        errors.append(batch.given["gyro"] - batch.state.angular_velocity)
    assert np.ptp(errors, axis=0).max() < 1e-12
    assert -0.03 <= np.min(errors) < -0.025 and 0.025 < np.max(errors) <= 0.03
    np.testing.assert_allclose(batch.given["gravity"], batch.state.gravity, atol=1e-12)


def test_a_tilted_imu_turns_gravity_and_the_gyro_alike():
    batch = robots(imu_tilt=2)
    tilts = np.degrees(batch.given["gravity"][:, :2])  # The robots start level.
    assert 1.7 < abs(tilts).max() < 2.05
    for _ in range(10):
        batch.step(ZEROS)
    gyro, gravity, state = batch.given["gyro"], batch.given["gravity"], batch.state
    assert abs(gyro - state.angular_velocity).max() > 0.005
    true_product = np.vecdot(state.angular_velocity, state.gravity)
    np.testing.assert_allclose(np.vecdot(gyro, gravity), true_product, atol=1e-9)


def test_a_motor_does_not_pull_within_its_backlash():
    motors = robots(backlash=0.02, stiffness=10).motors
    for sign in (1, -1):
        play = 0.1 - sign * motors.torques(ZEROS + sign * 0.1, ZEROS, ZEROS) / 10
        assert 0 <= play.min() < 0.004 and 0.016 < play.max() <= 0.02
        np.testing.assert_allclose(motors.torques(sign * 0.99 * play, ZEROS, ZEROS), 0, atol=1e-12)


def test_extra_friction_is_in_weights_times_leg_lengths_and_alike_in_all_legs():
    batch = robots(extra_friction=0.016, joint_friction=0.15)
    extra = batch.motors.friction(ZEROS + 10) - 0.15
    shares = extra / (0.016 * batch.body.weight * 0.4)
    assert 0 <= shares.min() < 0.1 and 0.8 < shares.max() <= 1
    np.testing.assert_allclose(extra, np.tile(extra[:, :3], 4))


@pytest.mark.parametrize(("progress", "largest"), [(0, 0.1), (0.2, 0.2), (0.6, 0.3), (1, 0.1)])
def test_pushes_grow_in_training_and_not_in_evaluation(progress, largest):
    batch = robots(progress, push_speed=0.1, push_interval=0.04, push_growth=3)
    with mock.patch.object(batch.physics, "push") as push:
        for _ in range(10):
            batch.step(ZEROS)
    speeds = [np.hypot(*call.args[1:]) for call in push.call_args_list]
    assert 0.95 * largest < max(speeds) <= largest


@pytest.mark.parametrize(("progress", "share"), [(0.5, 0.5), (1, 0)])
def test_only_training_puts_mujocos_rotors_on_the_links(progress, share):
    physics = robots(progress, rotors_on_links=0.5, damping=1e-9).physics
    bare = [model for model in physics.models if model.dof_armature.max() < 1e-3]
    assert len(bare) / len(ROWS) == pytest.approx(share, abs=0.3 * share)
    usual = robots(damping=1e-9).physics.models[0].body_inertia.sum()
    assert all(model.body_inertia.sum() > usual + 4 * 0.0073 for model in bare)


def test_rotors_on_the_links_swing_a_leg_as_pybullet_does():
    def speeds(physics, **changes):
        changes |= {"physics": physics, "joint_damping": 0, "damping": 1e-9}
        with QuadrupedEnv(**A1 | CALM | changes) as env:
            batch = env.batched(1)
        batch.set_progress([0], 0.5)
        batch.reset([0], [np.random.default_rng(0)])
        batch.place(0, Placement((0, 0, 9), (0, 0, 0), env.body.pose))
        batch.physics.step(np.tile([0.0, 0, 1], (1, 4)))
        found = batch.physics.joints()[1]
        batch.close()
        return found

    bullet, imitated, true = (
        speeds("pybullet"),
        speeds("mujoco", rotors_on_links=1),
        speeds("mujoco"),
    )
    assert abs(imitated - bullet).max() < abs(true - bullet).max() / 10


def test_bullet_lets_a_fast_motors_joint_turn_faster_than_100_rad_s():
    with QuadrupedEnv(
        **A1 | CALM | {"speed_limit": 168, "joint_damping": 0, "substeps": 100}
    ) as env:
        env.reset(seed=0)
        physics, speeds = env.batch.physics, 150 * np.eye(12)[1]
        physics.place(0, Placement((0, 0, 9), (0, 0, 0), env.body.pose, joint_velocities=speeds))
        physics.step(ZEROS[:1])
        assert physics.joints()[1][0, 1] == pytest.approx(150, rel=0.05)


@pytest.mark.parametrize("skill", ["walk", "rough", "run", "gaits", "stairs", "getup"])
def test_the_a1s_presets_have_the_motors_that_unitree_states(skill):
    given = configs.load(f"a1_{skill}").env_args
    assert (set(np.ravel(given["torque_limit"])), set(np.ravel(given["speed_limit"]))) == (
        {33.5},
        {21},
    )
