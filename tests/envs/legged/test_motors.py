"""Real motors: their torques, their delays, and what is assumed where a file is silent."""

import contextlib
import re

import numpy as np
import pytest

from envs.legged import QuadrupedEnv
from envs.legged.description.urdf import locate
from envs.legged.fitting.fit import fit
from envs.legged.physics import Placement
from envs.legged.tasks.arguments import QuadrupedArguments
from envs.legged.tasks.commands import RandomCommands
from envs.legged.tasks.curriculum import Stage
from tests.envs.legged import stated
from tests.envs.legged.calm import CALM

A1 = stated.A1 | CALM
ZEROS = np.zeros(12)
OPEN = dict.fromkeys(("speed_limit", "rotor_inertia", "joint_friction", "joint_damping"))


def motors_of(**change):
    with QuadrupedEnv(**A1 | change) as env:
        env.reset(seed=0)
        return env.batch.motors


def edited_a1(folder, *replacements):
    source = locate(A1["urdf"])
    text = source.read_text("utf-8").replace('filename="', f'filename="{source.parent}/')
    for pattern, new in replacements:
        text, count = re.subn(pattern, new, text)
        assert count
    (folder / "a1.urdf").write_text(text, "utf-8")
    return str(folder / "a1.urdf")


@pytest.mark.parametrize(
    ("speed", "torque"), [(-40, 20), (0, 20), (13.5, 20), (21.75, 10), (30, 0), (35, 0)]
)
def test_torque_fades_as_the_go2s_does_and_brakes_in_full(speed, torque):
    motors = motors_of(torque_limit=20, speed_limit=30)
    for sign in (1, -1):
        found = motors.torques(ZEROS, ZEROS - sign * 99, ZEROS + sign * speed)
        np.testing.assert_allclose(found, [[sign * torque] * 12], atol=1e-9)
    assert motors.is_saturated.all()


@pytest.mark.parametrize(("speed", "is_too_fast"), [(-60, True), (20, False), (60, True)])
def test_a_joint_past_its_speed_limit_is_counted(speed, is_too_fast):
    heavy = {"speed_limit": 30, "torque_limit": 0.01, "joint_damping": 0, "physics": "mujoco"}
    with QuadrupedEnv(**A1 | heavy) as env:
        env.reset(seed=0)
        speeds = speed * np.eye(12)[1]
        env.batch.place(
            0, Placement((0, 0, 9), (0, 0, 0), [0, 1.6, -2] * 4, joint_velocities=speeds)
        )
        assert env.step(ZEROS)[4]["at_speed_limit"] == is_too_fast


def test_within_its_limits_a_motor_is_a_spring_and_a_damper():
    motors = motors_of(stiffness=10, damping=0.4, motor_strength=0.5)
    np.testing.assert_allclose(motors.torques(ZEROS + 1, ZEROS + 0.5, ZEROS + 1), [[2.3] * 12])
    assert not motors.is_saturated.any()


@pytest.mark.parametrize("latency", [0, 0.005, 0.02, 0.035, 0.1])
def test_a_target_arrives_as_late_as_stated_even_after_several_periods(latency):
    motors, torques = motors_of(latency=latency, substeps=4, stiffness=1), []
    for _ in range(7):
        aims = motors.delay(np.full((1, 12), 9.0))
        torques += [motors.torques(aim, ZEROS, ZEROS)[0, 0] for aim in aims]
    assert torques.index(9) * 0.005 == pytest.approx(latency)


def test_a_wrong_zero_fools_the_motor_and_the_policy_alike():
    with QuadrupedEnv(**A1 | {"zero_error": 0.1}) as env:
        seen = env.reset(seed=0)[0]["sensors"][6:18] + env.controller.pose
        angles, motors = env.situation()[0].angles, env.batch.motors
        assert 0.05 < np.abs(seen - angles).max() <= 0.1
        aim = motors.delay(seen[None])[0]
        np.testing.assert_allclose(motors.torques(aim, angles, ZEROS), 0, atol=1e-4)


def test_a_turning_joint_meets_its_rotor_friction_and_damping():
    def acceleration(speed, **change):
        with QuadrupedEnv(**A1 | dict.fromkeys(OPEN, 0) | {"speed_limit": 30} | change) as env:
            env.reset(seed=0)
            physics, motors, knee = env.batch.physics, env.batch.motors, np.eye(12)[2]
            start = Placement((0, 0, 9), (0, 0, 0), env.body.pose, joint_velocities=speed * knee)
            physics.place(0, start)
            speeds = []
            for torque in (0, 0.2):
                physics.step(torque * knee - motors.friction(physics.joints()[1]))
                speeds.append(physics.joints()[1][0, 2])
            return speeds[1] - speeds[0]

    heavy = {"rotor_inertia": [0, 5, 0.05], "substeps": 20}  # So that the thigh stays still.
    plain = acceleration(2, **heavy)
    # Half of the knee's rotor is on the shank, which has 0.007 kg·m² of its own.
    assert plain / 0.001 == pytest.approx(0.2 / (0.025 + 0.007), rel=0.1)
    assert acceleration(2, **heavy, joint_friction=[0, 0, 0.1]) / plain == pytest.approx(0.5, 0.1)
    assert acceleration(2, **heavy, joint_damping=[0, 0, 0.05]) / plain == pytest.approx(0.5, 0.1)


def test_a_files_own_motors_count(tmp_path):
    dynamics = (r"<dynamics [^>]*>", '<dynamics damping="0.2" friction="0.3"/>')
    with QuadrupedEnv(**A1 | OPEN | {"urdf": edited_a1(tmp_path, dynamics)}) as env:
        found = env.arguments
    assert found.speed_limit == (52.4, 28.6, 28.6)
    assert (found.joint_damping, found.joint_friction) == ((0.2,) * 3, (0.3,) * 3)


def test_placeholders_give_way_to_stated_assumptions(tmp_path):
    slow, damped = (r'velocity="[^"]*"', 'velocity="0.7"'), (r'damping="[^"]*"', 'damping="10"')
    fitted = fit(edited_a1(tmp_path, slow, damped))
    notes = " ".join(fitted.notes)
    assert "velocity of 0.7 is no real motor's, so a speed_limit of 21 rad/s" in notes
    assert "damping of 10 is no real motor's" in notes
    assert fitted.rehearsal.stepped


@pytest.mark.slow
def test_servos_hide_their_joints_and_get_a_gait_that_they_can_follow():
    fitted = fit(A1["urdf"], motors={"servos": True, "speed_limit": [6]})
    found = fitted.env_args
    assert found["step_frequency"] < A1["step_frequency"]
    assert found["max_command"][0] < A1["max_command"][0]
    with QuadrupedEnv(**found | CALM, commands=[[3, found["max_command"][0], 0, 0]]) as env:
        terms = {name.partition("_")[0] for name in env.observation_names["sensors"]}
        env.reset(seed=0)
        infos = [env.step(ZEROS)[4] for _ in range(75)]  # Two strides. More need a policy.
    assert terms == {"gyro", "gravity", "action", "command", "clock"}
    assert np.mean([info["at_speed_limit"] for info in infos]) < 0.05
    assert not any(info["fell"] for info in infos)


@pytest.mark.parametrize("servos", [True, False])
def test_heavy_rotors_move_alike_in_bullet_and_in_mujoco_which_has_true_ones(servos):
    motors = stated.SERVOS | CALM | {"servos": servos}
    angles, rows = [], list(range(8))
    for physics in stated.SIMULATORS:
        with QuadrupedEnv(**motors, physics=physics, commands=[[1, 0.3, 0, 0]]) as env:
            batch = env.batched(len(rows))
        with contextlib.closing(batch):
            batch.reset(rows, list(map(np.random.default_rng, rows)))
            angles.append([batch.step(np.zeros((8, 12))) and batch.state.angles for _ in range(50)])
    assert np.ptp(angles[0], 0).max() > 0.3
    # A twentieth of that swing. Rotors that are wrong by half give more than 0.02.
    assert np.abs(np.subtract(*angles)).mean() < 0.015


def test_training_meets_stops_and_reversals_at_full_stick():
    source = RandomCommands((1, 0.5, 1), 0.15, np.random.default_rng(0))
    sticks = np.array([source.at(5.0 * number)[1] for number in range(2000)]) / (1, 0.5, 1)
    is_full = np.abs(sticks[:-1]).max(1) == 1
    full, after = sticks[:-1][is_full], sticks[1:][is_full]
    assert 0.1 < is_full.mean() < 0.2
    assert (~after.any(1)).mean() > 0.4
    assert (after == -full).all(1).mean() > 0.15


def test_only_training_practises_full_sticks_on_all_the_axes_that_a_robot_has():
    given = QuadrupedArguments(**A1 | {"corner_practice": 0.3})
    shares = []
    for stage in (Stage.at(0.5, given), Stage()):
        source = RandomCommands((1, 0, 2), 0.15, np.random.default_rng(0), stage.corner_share)
        commands = np.array([source.at(5.0 * number)[1] for number in range(2000)])
        shares.append((abs(commands) == (1, 0, 2)).all(1).mean())
    assert 0.2 < shares[0] < 0.35 and shares[1] == 0
