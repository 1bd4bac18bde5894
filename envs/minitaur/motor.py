"""From commands to torques, for the eight motors at once.

This runs at every physics step, on plain floats, which beat NumPy on eight elements. The robot is
chaotic, so the order of the arithmetic matters: as it is, results equal PyBullet's to the bit.
"""

import dataclasses
import itertools
from collections.abc import Sequence

MOTOR_COUNT = 8

NOMINAL_VOLTAGE = 16.0
RESISTANCE = 0.186  # Ohm
TORQUE_CONSTANT = 0.0954  # N·m/A, and equally V·s/rad
SPEED_LIMIT = NOMINAL_VOLTAGE / TORQUE_CONSTANT
REPORTED_TORQUE_LIMIT = 5.7

# The measured torque at 0, 10, ... 60 A. It is flat beyond.
CURRENT_SPACING = 10.0
TORQUE_CURVE = (0.0, 1.0, 1.9, 2.45, 3.0, 3.25, 3.5)
PEAK_TORQUE = TORQUE_CURVE[-1]
_PEAK_CURRENT = CURRENT_SPACING * (len(TORQUE_CURVE) - 1)
_SEGMENTS = tuple(
    (index * CURRENT_SPACING, low, (high - low) / CURRENT_SPACING)
    for index, (low, high) in enumerate(itertools.pairwise(TORQUE_CURVE))
)

OVERHEAT_TORQUE = 2.45
OVERHEAT_SECONDS = 1.0

IDEAL_KP = 8.0


@dataclasses.dataclass
class DCMotors:
    """DC motors with back EMF and saturation, whose duty cycle comes from a PD controller."""

    kp: float
    kd: float
    commands_are_duty_cycles: bool = False
    voltage: float = NOMINAL_VOLTAGE
    damping: float = 0.0

    def torques(
        self,
        commands: Sequence[float],
        sensed_angles: Sequence[float],
        sensed_speeds: Sequence[float],
        speeds: Sequence[float],
    ) -> tuple[list[float], list[float]]:
        """Returns the torques exerted, and those reported, which ignore back EMF and saturation."""
        kp, kd, voltage = self.kp, self.kd, self.voltage
        direct = self.commands_are_duty_cycles
        back_emf = TORQUE_CONSTANT + self.damping
        exerted, reported = [], []
        for command, angle, sensed_speed, speed in zip(
            commands, sensed_angles, sensed_speeds, speeds, strict=True
        ):
            duty = command if direct else kp * (command - angle) - kd * sensed_speed
            supplied = voltage if duty > 1.0 else -voltage if duty < -1.0 else duty * voltage

            estimate = TORQUE_CONSTANT * (supplied / RESISTANCE)
            if estimate > REPORTED_TORQUE_LIMIT:
                estimate = REPORTED_TORQUE_LIMIT
            elif estimate < -REPORTED_TORQUE_LIMIT:
                estimate = -REPORTED_TORQUE_LIMIT
            reported.append(estimate)

            net_voltage = supplied - back_emf * speed
            current = abs(net_voltage) / RESISTANCE
            if current < _PEAK_CURRENT:
                start, base, slope = _SEGMENTS[int(current // CURRENT_SPACING)]
                torque = slope * (current - start) + base
            else:
                torque = PEAK_TORQUE
            exerted.append(torque if net_voltage >= 0.0 else -torque)
        return exerted, reported


@dataclasses.dataclass
class IdealMotors:
    """Motors that exert whatever torque their PD controller asks for."""

    kd: float

    def torques(
        self,
        commands: Sequence[float],
        sensed_angles: Sequence[float],
        sensed_speeds: Sequence[float],
        speeds: Sequence[float],
    ) -> tuple[list[float], list[float]]:
        """Returns the torques exerted and those reported, which are the same."""
        torques = [
            IDEAL_KP * (command - angle) - self.kd * speed
            for command, angle, speed in zip(commands, sensed_angles, sensed_speeds, strict=True)
        ]
        return torques, torques


class OverheatProtection:
    """Switches a motor off for good once it has been overloaded for too long at a stretch."""

    def __init__(self, time_step: float) -> None:
        self._tolerated_steps = OVERHEAT_SECONDS / time_step
        self._overloaded_steps = [0] * MOTOR_COUNT

    def filter(self, torques: list[float]) -> None:
        """Accounts for one physics step, and zeroes the torques of overheated motors in place."""
        counts, tolerated = self._overloaded_steps, self._tolerated_steps
        for motor, torque in enumerate(torques):
            if counts[motor] <= tolerated:
                counts[motor] = counts[motor] + 1 if abs(torque) > OVERHEAT_TORQUE else 0
            if counts[motor] > tolerated:
                torques[motor] = 0.0
