"""A robot's motion with a row for each control period, and where its feet and shapes then are."""

import functools
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from envs.legged.description.outlines import skeleton
from envs.legged.robot.body import Body


class Frames:
    """`positions` are those of the trunk's centre of mass, and `turns` those of its axes."""

    def __init__(
        self, body: Body, positions: np.ndarray, turns: Rotation, angles: np.ndarray
    ) -> None:
        self.body, self.positions, self.turns, self.angles = body, positions, turns, angles

    @classmethod
    def unplaced(cls, body: Body, turns: Rotation, angles: np.ndarray) -> Self:
        return cls(body, np.zeros((len(angles), 3)), turns, angles)

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        positions = np.vstack([part.positions for part in parts])
        turns = Rotation.concatenate([part.turns for part in parts])
        return cls(parts[0].body, positions, turns, np.vstack([part.angles for part in parts]))

    def __len__(self) -> int:
        return len(self.angles)

    def __getitem__(self, rows: slice | list[int]) -> "Frames":
        return Frames(self.body, self.positions[rows], self.turns[rows], self.angles[rows])

    def moved(self, shifts: np.ndarray, yaws: np.ndarray | float = 0.0) -> "Frames":
        """Turned about the upright through the origin, and then shifted."""
        turn = about_z(yaws)
        positions = turn.apply(self.positions) + shifts
        return Frames(self.body, positions, turn * self.turns, self.angles)

    @functools.cached_property
    def links(self) -> dict[str, np.ndarray]:
        """Each link's poses in the world, [frames, 4, 4]."""
        body, passive = self.body, np.array([*map(self.body.passive_at, self.angles)])
        columns = np.hstack([self.angles, passive]).T
        angles = dict(zip(body.joint_names + body.passive_names, columns, strict=True))
        origins = self.positions - self.turns.apply(body.trunk.centre)
        poses = {body.tree.root: _poses(self.turns, origins)}
        for name, joint in body.tree.joints.items():
            turns = Rotation.from_rotvec(np.outer(angles[name], joint.axis))
            poses[joint.child] = poses[joint.parent] @ joint.origin @ _poses(turns, 0.0)
        return poses

    @property
    def feet(self) -> np.ndarray:
        """[frames, legs, 3]"""
        pairs = zip(self.body.foot_joints, self.body.tips, strict=True)
        return np.stack([self.links[j.child][:, :3] @ (*tip, 1) for j, tip in pairs], axis=1)

    @property
    def foot_heights(self) -> np.ndarray:
        return self.feet[:, :, 2] - self.body.foot_radii

    @property
    def centres(self) -> np.ndarray:
        """The whole robot's centres of mass."""
        masses = {name: link.masses[0] for name, link in self.body.tree.links.items()}
        moments = (m.kilograms * self.links[n][:, :3] @ (*m.centre, 1) for n, m in masses.items())
        return np.sum([*moments], 0) / self.body.whole.kilograms

    @property
    def clearances(self) -> np.ndarray:
        """The height of the robot's lowest point."""
        shaped = [name for name, link in self.body.tree.links.items() if link.collisions]
        return np.min([self.undersides(name)[..., 2].min(1) for name in shaped], 0)

    def undersides(self, link: str) -> np.ndarray:
        """The points with which a link could touch the floor, [frames, points, 3]."""
        poses, shapes = self.links[link][:, :3], self.body.tree.links[link].collisions
        return np.hstack(
            [
                points @ poses[..., :3].mT + poses[:, None, :, 3] - upward(radius)
                for points, radius in map(skeleton, shapes)
            ]
        )


def about_z(yaws: np.ndarray | float) -> Rotation:
    return Rotation.from_rotvec(np.multiply.outer(yaws, (0, 0, 1)))


def yaw_of(matrices: np.ndarray) -> np.ndarray:
    """The part of a turn that is about the upright. It stays smooth as a robot rears up."""
    sine, cosine = matrices[..., 1, 0] - matrices[..., 0, 1], matrices[..., 0, 0]
    return np.arctan2(sine, cosine + matrices[..., 1, 1])


def upward(heights: np.ndarray | float) -> np.ndarray:
    return np.multiply.outer(heights, (0, 0, 1))


def _poses(turns: Rotation, positions: np.ndarray | float) -> np.ndarray:
    poses = np.tile(np.eye(4), (len(turns), 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = turns.as_matrix(), positions
    return poses
