"""Works out the trunk's motion for keyframes, which give only the joints' angles."""

import itertools

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.optimize import nnls
from scipy.spatial.transform import Rotation

from envs.legged.clip.frames import Frames, about_z, upward
from envs.legged.robot.body import GRAVITY, Body

# In standing heights: within which a foot counts as down, and by which the centre of mass may lie
# beside the feet that are down, since the policy will shift the weight.
TOUCHING, _BALANCE = 0.03, 0.15
_UP = np.array([0.0, 0.0, 1.0])


def from_keyframes(body: Body, keys: np.ndarray, angles: np.ndarray, times: np.ndarray) -> Frames:
    """`angles` has a row for each of the times in `keys`."""
    level = Frames.unplaced(body, Rotation.identity(len(keys)), angles)
    ups = [_UP]
    for key in range(len(keys)):
        ups.append(_resting(level[[key]], ups[-1]))
    tilts = [Rotation.align_vectors([_UP], [up])[0].as_rotvec() for up in ups[1:]]
    turns = Rotation.from_rotvec(_eased(keys, np.array(tilts), times))
    frames = Frames.unplaced(body, turns, _eased(keys, angles, times))
    return _planted(frames, times[1] - times[0])


def _eased(keys: np.ndarray, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
    """A smooth curve that starts and ends at rest, and never overshoots a row."""
    held = np.vstack([rows[0], rows, rows[-1]])
    return PchipInterpolator([keys[0] - 1, *keys, keys[-1] + 1], held)(times)


def _resting(pose: Frames, before: np.ndarray) -> np.ndarray:
    """Which way is up along the trunk's axes, once the robot rests on its feet.

    Of the ways to rest on two or three of them, it takes the one that tilts the trunk least from
    how it was. So a leg that folds lifts its foot, unless the robot would topple without it.
    """
    body, feet, centre = pose.body, pose.feet[0], pose.centres[0]
    if body.has_soles:  # The lower sole lies flat.
        shank = body.foot_joints[(feet @ before).argmin()].child
        return pose.links[shank][0, :3, :3] @ body.poses(body.pose)[shank][2, :3]
    choices = []
    for count in (2, 3):
        for bearing in map(np.array, itertools.combinations(feet, count)):
            edges = bearing[1:] - bearing[0]
            up = before - np.linalg.pinv(edges) @ edges @ before
            up /= np.linalg.norm(up) or 1
            sunk = -((feet - bearing[0]) @ up).min() / body.height
            levers = np.cross(bearing - centre, up) / body.height
            # The last row makes the feet's shares of the weight add up to 1.
            _, beside = nnls(np.vstack([levers.T, np.full(count, 100)]), np.array([0, 0, 0, 100.0]))
            cost = np.linalg.norm(up - before) + 100 * sunk + 10 * max(beside - _BALANCE, 0)
            choices.append((cost, up))
    return min(choices, key=lambda choice: choice[0])[1]


def _planted(frames: Frames, period: float) -> Frames:
    """Feet that are down stay in place. The robot flies if they rise faster than it falls."""
    body, feet, centres = frames.body, frames.feet, frames.centres
    grounded = centres[:, 2] - frames.clearances
    is_low = frames.foot_heights < frames.foot_heights.min(1)[:, None] + TOUCHING * body.height
    # Points on the floor are complex numbers here, and so a turn is a product.
    soles, middles = (each[..., 0] + 1j * each[..., 1] for each in (feet, centres))
    heights, shifts, turns = grounded.copy(), np.zeros(len(frames), complex), [1 + 0j]
    for now in range(1, len(frames)):
        last, earlier = now - 1, max(now - 2, 0)
        flying = 2 * heights[last] - heights[earlier] - GRAVITY * period**2
        heights[now] = max(grounded[now], flying)
        if heights[now] > grounded[now]:
            was, is_ = (shifts[each] + turns[each] * middles[each] for each in (earlier, last))
            turns.append(turns[last])
            shifts[now] = 2 * is_ - was - turns[now] * middles[now]
            continue
        old, new = shifts[last] + turns[last] * soles[last, is_low[now]], soles[now, is_low[now]]
        fit = np.vdot(new - new.mean(), old - old.mean())
        turns.append(fit / abs(fit) if fit else turns[last])
        shifts[now] = old.mean() - turns[now] * new.mean()
    places = np.column_stack([shifts.real, shifts.imag, 0 * heights])
    turned = about_z(np.angle(turns)) * frames.turns
    return Frames(body, places + upward(heights - centres[:, 2]), turned, frames.angles)
