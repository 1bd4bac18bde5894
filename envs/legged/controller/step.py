"""One control period of a policy, as pure functions of arrays.

    now = skill.before(memory, given)
    action = network(observe(terms, now))
    memory, targets = skill.after(now, action)

`given` has the controller's inputs, and `memory` starts as zeros. Every array has its numbers
along the last axis, and a branch is a `where`. So the task runs this code on NumPy arrays with a
row for each robot, and an export runs it once on the values that record a program.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from envs.legged.controller.data import USUAL, Controller, GaitCommand
from envs.legged.controller.odometry import Odometry, stepping_weights

Array = Any  # A NumPy array, or a `Value` that records an export's program.
Values = Mapping[str, Array]

RAMP_SLACK = 1.001  # So that rounding adds no period to a ramp, even in the 32 bits of an export.
FADED = 0.001  # Rounding may leave so much of an amplitude.
SWAY_SECONDS = 0.08  # Over which the trunk's sway is smoothed.
CATCH_TILT = 0.1  # Radians that count as much as `catch_rate`, since a robot may topple slowly.
STEPPING_SWAY = 1.5  # Steps sway the trunk too, so it takes more to keep them going.
# With odometry: the threshold, and the strides over which the steps' own sway cancels.
MEASURED_SWAY, CANCELLING_STRIDES = 1.3, 0.6
LEAST_ALERTNESS = 0.25  # The least share of that sway which a policy learns to step by.
FASTEST_SWAY = 100.0  # rad/s. A wild reading must not overflow.
RIGHTING = 0.3, 0.8  # The cosines of the tilts between which a trunk comes upright.
LEANING = 0.45, 0.65  # The sines of the tilts between which it comes to lean on a side or an end.
ROCKING_LAG = 2.4  # Radians from one joint's rocking to the next. No two are then in step.
_QUARTER_TURNS = np.array([0, math.pi / 2])


class Stride(NamedTuple):
    """The gait as it is in this period. Angles are the radians by which each leg is ahead."""

    phases: Array  # In strides.
    duty: Array
    frequency: Array
    height: Array  # Of the trunk, in metres above standing.
    lift_off: Array  # The value of a leg's sine above which its foot is lifted.
    angles: Array
    lift_angles: Array
    sweep_angles: Array

    def lift(self, sines: Array) -> Array:
        """How far legs with these sines lift their feet, from 0 to 1."""
        return np.maximum(sines - self.lift_off, 0.0) / (1 - self.lift_off)


class Walking:
    """The targets are those of a gait that follows the command, plus the scaled action."""

    def __init__(self, controller: Controller) -> None:
        self.controller, legs = controller, len(controller.legs)
        self.memory_sizes = {"action": len(controller.joints), "command": 3}
        self.memory_sizes |= dict.fromkeys(("settling", "amplitude", "phase"), 1)
        if controller.catch_rate:
            self.memory_sizes["sway"] = 2
        if controller.styles:
            self.memory_sizes["gait_offsets"] = legs + 3  # From the usual gait parameters.
            self._gait_ramps = np.array(controller.gait_ramps())
            commands = map(GaitCommand, range(len(controller.styles.gaits)))
            self._gait_table = np.array([controller.gait_parameters(c)[:-2] for c in commands])
        if controller.scan:
            self.memory_sizes["rises"] = legs  # Metres by which each foot lifts higher.
        self._odometry = None
        if controller.odometry:
            self._odometry = Odometry(controller.odometry, controller.period)
            self.memory_sizes |= self._odometry.memory_sizes
        self._pose, self._largest = np.array(controller.pose), np.array(controller.max_command)
        self._scales = controller.action_scales
        self._ramps = self._largest * controller.period / controller.ramp_seconds
        self._dead_zone = controller.dead_zone * self._largest
        self._lower, self._upper = np.array([controller.lower, controller.upper])
        self._usual_parameters = np.array(controller.gait_parameters(USUAL))
        self.usual_stride = self._stride(self._usual_parameters, np.zeros(3))
        # The matrix has the sweeps leg by leg, and `after` has them axis by axis.
        matrix, order = controller.leg_matrix(), np.arange(3 * legs).reshape(legs, 3).T.ravel()
        matrix[:, 1 + legs : 1 + 4 * legs] = matrix[:, 1 + legs + order]
        self._standing, self._matrix = matrix[:, 0].copy(), matrix[:, 1:].T.copy()

    def accepted(self, wanted: Array) -> tuple[Array, Array]:
        """The command within `max_command` or zero in the dead zone, and whether it is outside."""
        wanted = wanted.clip(-self._largest, self._largest)
        is_pushed = any_of(abs(wanted) > self._dead_zone)
        return np.where(is_pushed, wanted, 0.0), is_pushed

    def before(self, memory: Values, given: Values, alertness: Array = 1.0) -> dict[str, Array]:
        """Moves the command toward the wanted one, and the clock on.

        Training lowers `alertness`, the share of the trunk's sway that makes a robot step.
        """
        controller, now = self.controller, {**given, **memory}
        goal, is_pushed = self.accepted(given["command"])
        now["command"] = command = _ramped(memory["command"], goal, self._ramps)
        if controller.catch_rate:
            now |= self._push_recovery(memory, given, alertness)
        # After a stop the body still moves, and would topple over feet that stood still.
        is_moving = is_pushed | any_of(abs(command) > 0)
        settling = np.where(is_moving, controller.settle_periods + 1.0, now["settling"])
        rise = controller.period / controller.start_seconds
        fade = controller.period / controller.fade_seconds
        amplitude = (memory["amplitude"] + np.where(settling > 0, rise, -fade)).clip(0.0, 1.0)
        now["settling"], now["amplitude"] = np.maximum(settling - 1, 0.0), amplitude

        stride, parameters = self.usual_stride, self._usual_parameters
        if controller.styles:
            now["gait_goal"] = self._asked_parameters(given) - parameters
            offsets = _ramped(memory["gait_offsets"], now["gait_goal"], self._gait_ramps)
            now["gait_offsets"] = offsets
            now["gait_parameters"] = parameters = offsets + parameters
        if controller.styles or controller.quickening:
            stride = self._stride(parameters, command)
        phase = now["phase"] + math.tau * controller.period * stride.frequency
        now["phase"] = phase = np.where(phase < math.tau, phase, phase - math.tau)
        now["stride"], now["clock"] = stride, amplitude * np.sin(phase + _QUARTER_TURNS)
        now["sines"] = amplitude * np.sin(phase + stride.angles)
        if controller.styles:
            now["cosines"] = amplitude * np.cos(phase + stride.angles)
        if self._odometry:
            weights = stepping_weights(phase + stride.angles, amplitude)
            bends = given["angles"] - self._pose
            now |= self._odometry.measured(memory, bends, given["gyro"], weights)
        if scan := controller.scan:
            known = np.where(np.isfinite(given["heights"]), given["heights"], 0.0)
            now["heights"] = known.clip(-scan.limit, scan.limit)
        return now

    def after(self, now: Values, action: Array) -> tuple[dict[str, Array], Array]:
        """What to remember, and the joints' targets."""
        controller, stride = self.controller, now["stride"]
        memory = {name: now[name] for name in self.memory_sizes}
        memory["action"] = action = action.clip(-1.0, 1.0)
        amplitude, phase, command = now["amplitude"], now["phase"], now["command"]
        lifts = stride.lift(amplitude * np.sin(phase + stride.lift_angles))
        reach = amplitude * (controller.gait.frequency / stride.frequency)
        sweeps = reach * np.sin(phase + stride.sweep_angles)
        signals = [lifts, *(sweeps * command[..., axis : axis + 1] for axis in range(3))]
        if controller.scan:  # A step's rise is settled when the foot lifts off.
            memory["rises"] = np.where(lifts > 0, now["rises"], self._rises(now["heights"]))
        if controller.raising:
            signals.append(lifts * memory.get("rises", 0.0) - stride.height)
        gait = np.vecmat(np.concatenate(signals, axis=-1), self._matrix) + self._standing
        return memory, (gait + self._scales * action).clip(self._lower, self._upper)

    def is_gait(self, given: Values) -> Array:
        """For each of the controller's gaits, whether it is the one that is asked for."""
        return np.equal(given["gait"], np.arange(len(self._gait_table)))

    def _push_recovery(self, memory: Values, given: Values, alertness: Array) -> dict[str, Array]:
        """A trunk that sways in roll or pitch starts the legs, or keeps them going."""
        controller, is_stepping = self.controller, memory["amplitude"] > FADED
        rates = given["gyro"][..., :2].clip(-FASTEST_SWAY, FASTEST_SWAY)
        felt = rates / controller.catch_rate + _as_roll_and_pitch(given["gravity"]) / CATCH_TILT
        share: Array = min(controller.period / SWAY_SECONDS, 1)
        threshold: Array = np.where(is_stepping, STEPPING_SWAY, 1.0)
        if self._odometry:  # A policy keeps its trunk level, so the legs tell more of a push.
            felt = felt + _as_roll_and_pitch(memory["odometry"]) / controller.catch_speed
            slow = controller.period * controller.gait.frequency / CANCELLING_STRIDES
            share, threshold = np.where(is_stepping, slow, share), MEASURED_SWAY
        sway = memory["sway"] + share * (alertness * felt - memory["sway"])
        is_caught = length_of(sway) > threshold
        # The first foot to lift is the one from which the trunk rolls away.
        first_phase = np.where(sway[..., :1] > 0, 0.0, math.pi)
        return {
            "sway": sway,
            "phase": np.where(is_stepping, memory["phase"], first_phase),
            "settling": np.where(is_caught, controller.settle_periods, memory["settling"]),
        }

    def _asked_parameters(self, given: Values) -> Array:
        styles, frequency = self.controller.styles, given["frequency"]
        assert styles
        gait = np.vecmat(np.where(self.is_gait(given), 1.0, 0.0), self._gait_table)
        frequency = np.where(abs(frequency) > 0, frequency, self.controller.gait.frequency)
        parts = gait, frequency.clip(*styles.frequencies), given["height"].clip(*styles.heights)
        return np.concatenate(parts, axis=-1)

    def _stride(self, parameters: Array, command: Array) -> Stride:
        controller, legs = self.controller, len(self.controller.legs)
        duty, frequency, height = (parameters[..., n : n + 1] for n in range(legs, legs + 3))
        if controller.quickening:  # It keeps the time of the swing, and has the feet down for less.
            share = controller.quickening / (controller.max_command[0] or 1)
            quicker = 1 + share * abs(command[..., :1])
            duty, frequency = 1 - (1 - duty) * quicker, frequency * quicker
        phases = parameters[..., :legs]
        angles = math.tau * phases
        lift_angles = angles + math.tau * controller.lead_seconds * frequency
        sweep_angles = lift_angles + math.tau * controller.sweep_phase
        lift_off = -np.cos(math.pi * duty)
        return Stride(phases, duty, frequency, height, lift_off, angles, lift_angles, sweep_angles)

    def _rises(self, heights: Array) -> Array:
        scan, legs = self.controller.scan, len(self.controller.legs)
        assert scan
        highest = 0.0
        for point, ahead in enumerate(scan.points):
            if ahead > 0:
                highest = np.maximum(heights[..., point * legs : (point + 1) * legs], highest)
        return scan.lift_share * highest


class Recovering:
    """Gets a robot up. It has no gait, and the action moves the joints on from where they are."""

    def __init__(self, controller: Controller) -> None:
        assert controller.getting_up
        self.controller, self._plan = controller, controller.getting_up
        joints = len(controller.joints)
        # The last targets are kept less the pose. The stage runs to 1 while the trunk is upright.
        self.memory_sizes = {"action": joints, "target_offsets": joints, "stage": 1, "phase": 1}
        self.memory_sizes["begun"] = 1
        self._pose, self._crouch = np.array([controller.pose, self._plan.crouch])
        self._lower, self._upper = np.array([controller.lower, controller.upper])
        self._stretch = controller.standing - self._crouch
        self._lags = ROCKING_LAG * np.arange(joints)

    def before(self, memory: Values, given: Values, alertness: Array = 1.0) -> dict[str, Array]:
        now = {**given, **memory, "righted": righted(given["gravity"])}
        if not self.controller.reads_joints:  # Servos are taken to be at their targets.
            now["angles"] = memory["target_offsets"] + self._pose
        elif self._plan.target_speed:  # The targets begin where the joints are.
            begun = now["angles"] - self._pose
            now["target_offsets"] = np.where(memory["begun"] > 0, memory["target_offsets"], begun)
        advance = (2 * now["righted"] - 1) * (self.controller.period / self._plan.seconds)
        now["stage"] = (memory["stage"] + advance).clip(0.0, 1.0)
        return now

    def after(self, now: Values, action: Array) -> tuple[dict[str, Array], Array]:
        controller, plan = self.controller, self._plan
        action, upright, gravity = action.clip(-1.0, 1.0), now["righted"], now["gravity"]
        stretch = np.maximum(2 * now["stage"] - 1, 0.0)
        goal = self._crouch + stretch * self._stretch
        pull = upright * (goal - now["angles"]).clip(-plan.pull, plan.pull)
        scale = controller.action_scale * (1 - plan.calming * stretch * upright)
        phase = now["phase"] + plan.rocking_rate * controller.period
        pitch, roll = gravity[..., :1], np.where(upright > 0, gravity[..., 1:2], 0.0)
        sine = np.sqrt(pitch * pitch + roll * roll)
        leaning = ((sine - LEANING[0]) / (LEANING[1] - LEANING[0])).clip(0.0, 1.0)
        rocking = plan.rocking * leaning * np.sin(phase + self._lags)
        targets = now["angles"] + scale * action + rocking + pull
        if plan.target_speed:
            most, earlier = (
                plan.target_speed * controller.period,
                now["target_offsets"] + self._pose,
            )
            targets = earlier + (targets - earlier).clip(-most, most)
        targets = targets.clip(self._lower, self._upper)
        memory = {"action": action, "target_offsets": targets - self._pose}
        memory |= {"stage": now["stage"], "phase": phase, "begun": 0 * phase + 1}
        return memory, targets


def righted(gravity: Array) -> Array:
    """From 0 for a trunk on its side or its back to 1 for one that is nearly upright."""
    return ((-RIGHTING[0] - gravity[..., 2:]) / (RIGHTING[1] - RIGHTING[0])).clip(0.0, 1.0)


def any_of(truths: Array) -> Array:
    return np.logical_or.reduce(truths, axis=-1, keepdims=True)


def all_of(truths: Array) -> Array:
    return ~any_of(~truths)


def length_of(vector: Array) -> Array:
    return np.sqrt(np.add.reduce(vector * vector, axis=-1, keepdims=True))


def _as_roll_and_pitch(vector: Array) -> Array:
    """The turn of a trunk that topples along this vector."""
    return np.concatenate([-vector[..., 1:2], vector[..., :1]], axis=-1)


def _ramped(values: Array, goals: Array, ramps: np.ndarray) -> Array:
    gaps = goals - values
    return np.where(abs(gaps) > RAMP_SLACK * ramps, values + gaps.clip(-ramps, ramps), goals)
