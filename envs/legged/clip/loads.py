"""How the feet share a robot's weight in each frame of a motion, and what its joints must give."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, optimize

from envs.legged.clip.frames import Frames, about_z, upward
from envs.legged.robot.body import GRAVITY

_SMOOTHING_SECONDS = 0.04  # A recording's accelerations are mostly noise.
# In standing heights. A recording's toes hover, so a point may bear weight at a cost that grows
# with its height. The least cost spreads the weight over the points that are down.
_HOVERING, _LEAST_COST = 0.12, 0.028
# The normals of floors that slant every way, but not straight ahead, where two corners would tie.
_SLANTED = about_z(np.radians(np.arange(22.5, 360, 45))).apply((0.3, 0, 1))


class Loads(NamedTuple):
    shares: np.ndarray  # [frames, legs]. Each row sums to 1.
    torques: np.ndarray  # [frames, joints]


def loads(frames: Frames, period: float) -> Loads:
    """Inverse dynamics, with each link's mass at its centre."""
    body, links = frames.body, frames.links

    def smoothed(rows: np.ndarray) -> np.ndarray:
        return ndimage.gaussian_filter1d(rows, _SMOOTHING_SECONDS / period, 0)

    wrenches = {}  # What each link needs: a force, and its moment about the origin.
    for name, link in body.tree.links.items():
        centres = links[name][:, :3] @ (*link.masses[0].centre, 1)
        change = smoothed(np.gradient(np.gradient(centres, axis=0), axis=0)) / period**2
        force = link.masses[0].kilograms * (change + upward(GRAVITY))
        wrenches[name] = np.stack([force, np.cross(centres, force)])
    force, moment = np.sum([*wrenches.values()], 0)
    feet = np.stack([_outermost(frames.undersides(each.child)) for each in body.foot_joints], 1)
    shares = _shares(feet / body.height, force / body.weight, moment / body.weight / body.height)
    for leg, joint in enumerate(body.foot_joints):
        place, share = np.vecmat(shares[:, leg], feet[:, leg]), shares[:, leg].sum(1)
        wrenches[joint.child] -= share[:, None] * force, np.cross(place, force)
    torques = {}
    for name, joint in reversed([*body.tree.joints.items()]):
        (force, moment), pose = wrenches[joint.child], links[joint.child][:, :3]
        wrenches[joint.parent] += wrenches[joint.child]
        about_joint = moment - np.cross(pose[..., 3], force)
        torques[name] = np.vecdot(pose[..., :3] @ joint.axis, about_joint)
    by_motor = np.transpose([torques[name] for name in body.tree.joints]) @ body.following
    return Loads(smoothed(shares.sum(2)), smoothed(by_motor))


def _outermost(points: np.ndarray) -> np.ndarray:
    """In each frame, the points of a foot that would touch each of the slanted floors first."""
    return np.take_along_axis(points, (points @ _SLANTED.T).argmin(1)[..., None], 1)


def _shares(feet: np.ndarray, force: np.ndarray, moment: np.ndarray) -> np.ndarray:
    """The shares of the force at the feet's points that best give the moment too."""
    points = feet.reshape(len(feet), -1, 3)
    heights = points[..., 2] - points[..., 2].min(1, keepdims=True)
    costs = _LEAST_COST + np.square(heights / _HOVERING)
    misses = (np.cross(points, force[:, None]) - moment[:, None])[..., :2]
    wanted, rows = np.eye(3 + points.shape[1])[0], []
    for miss, cost in zip(misses, costs, strict=True):
        shares, _ = optimize.nnls(np.vstack([np.ones(len(cost)), miss.T, np.diag(cost)]), wanted)
        rows.append(shares / shares.sum())
    return np.reshape(rows, feet.shape[:3])
