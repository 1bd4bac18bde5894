"""Reads the log of a robot on a stand, and keeps the stretches in which its motors move it."""

import dataclasses
import itertools
import math
import re
from pathlib import Path

import numpy as np

from configs.errors import nearest
from envs.errors import EnvError
from envs.legged.description.tables import read_table, reading
from envs.legged.robot.body import Body

MOST_MEGABYTES, MOST_SECONDS = 200, 120.0
LONGEST_INTERVAL = 0.11  # Seconds between two rows. A longer one is a gap.
SETTLING_SECONDS = 0.2  # After a gap, a simulation needs them to forget how it was started.
_RESTING_SECONDS = 1.0  # A joint counts as moving for so long after its target has changed.
_LEAST_SECONDS, _LEAST_RADIANS = 4.0, 0.02  # Of movement.
_PAST_LIMITS = 0.5  # Radians.
_GRAVITY = ["gravity_x", "gravity_y", "gravity_z"]


@dataclasses.dataclass(frozen=True)
class Log:
    """A row's targets and gains hold until the next row. The columns are the body's joints."""

    times: np.ndarray
    targets: np.ndarray
    angles: np.ndarray
    gains: np.ndarray  # [rows, 2, joints]: the stiffness and the damping.
    gravity: np.ndarray  # Along the trunk's axes.
    stretches: list[slice]  # Of rows without a gap.
    is_moving: np.ndarray  # Whether an angle says something of its motor.
    notes: list[str]
    assumed: list[str] = dataclasses.field(default_factory=list)  # The gains that it lacks.


def read_log(path: Path, body: Body, usual_gains: np.ndarray) -> Log:
    """`usual_gains`, [2, joints], stand in for those that the log lacks."""
    names = body.joint_names
    kinds = ("target", "angle", "stiffness", "damping")
    wanted = ["time", *_GRAVITY, *(f"{kind}_{name}" for kind in kinds for name in names)]
    with reading(path, MOST_MEGABYTES) as text:
        table, is_given, _, others = read_table(text, wanted, "time, target_JOINT and angle_JOINT")
        has = is_given[4:].reshape(len(kinds), -1)
        notes = _check_names(body, has, others)
        usual = [0, 0, 0, -1, *body.pose, *body.pose, *usual_gains.ravel()]
        log = _usable(np.where(is_given, table, usual), notes)
        _check_angles(log, body)
    for kind, is_logged, values in zip(kinds[2:], has[2:], usual_gains, strict=True):
        if (lacks := has[0] & ~is_logged).any():
            span = " to ".join(f"{x:g}" for x in sorted({min(values[lacks]), max(values[lacks])}))
            log.assumed.append(kind)
            notes.append(f"The log has no {kind}_JOINT, so it is taken to be {span}.")
    return log


def _check_names(body: Body, has: np.ndarray, others: list[str]) -> list[str]:
    """A leg's joints burden each other, so a log must have all of a leg's or none."""
    is_logged = body.by_leg(has[:2].any(0)).any(1)
    is_needed = np.repeat(is_logged | ~is_logged.any(), body.joints_per_leg)
    for kind, joint in np.argwhere(is_needed & ~has[:2]):
        name = f"{('target', 'angle')[kind]}_{body.joint_names[joint]}"
        raise EnvError(
            f"it has no numbers in a column {name}.{nearest(name, others)} The config's joints are "
            f"{', '.join(body.joint_names)}."
        )
    notes = []
    if not is_logged.all():
        notes.append(f"The log lacks the legs {', '.join(np.array(body.legs)[~is_logged])}.")
    if unknown := [n for n in others if re.match("(?i)(angle|target|stiffness|damping)_", n)]:
        shown = ", ".join(map(repr, unknown[:3])) + ", ..." * (len(unknown) > 3)
        notes.append(f"{len(unknown)} columns are of no leg's joints in the config: {shown}.")
    return notes


def _usable(table: np.ndarray, notes: list[str]) -> Log:
    total, table = len(table), table[np.isfinite(table).all(1)]
    if len(table) < total:
        notes.append(f"A missing number leaves out {total - len(table):,} of its {total:,} rows.")
    if len(table) < 2:
        raise EnvError("it has no rows with a number in each column.")
    # Rows may be out of order, but sorting would also shuffle two recordings into each other.
    angles = np.split(table[:, 4:], 4, axis=1)[1]
    orders = np.arange(len(table)), np.argsort(table[:, 0], kind="stable")
    travel = [np.abs(np.diff(angles[order], axis=0)).sum() for order in orders]
    table = table[orders[int(travel[1] < 1.5 * travel[0])]]
    table = table[np.diff(table[:, 0], prepend=-math.inf) != 0]
    intervals = np.diff(table[:, 0], prepend=-math.inf)
    if (usual := np.median(np.abs(intervals))) > LONGEST_INTERVAL:
        raise EnvError(
            f"its rows are {usual:g} apart in time. That must be in seconds, with at least ten "
            "rows a second."
        )
    times, (targets, angles, stiffness, damping) = table[:, 0], np.split(table[:, 4:], 4, axis=1)
    if min(stiffness.min(), damping.min()) < 0:
        raise EnvError("it has a negative stiffness or damping.")

    is_first = (intervals < 0) | (intervals > LONGEST_INTERVAL)
    clock = np.cumsum(np.where(is_first, 0, intervals))
    changes = (np.diff(targets, axis=0, prepend=targets[:1]) != 0) & (stiffness > 0)
    last_change = np.maximum.accumulate(np.where(changes, clock[:, None], -math.inf))
    is_moving = (clock[:, None] - last_change < _RESTING_SECONDS) & (stiffness > 0)
    seconds = np.cumsum(np.diff(clock, prepend=0) * is_moving.any(1))
    if seconds[-1] > MOST_SECONDS:
        notes.append(f"Only the first {MOST_SECONDS:g} s of movement are used.")
        is_moving[seconds > MOST_SECONDS] = False
    is_kept, stretches = is_moving.any(1), []
    edges = np.flatnonzero(is_first | np.diff(is_kept, prepend=False))
    for first, end in itertools.pairwise([*edges, len(times)]):
        is_moving[first:end][clock[first:end] < clock[first] + SETTLING_SECONDS] = False
        stretches += [slice(first, end)] * bool(is_moving[first:end].any())
    if (moved := np.diff(clock, prepend=0) @ is_moving.any(1)) < _LEAST_SECONDS:
        raise EnvError(
            f"the robot did not move enough. Between gaps, its targets change for {moved:.1f} s "
            f"while the motors are on, and a fit needs {_LEAST_SECONDS:g} s."
        )
    gains, gravity = np.stack([stiffness, damping], 1), np.median(table[is_kept, 1:4], 0)
    return Log(times, targets, angles, gains, gravity, stretches, is_moving, notes)


def _check_angles(log: Log, body: Body) -> None:
    rows = log.is_moving.any(1)
    for index, joint in enumerate(body.joints):
        lowest = max(joint.lower - _PAST_LIMITS, body.pose[index] - math.tau)
        highest = min(joint.upper + _PAST_LIMITS, body.pose[index] + math.tau)
        for kind, values in (("angle", log.angles), ("target", log.targets)):
            low, high = np.percentile(values[rows, index], [1, 99])
            if low < lowest or high > highest:
                is_degrees = np.abs(values[rows]).max() > 2 * math.tau
                cause = "in degrees" if is_degrees else "counted from another zero or the other way"
                raise EnvError(
                    f"{kind}_{joint.name} runs from {low:.3g} to {high:.3g}, which is past the "
                    f"joint's limits. It seems to be {cause}. Give the URDF's own radians."
                )
    if (swing := np.ptp(log.angles[rows], axis=0).max()) < _LEAST_RADIANS:
        raise EnvError(
            f"the robot did not move. Its targets change, but no angle does by more than "
            f"{swing:.2g} rad. Were the motors on?"
        )
