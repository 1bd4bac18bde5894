"""A clip as it is performed: at the controller's rate, on the floor, from standing to standing."""

import math
from collections.abc import Iterable

import numpy as np
from scipy import ndimage
from scipy.interpolate import make_interp_spline
from scipy.spatial.transform import Rotation, Slerp

from configs.errors import warn_once
from envs.errors import EnvError
from envs.legged.clip.arguments import ClipArguments
from envs.legged.clip.frames import Frames, about_z, upward, yaw_of
from envs.legged.clip.keyframes import from_keyframes
from envs.legged.clip.loads import loads
from envs.legged.clip.reading import Recording
from envs.legged.robot.body import Body, Scale, trunk_axes

MOST_PERIODS = 6000
# For the A1's size: the least seconds from standing to a clip's first pose, the mean rad/s of the
# joint that has the longest way there, and the seconds of standing at either end.
_LEAD_SECONDS, _LEAD_SPEED, _REST_SECONDS = 0.4, 1.5, 0.3
_COASTING_SECONDS = 0.15  # For the A1's size, in which a clip that is cut in mid-move slows down.
_FASTEST = 15.0  # In the robot's units of speed.
_LONGEST_FLIGHT = 0.7  # Seconds, for the A1's size.
# Radians past a limit, and between two rounds, that are not worth a word.
_SLACK, _SEAM = 0.02, 0.2
_HIGHEST = 4.0  # Leg lengths above the floor.


class Motion:
    """Every array has a row for each control period. Vectors are along the trunk's axes."""

    def __init__(self, recording: Recording, body: Body, given: ClipArguments) -> None:
        period, scale = given.control_period, Scale.of(given.leg_length, body.weight)
        times = _times(recording, given)
        clip = _sampled(recording, body, given, times)
        _tell_of_speeds(clip, times, given)
        if recording.turns is not None:
            clip = _on_floor(clip, given)
        lead_in, lead_out = (_to_standing(clip[end], period, scale) for end in ([1, 0], [-2, -1]))
        whole = Frames.joined(lead_in[::-1], clip, lead_out)
        yaw = yaw_of(whole.turns[0].as_matrix())
        start = about_z(-yaw).apply(whole.positions[0] * (1, 1, 0))
        self.frames = frames = whole.moved(-start, -yaw)  # It begins at the origin, and faces x.
        self.own = range(len(lead_in), len(lead_in) + len(clip))  # The rows of the clip itself.
        self.period, self.last = period, len(frames) - 1
        self.angles, self.positions = frames.angles, frames.positions
        self.rotations = frames.turns.as_matrix()
        self.gravity, self.foot_heights = -self.rotations[:, 2], frames.foot_heights
        self.feet = frames.feet - frames.positions[:, None] * (1, 1, 0)  # From below the trunk.
        self.joint_velocities = np.gradient(frames.angles, period, axis=0)
        self.velocity = np.vecmat(np.gradient(frames.positions, period, axis=0), self.rotations)
        turns = _between(frames.turns[self.ahead(-1)], frames.turns[self.ahead(1)])
        self.angular_velocity = turns / (2 * period)
        self.shares, torques = loads(frames, period)
        self.torques = torques.clip(-(most := given.per_joint("torque_limit")), most)

    def ahead(self, periods: int) -> np.ndarray:
        """For each row, the one that comes so much later."""
        return (np.arange(self.last + 1) + periods).clip(0, self.last)


def _times(recording: Recording, given: ClipArguments) -> np.ndarray:
    period, length = given.control_period, recording.times[-1]
    first, last = given.clip_part or (0.0, length)
    if last > length + period and not recording.repeats:
        raise EnvError(f"clip_part ends at {last:g} s, and the clip lasts only {length:.4g} s.")
    if not 2 * period <= last - first <= MOST_PERIODS * period:
        raise EnvError(
            f"The clip lasts {last - first:.4g} s, and must last {2 * period:g} to "
            f"{MOST_PERIODS * period:g} s. Its times must be in seconds, and "
            "--clip_part=FIRST,LAST takes a part of it."
        )
    return first + period * np.arange(math.floor((last - first) / period + 1e-6) + 1)


def _sampled(recording: Recording, body: Body, given: ClipArguments, times: np.ndarray) -> Frames:
    keys, named = recording.times, recording.angles
    columns = zip(body.joint_names, body.pose, strict=True)
    angles = np.transpose([named.get(name, np.full(len(keys), x)) for name, x in columns])
    repeats = recording.repeats and times[-1] > keys[-1] + given.control_period
    if repeats:  # The ends of a round differ a little, and that is spread over it.
        if (gap := np.abs(angles[-1] - angles[0]).max()) > _SEAM:
            warn_once("The clip repeats, so it is bent by up to %.2f rad to end as it begins.", gap)
        angles = angles - np.outer(keys / keys[-1], angles[-1] - angles[0])
    is_played = repeats | (times[0] <= keys) & (keys <= times[-1] + 1e-6)
    angles = _within_limits(body, keys, angles, is_played)
    if recording.turns is None or recording.positions is None:
        return from_keyframes(body, keys, angles, times.clip(0, keys[-1]))
    axes = trunk_axes(np.array(given.forward), np.array(given.up))
    turns = recording.turns * Rotation.from_matrix(axes.T)
    positions = recording.positions + turns.apply(body.trunk.centre)
    rounds, times = np.divmod(times, keys[-1]) if repeats else (0 * times, times)
    times = times.clip(0, keys[-1])
    places, angles = (make_interp_spline(keys, each, 1)(times) for each in (positions, angles))
    frames = Frames(body, places - positions[0] * (1, 1, 0), Slerp(keys, turns)(times), angles)
    # Each round begins where the last one ended, and faces as that did.
    yaw, rounds = yaw_of((turns[-1] * turns[0].inv()).as_matrix()), (rounds - rounds[0]).astype(int)
    stride = (positions[-1] - positions[0]) * (1, 1, 0)
    strides = about_z(yaw * np.arange(rounds[-1] + 1)).apply(stride)
    return frames.moved((strides.cumsum(0) - strides)[rounds], yaw * rounds)


def _within_limits(
    body: Body, times: np.ndarray, angles: np.ndarray, is_played: np.ndarray
) -> np.ndarray:
    within = angles.clip(*body.limits)
    beyond = abs(within - angles) * is_played[:, None]
    amounts = (f"by {most:.2f} rad" for most in beyond.max(0))
    if found := _worst(body, times, beyond - _SLACK, amounts):
        warn_once("The clip passes the limits of these joints, which stop there: %s.", found)
    return within


def _tell_of_speeds(clip: Frames, times: np.ndarray, given: ClipArguments) -> None:
    speeds = abs(np.diff(clip.angles, axis=0)) / given.control_period
    limits = given.per_joint("speed_limit")
    amounts = (f"with {x:.3g} of {y:.3g} rad/s" for x, y in zip(speeds.max(0), limits, strict=True))
    if found := _worst(clip.body, times, speeds - limits, amounts):
        warn_once("The clip passes the speeds of these motors, which will lag: %s.", found)


def _worst(body: Body, times: np.ndarray, excess: np.ndarray, amounts: Iterable[str]) -> str:
    """For each joint that has an excess, its amount and the time at which it is largest."""
    return "; ".join(
        f"{name} {amount} at {times[column.argmax()]:.2f} s"
        for name, column, amount in zip(body.joint_names, excess.T, amounts, strict=True)
        if column.max() > 0
    )


def _on_floor(clip: Frames, given: ClipArguments) -> Frames:
    scale = Scale.of(given.leg_length, clip.body.weight)
    speeds = np.linalg.norm(np.diff(clip.positions, axis=0), axis=1) / given.control_period
    if (fastest := np.percentile(speeds, 90)) > _FASTEST * scale.speed:
        raise EnvError(
            f"The clip's robot moves at {fastest:.3g} m/s. Its positions must be in metres, and "
            "its times in seconds."
        )
    # Recorded robots hover and sink. Their floor follows their lowest points, except in a leap.
    clearances, span = clip.clearances, round(_LONGEST_FLIGHT / scale.rate / given.control_period)
    floor = ndimage.grey_opening(clearances, span, mode="mirror")
    floor = ndimage.uniform_filter1d(floor, span // 4 + 1)
    if (highest := (clearances - floor).max()) > _HIGHEST * scale.length:
        raise EnvError(f"The clip's robot leaps {highest:.3g} m. Its positions must be in metres.")
    return clip.moved(upward(-np.minimum(clearances, floor)))


def _to_standing(end: Frames, period: float, scale: Scale) -> Frames:
    """The frames that follow a clip's last two, and bring the robot to stand where its feet are."""
    body, pose, coasting = end.body, end[[1]], _COASTING_SECONDS / scale.rate
    farthest = np.abs(pose.angles - body.pose).max()
    seconds = max(_LEAD_SECONDS, farthest / _LEAD_SPEED) / scale.rate
    times = np.arange(period, seconds + _REST_SECONDS / scale.rate, period)
    shares = np.minimum(times / seconds, 1)
    shares = shares * shares * (3 - 2 * shares)
    # No body stops dead, so the last period's move goes on, and fades.
    repeats = coasting / period * -np.expm1(-times / coasting)[:, None]
    angles = (pose.angles + repeats * np.diff(end.angles, axis=0)).clip(*body.limits)
    turns = end.turns[1] * Rotation.from_rotvec(repeats * _between(*end.turns))
    levels = about_z(yaw_of(turns.as_matrix()))
    turns *= Rotation.from_rotvec(shares[:, None] * _between(turns, levels))
    frames = Frames.unplaced(body, turns, angles + shares[:, None] * (body.pose - angles))
    feet = pose.feet.mean(1) + repeats * np.diff(end.feet.mean(1), axis=0)
    shifts = (feet - frames.feet.mean(1)) * (1, 1, 0)
    return frames.moved(shifts + upward((1 - shares) * pose.clearances - frames.clearances))


def _between(first: Rotation, second: Rotation) -> np.ndarray:
    """The rotation vector, along the first's axes."""
    return (first.inv() * second).as_rotvec()
