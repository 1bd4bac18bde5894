"""The velocity that the standing legs give the trunk, against the simulator's own."""

import numpy as np
import pytest

from envs.legged import QuadrupedEnv
from tests.envs.legged.calm import CALM
from tests.envs.legged.stated import A1, SERVOS

MEASURING = A1 | CALM | {"odometry": True, "physics": "mujoco"}


@pytest.mark.parametrize("command", [(0.5, 0, 0), (-0.4, 0, 0), (0, 0.3, 0), (0, 0, 0.8)])
def test_a_trot_measures_its_own_speed_even_with_an_askew_imu(command):
    with QuadrupedEnv(**MEASURING | {"commands": [[4, *command]], "imu_tilt": 3}) as env:
        env.reset(seed=0)
        true, measured = [], []
        for _ in range(150):
            env.step(np.zeros(12))
            true.append(env.batch.state.velocity[0, :2])
            measured.append(env.batch.now["odometry"][0])
    true, measured = np.mean(true[85:], 0), np.mean(measured[85:], 0)
    assert np.dot(true, command[:2]) >= 0.4 * np.dot(command[:2], command[:2])
    np.testing.assert_allclose(measured, np.tile(true, 2), rtol=0.15, atol=0.04)


def test_a_standing_robot_feels_a_push_within_a_tenth_of_a_second():
    with QuadrupedEnv(**MEASURING | {"commands": [[4, 0, 0, 0]]}) as env:
        env.reset(seed=0)
        for step in range(80):
            if step == 75:
                assert abs(env.batch.now["odometry"][0, :2]).max() < 0.03
                env.batch.physics.push(0, *0.5 * env.batch.state.rotation[0, :2, 0])
            env.step(np.zeros(12))
        forward, left = env.batch.now["odometry"][0, :2]
    assert 0.1 < forward < 0.5 and abs(left) < 0.03


@pytest.mark.parametrize(("speed", "steps"), [(0.1, False), (0.9, True)])
def test_only_a_hard_push_starts_the_legs_and_they_stop_again(speed, steps):
    still = {"commands": [[8, 0, 0, 0]], "catch_rate": 100}  # So that the gyro tells nothing.
    with QuadrupedEnv(**MEASURING | still) as env:
        env.reset(seed=0)
        amplitudes = []
        for step in range(250):
            if step == 75:
                env.batch.physics.push(0, *speed * env.batch.state.rotation[0, :2, 0])
            env.step(np.zeros(12))
            amplitudes.append(env.batch.now["amplitude"].item())
    assert (max(amplitudes[75:85]) > 0) is steps
    assert max(amplitudes[60:75] + amplitudes[-25:]) == 0


def test_servos_report_no_angles_and_so_have_no_odometry():
    with QuadrupedEnv(**SERVOS | {"odometry": True}) as env:
        assert "odometry" not in env.controller.inputs and not env.controller.odometry
