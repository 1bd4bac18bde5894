"""How an exported controller finds that its sensors are wrong, or that a joint does not follow.

In each period, `screen` comes before the policy and `watch` after it. Both take what was remembered
in the period before, which starts as zeros, and return their part of what is remembered next.
"""

import math
from typing import Self

import numpy as np

from envs.arguments import Arguments
from envs.legged.controller.arguments import ControllerArguments
from envs.legged.controller.data import Controller
from envs.legged.controller.modes import Status
from envs.legged.controller.observations import inputs_of
from envs.legged.controller.step import Array, Values, all_of, any_of, length_of
from envs.legged.robot.body import Body

_ANGLE_MARGIN = 0.4  # Radians past a joint's limit. A hard landing bends a stop by half of that.
# Radians from its target at which a joint that stands still has stalled. It is the error at which
# the motor gives all of its torque, within these bounds. A standing A1 can keep an error of 0.6.
_STALL_ERRORS = 0.2, 0.7


class Checks(Arguments):
    """The bounds within which an exported controller believes its sensors. Angles are in rad."""

    least_angles: tuple[float, ...]
    most_angles: tuple[float, ...]
    max_angular_velocity: float = 70.0  # rad/s, which is the range of the widest MEMS gyros.
    max_joint_velocity: float = 300.0  # rad/s
    gravity_tolerance: float = 0.5  # Any other length is that of a dead sensor, or is in m/s².
    grace_seconds: float = 0.06  # For which the last good value stands in for a bad one.

    # Motion is measured by the distance of an angle from its own smoothed value, so that noise
    # does not count.
    smoothing_seconds: float = 0.2
    swinging: float = 0.12  # A target that moves by more must shake the trunk.
    still: float = 0.04  # A joint that moves by less stands still.
    repeat_seconds: float = 0.6
    # A coarse `gravity` rightly repeats itself until the gyro tells of a tilt by this much.
    unseen_tilt: float = 0.035

    # How far a joint may stay from its target while it stands still, and while it moves.
    still_errors: tuple[float, ...]
    moving_errors: tuple[float, ...]
    stall_seconds: float = 1.0

    @classmethod
    def of(cls, body: Body, arguments: ControllerArguments, controller: Controller) -> Self:
        lower, upper = body.limits
        # Limits that are a whole turn apart would let an angle pass that is wrapped by one.
        turns_freely = upper - lower >= math.tau
        sag = np.abs(controller.standing - controller.pose)
        most = np.maximum(_STALL_ERRORS[1], 3 * sag)  # Soft motors give way by more.
        saturating = arguments.per_joint("torque_limit") / controller.stiffness
        return cls(
            least_angles=np.where(turns_freely, body.pose - np.pi, lower - _ANGLE_MARGIN).tolist(),
            most_angles=np.where(turns_freely, body.pose + np.pi, upper + _ANGLE_MARGIN).tolist(),
            still_errors=np.clip(saturating, _STALL_ERRORS[0], most).tolist(),
            moving_errors=(1.5 * most).tolist(),
        )


class Checking:
    def __init__(self, checks: Checks, controller: Controller) -> None:
        self._checks, self._controller = checks, controller
        joints, self._sensors = len(controller.joints), ["gyro", "gravity"]
        screened = [each for each in inputs_of(controller) if each.is_screened]
        # The last good value of each input, and the periods of grace that are left.
        self.screened_sizes = {each.name: each.size for each in screened} | {"grace": 1}
        self.watched_sizes = {"smoothed_targets": joints, "unseen_tilt": 2}
        if controller.reads_joints:
            self._sensors.append("angles")
            self.watched_sizes |= {"smoothed_angles": joints, "stalling": joints}
        self.watched_sizes["repeating"] = len(self._sensors)  # It and `stalling` are seconds.

    def screen(self, given: Values, before: Values) -> tuple[Values, Array]:
        """Replaces each bad input by its last good value. Also returns whether that is too old."""
        is_good = {name: self._is_good(name, given[name]) for name in before if name != "grace"}
        after: dict[str, Array] = {
            name: np.where(is_good[name], given[name], before[name]) for name in is_good
        }
        has_bad = ~all_of(np.concatenate(list(is_good.values()), axis=-1))
        periods = max(math.floor(self._checks.grace_seconds / self._controller.period + 1e-6), 1)
        after["grace"] = np.where(has_bad, np.maximum(before["grace"] - 1, 0), periods)
        return after, has_bad & (before["grace"] < 1)

    def watch(
        self,
        readings: Values,
        earlier: Values,
        targets: Array,
        is_on: Array,
        is_policy_acting: Array,
        before: Values,
    ) -> Values:
        """Counts the time for which each sensor has repeated itself, and each joint has stalled.

        `earlier` are the readings of the period before. A repeat counts only while a policy swings
        the legs, since the trunk may well lie still while the legs fold under it.
        """
        checks, period = self._checks, self._controller.period
        share = min(period / checks.smoothing_seconds, 1)
        swings = targets - before["smoothed_targets"]
        changes = [any_of(abs(readings[name] - earlier[name]) > 0) for name in self._sensors]
        is_repeated = is_policy_acting & ~np.concatenate(changes, axis=-1)
        repeating = _tallied(before["repeating"], any_of(abs(swings) > checks.swinging), period)
        tilt = before["unseen_tilt"] + period * readings["gyro"][..., :2]
        after = {
            "unseen_tilt": np.where(is_repeated[..., 1:2] & (repeating[..., 1:2] > 0), tilt, 0),
            "smoothed_targets": before["smoothed_targets"] + share * swings,
            "repeating": np.where(is_repeated, repeating, 0),
        }
        if self._controller.reads_joints:
            moves = readings["angles"] - before["smoothed_angles"]
            allowed = np.where(abs(moves) < checks.still, checks.still_errors, checks.moving_errors)
            is_far = abs(targets - readings["angles"]) > allowed
            after["smoothed_angles"] = before["smoothed_angles"] + share * moves
            after["stalling"] = np.where(is_on, _tallied(before["stalling"], is_far, period), 0)
        return after

    def faults(self, watched: Values) -> list[tuple[Array, Status]]:
        """What `watch` may have found, each with its status."""
        is_frozen = watched["repeating"] > self._checks.repeat_seconds
        has_tilted = length_of(watched["unseen_tilt"]) > self._checks.unseen_tilt
        found = [(is_frozen[..., :1] | (is_frozen[..., 1:2] & has_tilted), Status.BAD_INPUT)]
        if "stalling" in watched:  # Angles that all repeat are those of joints that do not follow.
            is_stalled = any_of(watched["stalling"] > self._checks.stall_seconds)
            found.append((is_frozen[..., 2:] | is_stalled, Status.STALLED))
        return found

    def _is_good(self, name: str, values: Array) -> Array:
        """Every comparison is one that NaN fails."""
        checks = self._checks
        match name:
            case "gyro":
                return all_of(abs(values) < checks.max_angular_velocity)
            case "gravity":
                return abs(length_of(values) - 1) < checks.gravity_tolerance
            case "speeds":
                return all_of(abs(values) < checks.max_joint_velocity)
            case "angles":
                is_possible = all_of((values > checks.least_angles) & (values < checks.most_angles))
                if not any(self._controller.pose):
                    return is_possible
                # A driver reports zeros until its first packet, and they may lie within the limits.
                return is_possible & any_of(abs(values) > 0)
        return all_of(np.isfinite(values))


def _tallied(seconds: Array, holds: Array, period: float) -> Array:
    """A short break does not wipe out the time for which something has held, but wears it down."""
    return np.maximum(seconds + np.where(holds, period, -period / 2), 0)
