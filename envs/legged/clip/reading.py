"""Reads a clip in any of its forms, and refuses one that cannot be meant for this robot."""

import dataclasses
import json
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from configs import yaml_files
from configs.errors import nearest, warn_once
from configs.kinds import is_number
from envs.errors import EnvError
from envs.legged.clip.arguments import ClipArguments
from envs.legged.description import tables
from envs.legged.description.tree import Tree
from envs.legged.description.urdf import joint_order, locate, read_urdf
from envs.legged.robot import assembly

MOST_MEGABYTES = 50
_ROOT = ["x", "y", "z", "qx", "qy", "qz", "qw"]
_PICKLES = (".pkl", ".pickle", ".pt", ".joblib")
_NUMBERS = re.compile(r'[-+\u2212\d.,;eE\s"]+')
_STILL = 0.01  # Radians. A joint that stays so near to its standing angle needs no motor.
_PAST_LIMITS = 0.5  # Radians. A clip that passes a limit by more is not this robot's.
_LYING, _LEANING, _SWAYING = 1.0, 0.5, 0.1  # Radians of tilt.
_Y_UP = Rotation.from_euler("x", 90, degrees=True)


@dataclasses.dataclass(frozen=True)
class Recording:
    """A clip as its file has it, with a row for each of `times`."""

    times: np.ndarray
    angles: Mapping[str, np.ndarray]
    # Of the file's root link. Keyframes have neither.
    positions: np.ndarray | None = None
    turns: Rotation | None = None
    repeats: bool = False  # Then its last frame is the first of the next round.


def read_clip(given: ClipArguments) -> tuple[Recording, list[str]]:
    """The clip, and the joints outside the legs that it moves."""
    tree = read_urdf(locate(given.urdf), given.scale)
    assembly.check_joints(tree, given)
    standing = {
        name: given.held.get(name, tree.joints[name].at_rest) for name in tree.free_joints()
    }
    legs = {
        n: x for leg, row in given.joints.items() for n, x in zip(row, given.pose[leg], strict=True)
    }
    standing |= given.passive | legs
    if isinstance(given.clip, str):
        recording = _from_file(locate(given.clip), given, tree, standing)
    else:
        try:
            recording = _checked(_keyframes(given.clip, given, standing), given, tree)
        except EnvError as error:
            raise EnvError(f"Cannot use the clip: {error}") from None
    return recording, [
        name
        for name, angles in recording.angles.items()
        if name not in legs | given.passive and np.abs(angles - standing[name]).max() > _STILL
    ]


def _from_file(
    path: Path, given: ClipArguments, tree: Tree, standing: Mapping[str, float]
) -> Recording:
    if not path.is_file():
        raise EnvError(f"There is no clip {path}.{nearest(path, map(str, path.parent.glob('*')))}")
    if path.suffix.lower() in _PICKLES:
        raise EnvError(f"{path} is a pickle, which would run code as it loads. Save it as CSV.")
    with tables.reading(path, MOST_MEGABYTES) as text:
        plain = re.sub(r"(?m)^[ \t]*#.*", "", text)
        first = plain.lstrip().partition("\n")[0]
        if path.suffix.lower() in (".yaml", ".yml") or re.match(r"\[\s*({|$)|- ", first):
            keyframes = yaml_files.parse(yaml_files.read_source(path), path)
            recording = _keyframes(keyframes, given, standing)
        elif first.startswith("{"):
            recording = _deep_mimic(text, given, standing)
        elif _NUMBERS.fullmatch(first) and not tables.find_header(text):
            return _checked(_without_header(plain, given, standing), given, tree, uses_rate=True)
        else:
            recording = _with_header(text, given, list(standing))
        return _checked(recording, given, tree)


def _with_header(text: str, given: ClipArguments, joints: list[str]) -> Recording:
    needed = f"time, {', '.join(_ROOT)} and the joints' names, or no header at all"
    wanted = ["time", *_ROOT, *joints]
    table, _, columns, others = tables.read_table(text, wanted, needed)
    for name in (name for name in _ROOT if name not in columns):
        raise EnvError(f"it has no numbers in a column {name}.{nearest(name, others)}")
    names = [name for name in columns if name in joints]
    unknown = ", ".join(repr(name) for name in others if name.strip())
    lacking = ", ".join(name for row in given.joints.values() for name in row if name not in names)
    if unknown and lacking:
        raise EnvError(
            f"the robot has no joint {unknown}.{nearest(others[0], joints)} The clip may be "
            f"another robot's. This one has {', '.join(joints)}."
        )
    if unknown:
        warn_once(
            "The robot has no moving joint for these columns, so they are left out: %s.", unknown
        )
    if lacking:
        warn_once("The clip lacks %s, so they keep their standing angles.", lacking)
    return _recorded(table[:, 0], table[:, [*map(wanted.index, _ROOT + names)]], names, given)


def _without_header(text: str, given: ClipArguments, standing: Mapping[str, float]) -> Recording:
    rows: list[list[float]] = []
    for line, cells in tables.lines_of(text):
        cells = cells if cells[-1].strip() else cells[:-1]
        rows.append([tables.number(c, f"cell {n}", line) for n, c in enumerate(cells, 1)])
        if len(cells) != len(rows[0]):
            raise EnvError(f"line {line} has {len(cells)} cells, and the first {len(rows[0])}.")
    names = _unnamed(len(rows[0]), given, standing)
    if not given.clip_rate:
        raise EnvError(
            "a CSV without a header does not say how fast it plays. Give its frames a second, as "
            "in --clip_rate=30."
        )
    return _recorded(np.arange(len(rows)) / given.clip_rate, np.array(rows), names, given)


def _deep_mimic(text: str, given: ClipArguments, standing: Mapping[str, float]) -> Recording:
    try:
        record = json.loads(text)
        rows = np.array(record["Frames"], float, ndmin=2)
        if rows.ndim > 2 or not rows.size:
            raise ValueError("it has none")
        if "FrameDuration" in record:
            rows = np.insert(rows, 0, float(record["FrameDuration"]), 1)
    except (ValueError, TypeError, KeyError, RecursionError, OverflowError) as error:
        raise EnvError(f"DeepMimic's text needs Frames, with rows of numbers: {error}") from None
    names = _unnamed(rows[0].size - 1, given, standing)
    times, root, angles = np.cumsum([0, *rows[:-1, 0]]), rows[:, 1:8], rows[:, 8:]
    # DeepMimic's own files have w first and y up. Those for robots have w last and z up.
    w_last = np.column_stack([root[:, :3], np.roll(root[:, 3:], -1, 1)])
    turned = np.column_stack([_Y_UP.apply(root[:, :3]), (_Y_UP * _turns(w_last[:, 3:])).as_quat()])
    root = min((root, w_last, turned), key=lambda each: _tilts(each[:, 3:], given).mean())
    repeats = str(record.get("Loop", record.get("LoopMode"))).lower() == "wrap"
    recording = _recorded(times, np.hstack([root, angles]), names, given)
    return dataclasses.replace(recording, repeats=repeats)


def _unnamed(columns: int, given: ClipArguments, standing: Mapping[str, float]) -> list[str]:
    """Columns without names are in the order of the robot's file: all joints, or the legs'."""
    every = [name for name in joint_order(locate(given.urdf)) if name in standing]
    legs = [name for name in every if any(name in row for row in given.joints.values())]
    for names in (every, legs):
        if columns == len(_ROOT) + len(names):
            return names
    in_legs = f", or the {len(legs)} in its legs" * (legs != every)
    raise EnvError(
        f"its frames have {columns} numbers. They must have a position and a quaternion, which are "
        f"7, and then this robot's {len(every)} joints{in_legs}. The clip may be another robot's, "
        "or have a column of times, which needs a header."
    )


def _recorded(
    times: np.ndarray, rows: np.ndarray, names: Sequence[str], given: ClipArguments
) -> Recording:
    """`rows` have the position, the quaternion with w last, and the angles."""
    if len(rows) < 2:
        raise EnvError("it needs at least two frames.")
    for frame, column in np.argwhere(~np.isfinite(np.column_stack([times, rows])))[:1]:
        raise EnvError(f"frame {frame + 1} has no number for {['time', *_ROOT, *names][column]}.")
    quaternions = rows[:, 3:7]
    tilts, swapped = (_tilts(np.roll(quaternions, shift, 1), given) for shift in (0, -1))
    if tilts.mean() > max(2 * swapped.mean(), _LEANING):
        raise EnvError(
            "the robot would lie on its side or its back, so its quaternions seem to have w first. "
            "Give them as x, y, z, w."
        )
    if tilts.mean() > max(2 * swapped.mean(), _SWAYING):  # With w first, a turn becomes a roll.
        warn_once("The clip's robot rolls more than it turns. Its quaternions may have w first.")
    if tilts.min() > _LYING:
        raise EnvError(
            "the robot is never upright. A clip has z up, and turns the root link of the robot's "
            "file by quaternions x, y, z, w."
        )
    angles = dict(zip(names, rows[:, 7:].T, strict=True))
    return Recording(times, angles, rows[:, :3], _turns(quaternions))


def _turns(quaternions: np.ndarray) -> Rotation:
    lengths = np.linalg.norm(quaternions, axis=1)
    for frame in np.flatnonzero(~(abs(lengths - 1) < 0.05))[:1]:
        raise EnvError(
            f"the quaternion of frame {frame + 1} has a length of {lengths[frame]:.3g}, and not 1. "
            "Its columns may hold something else."
        )
    return Rotation.from_quat(quaternions)


def _tilts(quaternions: np.ndarray, given: ClipArguments) -> np.ndarray:
    up = np.divide(given.up, np.linalg.norm(given.up))
    return np.arccos(_turns(quaternions).apply(up)[:, 2].clip(-1, 1))


def _keyframes(rows: Any, given: ClipArguments, standing: Mapping[str, float]) -> Recording:
    """A joint keeps its angle until a keyframe names it or its leg, or says to stand."""
    if not (rows and isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
        raise EnvError("keyframes are a list, with entries such as '- {time: 1.5, JOINT: 0.4}'.")
    times, poses = [], [dict(standing)]
    for count, row in enumerate(rows, 1):
        row = {str(name): value for name, value in row.items()}
        times.append(time := row.pop("time", None))
        if not (is_number(time) and 0 <= time < math.inf):
            raise EnvError(f"keyframe {count} needs a time in seconds, from 0 on.")
        if (stands := row.pop("stand", False)) not in (True, False):
            raise EnvError(f"at {time:g} s, stand must be true or false.")
        poses.append(dict(standing if stands else poses[-1]))
        for name in sorted(row, key=lambda name: name in standing):  # A joint overrides its leg.
            if name not in standing and name not in given.joints:
                known = [*given.joints, *standing]
                raise EnvError(
                    f"the robot has no leg or joint {name!r}.{nearest(name, [*known, 'stand'])} "
                    f"It has {', '.join(known)}."
                )
            if name in given.passive:
                raise EnvError(f"{name} has no motor. Move its leg's other joints.")
            joints = given.joints.get(name, [name])
            angles = row[name] if isinstance(row[name], list) else [row[name]]
            if len(angles) != len(joints) or not all(is_number(x) and abs(x) < 1e9 for x in angles):
                wanted = f"{len(joints)} angles from the hip on" if joints[1:] else "one angle"
                raise EnvError(f"at {time:g} s, {name} needs {wanted}, and has {row[name]!r}.")
            poses[-1].update(zip(joints, angles, strict=True))
    times, poses = ([0, *times], poses) if times[0] else (times, poses[1:])
    if len(times) < 2:
        raise EnvError("it needs a keyframe after 0 s.")
    columns = {name: np.array([pose[name] for pose in poses], float) for name in standing}
    return Recording(np.array(times, float), columns)


def _checked(
    recording: Recording, given: ClipArguments, tree: Tree, uses_rate: bool = False
) -> Recording:
    """Also counts its time from zero, and its angles as the robot's file does."""
    if given.clip_rate and not uses_rate:
        raise EnvError("it has its own times, so clip_rate would have no effect. Leave that out.")
    times, count = recording.times, len(recording.angles)
    for frame in np.flatnonzero(~(np.diff(times) > 0))[:1]:
        raise EnvError(f"its times must rise, and {times[frame + 1]:g} follows {times[frame]:g}.")
    if count % len(given.clip_signs) or count % len(given.clip_offsets):
        raise EnvError(f"clip_signs and clip_offsets must repeat evenly over its {count} joints.")
    if recording.turns is None and (given.clip_signs, given.clip_offsets) != ((1,), (0,)):
        raise EnvError(
            "keyframes take no clip_signs or clip_offsets. Write the robot's own angles."
        )
    signs, offsets = (np.resize(each, count) for each in (given.clip_signs, given.clip_offsets))
    angles = {}
    for (name, values), sign, offset in zip(recording.angles.items(), signs, offsets, strict=True):
        angles[name] = sign * values + offset
    is_degrees = max((np.abs(each).max() for each in angles.values()), default=0) > math.tau
    for name, values in angles.items():
        joint = tree.joints[name]
        least = max(joint.lower - _PAST_LIMITS, -2 * math.tau)
        most = min(joint.upper + _PAST_LIMITS, 2 * math.tau)
        if values.min() < least or values.max() > most:
            cause = "be another robot's, or count from other zeros"
            raise EnvError(
                f"{name} runs from {values.min():.3g} to {values.max():.3g}, far past its limits. "
                f"The clip seems to {'be in degrees' if is_degrees else cause}. Give radians as "
                "the robot's file counts them."
            )
    return dataclasses.replace(recording, times=times - times[0], angles=angles)
