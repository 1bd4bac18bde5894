"""Finds the delay, and each kind of joint's rotor and losses, that best explain a robot's log.

Joints are of a kind if they have the same place in their legs. The unknowns are one vector: the
delay, each of `QUANTITIES` for each kind, and two that are not written. The first is the speed
below which friction fades, as a wrong one would bias the damping. Last comes the motors' strength.
"""

import dataclasses
import math
from typing import Any

import numpy as np
from scipy import optimize

from envs.arguments import check
from envs.legged.fitting.robot_log import Log
from envs.legged.fitting.stand import QUANTITIES, Candidate, Stand
from envs.legged.physics import PhysicsArguments
from envs.legged.physics.mujoco import MujocoPhysics
from envs.legged.robot.arguments import MAX_SUBSTEPS
from envs.legged.robot.body import Body, Scale
from envs.legged.robot.motors import SAFE_MARGIN, STICKING_SPEED, needed_substeps
from envs.legged.tasks.assumptions import DAMPING, FRICTION, ROTOR, rounded

# Training draws so far to either side of a value: by a share of it, and the delay by seconds.
_VARIATION = PhysicsArguments.model_fields["motor_variation"].default
_SPREAD, _DELAY_SPREAD = _VARIATION[1] - 1, 0.01
_LONGEST_DELAY, _USUAL_DELAY = 0.2, 0.02
_LEAST_STICKING = 0.08  # rad/s
_BELIEVABLE_STRENGTHS = 0.7, 1.4
_LEAST_GAIN = 0.02  # The share by which a fit must lower the error.
_MOST_UNEXPLAINED = 0.4  # Of the joints' distance from their targets.
_ERROR_SECONDS = 0.5  # A model's errors are alike for about so long.
_PULL = 1e-3  # Radians of miss for a unit from an assumption. It keeps open values from straying.
_NUDGE, _FINEST_RADIANS = 1e-3, 1e-4


@dataclasses.dataclass(frozen=True)
class Identification:
    assumed: Candidate
    fitted: Candidate  # With the assumption for each value that is not determined.
    margins: Candidate  # Two standard errors, or NaN for a value that is not determined.
    open_friction: float  # The most N·m by which a friction that is not determined may be too low.
    is_tested: np.ndarray  # Marks the log's angles that the fit did not use.
    angles: np.ndarray  # Simulated with the assumed and with the fitted motors.
    errors: list[float]  # Of those two on the tested angles, as RMS radians.
    objection: str | None  # Why the fit must not be used.


def identify(body: Body, arguments: PhysicsArguments, log: Log) -> Identification:
    fit = _Fit(body, arguments, log)
    # The legs' weight is known, so their sag shows whether the gains are right.
    has_moved = body.by_leg(fit.is_used.any(0)).any(0)
    free = np.array([True, *np.tile(has_moved, len(QUANTITIES)), True, True])
    found, margins = fit.solve(fit.start, free)
    strength, least, most = found[-1], *_BELIEVABLE_STRENGTHS
    has_other_gains = strength + margins[-1] < least or strength - margins[-1] > most
    free[-1], found[-1] = False, 1.0
    found, margins = fit.solve(found, free)
    # A value counts if training's range will cover the truth, or if its assumption is ruled out.
    allowed = np.append(_DELAY_SPREAD, _SPREAD * np.maximum(found, fit.units)[1:])
    free &= margins < np.maximum(allowed, abs(found - fit.start))
    free[-2] = False
    values = fit.solve(found, free)[0] if 0 < free.sum() < len(free) - 2 else found
    values[0] = round(values[0], 4)
    values = np.array(rounded(np.where(values < _NUDGE * fit.units, 0, values)))
    both = [fit.assumed, fit.candidate(values, free)._replace(sticking_speed=STICKING_SPEED)]
    angles, is_tested = fit.stand.play(both), log.is_moving & ~fit.is_used
    *errors, lag = (_rms((each - log.angles)[is_tested]) for each in (*angles, log.targets))
    objection = None
    if not errors[1] < _MOST_UNEXPLAINED * lag:
        objection = (
            f"No motors explain this log, whose joints are {lag:.3g} rad from their targets. The "
            "trunk must be held still, the feet must touch nothing, and the gains must be right."
        )
    elif has_other_gains:
        objection = (
            f"The legs bear their weight as if the gains were {strength:.2g} times as large. Give "
            "the log's own with --stiffness and --damping, or check the legs' masses."
        )
    elif not free.any():
        objection = "The log determines no value. Move the joints both slowly and quickly."
    elif errors[1] > (1 - _LEAST_GAIN) * errors[0]:
        objection = "The fit is no better than the config's own values."
    spread = fit.candidate(np.where(free, margins, np.nan), np.ones_like(free))
    highest = fit.candidate(found + margins, ~free)
    open_friction = max(np.max(highest.joints[1] - fit.assumed.joints[1]), 0.0)
    return Identification(
        both[0], both[1], spread, open_friction, is_tested, angles, errors, objection
    )


def measured_arguments(
    body: Body, arguments: PhysicsArguments, found: Identification
) -> dict[str, Any]:
    """The task's arguments that change. Each episode's values are drawn around the fitted ones."""
    changes: dict[str, Any] = {}
    delay, joints, *_ = found.fitted
    if not np.isnan(found.margins.delay):
        changes["latency"] = rounded([max(delay - _DELAY_SPREAD, 0), delay + _DELAY_SPREAD])
    for name, values in zip(QUANTITIES, joints, strict=True):
        legs = body.by_leg(values)
        changes[name] = (legs[0] if (legs == legs[0]).all() else values).tolist()
    if not arguments.motor_variation[0] <= 1 <= arguments.motor_variation[1]:
        changes["motor_variation"] = list(_VARIATION)
    extra = found.open_friction / (body.weight * arguments.leg_length)
    if extra < arguments.extra_friction:
        (changes["extra_friction"],) = rounded([extra], 2)
    measured = check(type(arguments), dict(arguments) | changes)
    # A slow joint's friction acts as a damping does, and with long steps it would shiver.
    sticking = joints[1] / STICKING_SPEED
    in_bullet = measured.model_copy(update={"joint_damping": tuple(joints[2] + sticking)})
    if (substeps := needed_substeps(body, in_bullet, SAFE_MARGIN)) > arguments.substeps:
        changes["substeps"] = min(substeps, MAX_SUBSTEPS)
    least, most = measured.motor_variation  # MuJoCo allows for all other damping itself.
    inertia = np.linalg.inv(body.mobility(0 * joints[0])) + np.diag(least * joints[0])
    rate = np.linalg.eigvals(np.linalg.inv(inertia) * most * sticking).real.max()
    substeps = math.ceil(rate * arguments.control_period / 2 / SAFE_MARGIN)
    if substeps > MujocoPhysics(body, measured, 1).substeps:
        changes["mujoco_substeps"] = min(substeps, MAX_SUBSTEPS)
    return changes


class _Fit:
    def __init__(self, body: Body, arguments: PhysicsArguments, log: Log) -> None:
        self._body, self._log = body, log
        joints = np.array([arguments.per_joint(name) for name in QUANTITIES])
        self.assumed = Candidate(float(np.mean(arguments.latency)), joints)
        by_kind = np.array([body.by_leg(row).mean(0) for row in joints])
        scale = Scale.of(arguments.leg_length, body.weight)
        usual = scale.torque * np.array(
            [[ROTOR / scale.rate**2], [FRICTION], [DAMPING / scale.rate]]
        )
        sizes = np.maximum(by_kind, usual / 2)
        self.units = np.array([_USUAL_DELAY, *sizes.ravel(), STICKING_SPEED, 1])
        self.start = np.array([self.assumed.delay, *self.units[1:]])
        lowest = 0, *(sizes * [[0.05], [0], [0]]).ravel(), _LEAST_STICKING, 0.2
        self._bounds = np.array(
            [lowest, (_LONGEST_DELAY, *(50 * sizes.ravel()), STICKING_SPEED, 5)]
        )
        self.stand = Stand(body, arguments, log, len(self.start) + 1)
        # Each joint has its own first half, since a routine may move one after another.
        self.is_used = log.is_moving & (log.is_moving.cumsum(0) <= log.is_moving.sum(0) / 2)
        rows, columns = self.is_used.nonzero()
        self._end = rows.max() + 1
        spells = (log.times[rows] - log.times[0]) // _ERROR_SECONDS
        self._spells = np.unique([spells, columns], axis=1, return_inverse=True)[1]

    def candidate(self, values: np.ndarray, free: np.ndarray) -> Candidate:
        """It has the assumptions in place of the values that are not `free`."""
        is_free, joints = (
            np.tile(each[1:-2].reshape(len(QUANTITIES), -1), len(self._body.legs))
            for each in (free, values)
        )
        delay = values[0] if free[0] else self.assumed.delay
        return Candidate(delay, np.where(is_free, joints, self.assumed.joints), *values[-2:])

    def solve(self, start: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best values, and two standard errors of each, or infinity if it is not `free`."""
        units, directions = self.units[free], np.diag(self.units)[free]
        assumed = self.start[free] / units
        base, bounds = np.where(free, 0, start), self._bounds[:, free] / units

        def misses(points: np.ndarray) -> np.ndarray:
            candidates = [self.candidate(base + each @ directions, free) for each in points]
            missed = self.stand.play(candidates, self._end) - self._log.angles[: self._end]
            missed = np.nan_to_num(missed[:, self.is_used[: self._end]], nan=np.pi)
            return np.hstack([_PULL * (points - assumed), missed])

        def slopes(point: np.ndarray) -> np.ndarray:
            here, *nudged = misses(np.vstack([point, point + _NUDGE * np.eye(len(point))]))
            return (nudged - here).T / _NUDGE

        result = optimize.least_squares(
            lambda point: misses(point[None])[0],
            (start[free] / units).clip(*bounds),
            slopes,
            bounds,
            ftol=1e-3,
            xtol=1e-3,
            gtol=None,
            max_nfev=20,
        )
        # What the log leaves open is taken to lie within about one unit of its assumption.
        information = _information(result.jac[len(units) :], result.fun[len(units) :], self._spells)
        covariance = np.linalg.inv(information + np.eye(len(units)))
        likeliest = covariance @ (information @ result.x + assumed)
        margins = 2 / np.sqrt(np.maximum(1 / np.diag(covariance) - 1, 1e-6))  # Without its own.
        values = base + likeliest.clip(*bounds) @ directions
        return values, np.where(free, margins @ directions, np.inf)


def _information(slopes: np.ndarray, misses: np.ndarray, spells: np.ndarray) -> np.ndarray:
    """The inverse of the sandwich covariance, in which the misses of one spell count as one."""
    scores = np.array([np.bincount(spells, column * misses) for column in slopes.T])
    curvature = slopes.T @ slopes
    scatter = scores @ scores.T + _FINEST_RADIANS**2 * curvature
    return curvature @ np.linalg.pinv(scatter, hermitian=True) @ curvature


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
