"""The skill of following a clip, in the form that `step.py` describes."""

import math
from typing import TYPE_CHECKING

import numpy as np

from envs.legged.controller.data import Controller
from envs.legged.controller.odometry import Odometry
from envs.legged.controller.step import Array, Recovering, Values, Walking

if TYPE_CHECKING:  # The other tasks' workers do without SciPy.
    from envs.legged.clip.motion import Motion

LEAD_SECONDS = 0.04  # By which the targets run ahead of the clip, since the motors lag.
SOON, LATER = 0.08, 0.2  # Seconds ahead at which the policy sees the clip too.
WAVES = (1, 2)  # The numbers of turns that its clocks make over the whole motion.
MOST_HEADING = 1.0  # Radians.


class Performing:
    """The targets are the clip's coming angles, their sag under its loads, and the scaled action.

    The phase counts the periods. A real robot knows no heading, so the gyro is summed for one.
    """

    def __init__(self, controller: Controller, motion: "Motion") -> None:
        self.controller, self.motion = controller, motion
        self.memory_sizes = {"action": len(controller.joints), "phase": 1, "heading": 1}
        self._lower, self._upper = np.array([controller.lower, controller.upper])
        lead, soon, later = (
            motion.ahead(round(seconds / motion.period)) for seconds in (LEAD_SECONDS, SOON, LATER)
        )
        legs = slice(motion.frames.body.leg_joint_count)
        self._scales = controller.action_scales
        clocks = np.outer(np.linspace(0, math.tau, motion.last + 1), WAVES)
        # The policy sees these columns, and `observations.py` has their names.
        columns = {
            "pose": motion.angles,
            "lead": motion.angles[lead] - motion.angles,
            "coming": (motion.angles[later] - motion.angles)[:, legs],
            "down": motion.gravity,
            "spin": motion.angular_velocity,
            "travel": np.hstack([motion.velocity, motion.velocity[later]]),
            "feet": np.hstack([motion.foot_heights[rows] for rows in (..., soon, later)]),
            "rest": np.column_stack([motion.positions[:, 2], np.sin(clocks), np.cos(clocks)]),
        }
        self._seen = sum(each.shape[1] for each in columns.values())
        sag = motion.torques[motion.ahead(1)] / controller.stiffness
        columns["targets"] = motion.angles[lead] + sag
        self._odometry = None
        if controller.odometry:
            self._odometry = Odometry(controller.odometry, controller.period)
            self.memory_sizes |= self._odometry.memory_sizes
            columns["bearing"] = motion.shares * len(controller.legs)
        self._table = np.hstack([*columns.values()])
        ends = np.cumsum([0, *(each.shape[1] for each in columns.values())]).tolist()
        self._columns = dict(zip(columns, map(slice, ends, ends[1:]), strict=True))

    def before(self, memory: Values, given: Values, alertness: Array = 1.0) -> dict[str, Array]:
        row = np.take_along_axis(self._table, memory["phase"].astype("int32"), 0)
        now = {name: row[..., columns] for name, columns in self._columns.items()}
        ahead = now["down"] * now["spin"] - given["gravity"] * given["gyro"]
        turned = self.controller.period * np.add.reduce(ahead, axis=-1, keepdims=True)
        heading = (memory["heading"] + turned).clip(-MOST_HEADING, MOST_HEADING)
        if self._odometry:  # Of the misses, so it tells how much faster than the clip it moves.
            misses = given["angles"] - now["pose"], given["gyro"] - now["spin"]
            now |= self._odometry.measured(memory, *misses, now["bearing"])
        return {**given, **memory, **now, "clip": row[..., : self._seen], "heading": heading}

    def after(self, now: Values, action: Array) -> tuple[dict[str, Array], Array]:
        action = action.clip(-1.0, 1.0)
        targets = now["targets"] + self._scales * action
        phase = (now["phase"] + 1).clip(0, self.motion.last)
        memory = {name: now[name] for name in self.memory_sizes}
        return memory | {"action": action, "phase": phase}, targets.clip(self._lower, self._upper)


def skill_of(controller: Controller, motion: "Motion | None") -> Walking | Recovering | Performing:
    if motion:
        return Performing(controller, motion)
    return Recovering(controller) if controller.getting_up else Walking(controller)
