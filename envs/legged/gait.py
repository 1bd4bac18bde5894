"""The trot to which the policy adds its corrections."""

import math
from collections.abc import Sequence

import numpy as np

from envs.legged.arguments import QuadrupedArguments
from envs.legged.model import QuadrupedModel

# Diagonal legs move together, and half a stride after the other two.
DIAGONALS = (1.0, -1.0, -1.0, 1.0)
# While the clock's sine is nearer to zero than this, no foot is lifted. Without these moments on
# four feet, a robot that trots without feedback tips further with every step.
OVERLAP = 0.4


def swing(sine: float) -> float:
    """How far the front left and hind right feet are lifted, from 0 to 1."""
    return (sine - OVERLAP) / (1 - OVERLAP) if sine > OVERLAP else 0.0


class Gait:
    """Joint targets from the clock and the command, by the legs' Jacobians in the standing pose.

    The targets are `matrix` times six signals, plus the scaled action. On hardware, these few
    lines run beside the exported policy.
    """

    def __init__(self, model: QuadrupedModel, arguments: QuadrupedArguments) -> None:
        # The targets lie beyond the pose by as much as the weight will bend the joints.
        stiffness = arguments.per_joint(arguments.stiffness)
        rest = model.pose + model.standing_torques() / stiffness
        centre = model.feet.mean(0)
        quarter_stride = 0.25 / arguments.step_frequency
        rows = []
        for leg, side in enumerate(DIAGONALS):
            x, y, _ = model.feet[leg] - centre
            lift = np.outer([0, 0, arguments.step_height], [side > 0, side < 0])
            reach = side * quarter_stride * np.array([[1, 0, -y], [0, 1, x], [0, 0, 0]])
            jacobian = model.jacobian(leg)
            # The damping keeps a straight leg, or one with two joints, from asking for huge angles.
            damping = (0.03 * arguments.leg_length) ** 2 * np.eye(model.joints_per_leg)
            inverse = np.linalg.solve(jacobian.T @ jacobian + damping, jacobian.T)
            row = inverse @ np.hstack([lift, reach])
            # A leg sheds its load as it swings, and takes on more while the other pair does.
            sag = -jacobian[2] * model.weight / 4 / stiffness[: model.joints_per_leg]
            row[:, :2] += arguments.load_shift * np.outer(sag, [-side, side])
            rows.append(row)
        self.matrix = np.column_stack([rest, np.vstack(rows)])
        self._with_action = np.hstack([self.matrix, arguments.action_scale * np.eye(len(rest))])

    def targets(
        self, clock: Sequence[float], command: Sequence[float], action: Sequence[float]
    ) -> list[float]:
        sine, cosine = clock
        forward, left, turn = command
        # An eighth of a stride ahead of the feet's own motion, since soft motors lag by that much.
        sweep = (sine - cosine) * math.sqrt(0.5)
        signals = 1.0, swing(sine), swing(-sine), sweep * forward, sweep * left, sweep * turn
        return self._with_action.dot(np.fromiter((*signals, *action), float)).tolist()


class Clock:
    """The sine and cosine of the stride's phase, which fade to zero while the robot is to stand."""

    FADE_SECONDS = 0.2

    def __init__(self, frequency: float, period: float, phase: float) -> None:
        self._advance, self._fade = math.tau * frequency * period, period / self.FADE_SECONDS
        self._phase = phase
        self.amplitude = 0.0
        self.reading = 0.0, 0.0

    def tick(self, walking: bool) -> None:
        self._phase = phase = (self._phase + self._advance) % math.tau
        if self.amplitude != walking:
            faded = self.amplitude + (self._fade if walking else -self._fade)
            self.amplitude = min(max(faded, 0.0), 1.0)
        self.reading = self.amplitude * math.sin(phase), self.amplitude * math.cos(phase)
