import pytest

from envs.minitaur.motor import DCMotors, IdealMotors, OverheatProtection
from envs.minitaur.sensors import SensorHistory

VOLTS_FOR_15_AMPERES = 15 * 0.186


def torques(motors, command, angle=0.0, sensed_speed=0.0, speed=0.0):
    (exerted,), (reported,) = motors.torques([command], [angle], [sensed_speed], [speed])
    return exerted, reported


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("amperes", "exerted", "reported"),
    [(0, 0, 0), (5, 0.5, 0.477), (15, 1.45, 1.431), (45, 3.125, 4.293), (80, 3.5, 5.7)],
)
def test_a_stalled_motor_follows_the_torque_curve(sign, amperes, exerted, reported):
    motors = DCMotors(kp=0, kd=0, commands_are_duty_cycles=True)
    duty = sign * amperes * 0.186 / 16
    assert torques(motors, duty) == pytest.approx((sign * exerted, sign * reported))


def test_the_battery_limits_the_current():
    motors = DCMotors(kp=1, kd=0, voltage=VOLTS_FOR_15_AMPERES)
    assert torques(motors, command=100.0) == pytest.approx((1.45, 1.431))


def test_the_controller_uses_sensed_values():
    motors = DCMotors(kp=2, kd=0.1, voltage=2 * VOLTS_FOR_15_AMPERES)
    assert torques(motors, 1.0, angle=0.5, sensed_speed=5.0) == pytest.approx((1.45, 1.431))


@pytest.mark.parametrize("damping", [0.0, 0.01])
def test_back_emf_and_damping_brake_unreported(damping):
    speed = VOLTS_FOR_15_AMPERES / (0.0954 + damping)
    motors = DCMotors(kp=1, kd=0, damping=damping)
    assert torques(motors, 0.0, speed=speed) == pytest.approx((-1.45, 0.0))


def test_ideal_motors_do_not_saturate():
    assert torques(IdealMotors(kd=0.5), 3.0, angle=1.0, sensed_speed=4.0) == (14.0, 14.0)


def test_a_second_of_unbroken_overload_switches_a_motor_off_for_good():
    protection = OverheatProtection(time_step=0.25)

    def filtered(*torques):
        torques = list(torques)
        protection.filter(torques)
        return torques

    for second_torque in (3.0, 3.0, 1.0, 3.0):
        assert filtered(-3.0, second_torque) == [-3.0, second_torque]
    assert filtered(-3.0, 3.0) == [0.0, 3.0]
    assert filtered(1.0, 1.0) == [0.0, 1.0]


@pytest.mark.parametrize(("latency", "expected"), [(0, 30), (0.5, 20), (0.625, 17.5), (9, 0)])
def test_delayed_readings_interpolate_up_to_the_oldest(latency, expected):
    history = SensorHistory(time_step=0.5)
    for value in (0.0, 10.0, 20.0, 30.0):
        history.record([value])
    assert history.delayed(latency) == [expected]
