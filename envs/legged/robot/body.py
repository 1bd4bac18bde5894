"""A robot in its standing pose: where its feet are, how they move, and how it mirrors.

Everything is in the trunk's frame: x points forward, y to the left and z up. Legs are in the
order of their names, and each leg's joints from the hip to the foot. Extra joints come last.
"""

import dataclasses
import itertools
import math
import re
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from envs.errors import EnvError
from envs.legged.description import loops, repairs
from envs.legged.description.outlines import lowest, sole, tip
from envs.legged.description.tree import Mass, carry, cross_matrix
from envs.legged.description.urdf import locate, read_urdf
from envs.legged.robot import assembly
from envs.legged.robot.arguments import RobotArguments

GRAVITY = 9.81
REFERENCE_LEG_LENGTH = 0.4  # The A1's, for which the rewards' weights were chosen.
LEFT_TO_RIGHT = np.array([1.0, -1.0, 1.0])
_OTHER_SIDE = {"left": "right", "right": "left"}


@dataclasses.dataclass(frozen=True, slots=True)
class Scale:
    """What counts as one unit for this robot, so that the same weights suit robots of any size.

    Animals of different sizes move alike at speeds that grow with the root of their legs' length.
    """

    length: float  # m
    speed: float  # m/s
    rate: float  # rad/s
    torque: float  # N·m

    @classmethod
    def of(cls, leg_length: float, weight: float) -> Self:
        root = math.sqrt(leg_length / REFERENCE_LEG_LENGTH)
        return cls(leg_length, root, 1 / root, weight * leg_length)


def trunk_axes(forward: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The matrix that takes vectors from the file's axes to the trunk's."""
    left = np.cross(up, forward)
    rows = np.array([np.cross(left, up), left, up], float)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


class Body:
    """Any number of legs. Those whose names differ only in left and right mirror each other."""

    def __init__(self, robot: RobotArguments) -> None:
        described = read_urdf(locate(robot.urdf), robot.scale)
        self.legs = tuple(sorted(robot.joints))
        assembly.check_joints(described, robot)
        extras = {n: robot.held.get(n, described.joints[n].at_rest) for n in robot.extra_joints}
        self.joint_names = [name for leg in self.legs for name in robot.joints[leg]] + [*extras]
        self.pose = np.hstack([*(robot.pose[leg] for leg in self.legs), [*extras.values()]])
        self.leg_joint_count = len(self.pose) - len(extras)
        repairs.check_size(described)
        turn = trunk_axes(np.array(robot.forward), np.array(robot.up))
        described = dataclasses.replace(described, loops=assembly.named_loops(described, robot))
        tree = described.welded([*self.joint_names, *robot.passive], robot.held, turn)
        members = assembly.joints_by_leg(tree, robot)
        self.joints = [tree.joints[name] for name in self.joint_names]
        self.limits = np.transpose([(joint.lower, joint.upper) for joint in self.joints])
        self.passive_names = list(robot.passive)
        paths = (tree.path(tree.joints[name].child) for name in itertools.chain(*members, extras))
        names = list(dict.fromkeys(joint.name for path in paths for joint in path))
        tree = dataclasses.replace(tree, joints={name: tree.joints[name] for name in names})
        # Where the driven and the passive joints are among all of the tree's.
        self.driven = [names.index(name) for name in self.joint_names]
        self.passive = [names.index(name) for name in self.passive_names]
        tree, shape_notes = repairs.with_feet(tree)
        self.tree, mass_notes = repairs.with_sound_masses(tree, robot.mass)
        self.repairs = shape_notes + mass_notes

        self.joints_per_leg = self.leg_joint_count // len(self.legs)
        self._standing = dict(zip(self.joint_names, self.pose, strict=True)) | robot.passive
        self._standing = loops.closed(self.tree, self._standing, self.passive_names)
        self._standing_poses = poses = self.tree.poses(self._standing)
        self.following = np.eye(len(names))[:, self.driven]  # All joints' turns per driven one's.
        if self.tree.loops:
            self.following[self.passive] = assembly.following(
                self.tree, poses, self.joint_names, robot
            )
        every = list(self.tree.joints.values())
        frames = np.array([poses[joint.child] for joint in every])
        self._all_origins = frames[:, :3, 3]
        self._all_axes = np.einsum("jab,jb->ja", frames[:, :3, :3], [j.axis for j in every])
        self._origins, self._axes = self._all_origins[self.driven], self._all_axes[self.driven]
        self._paths = [[names.index(j.name) for j in self.tree.path(each.child)] for each in every]
        # For each leg, the joints whose links may bear it. The first of them has the foot.
        self.bearing = [
            [names.index(name) for name in assembly.bearing(self.tree, poses, leg, robot)]
            for leg in members
        ]
        self.foot_joints = [every[joints[0]] for joints in self.bearing]
        shanks = [self.tree.links[joint.child] for joint in self.foot_joints]
        if bare := [link.name for link in shanks if not link.collisions]:
            raise EnvError(f"The link {bare[0]!r} ends a leg, and has no shape to stand on.")
        self.has_soles = len(self.legs) == 2  # Otherwise each foot counts as a point.
        self.sole_length = 0.0
        self.tips = np.array([tip(link) for link in shanks])  # Each in its own link's frame.
        if self.has_soles:
            points, sides = zip(*(sole(link, poses[link.name]) for link in shanks), strict=True)
            self.tips, self.sole_length = np.array(points), float(np.max(sides))
        self.feet = np.array(list(map(carry, [poses[link.name] for link in shanks], self.tips)))
        soles = np.array([lowest(link, poses[link.name]) for link in shanks])
        self.foot_radii = self.feet[:, 2] - soles

        def placed(name: str) -> Mass:
            return self.tree.links[name].masses[0].moved(poses[name])

        self.trunk = placed(self.tree.root)
        self._limbs = [placed(joint.child) for joint in every]
        self.whole = Mass.total([self.trunk, *self._limbs])
        self.weight = GRAVITY * self.whole.kilograms
        self.height = float(self.trunk.centre[2] - soles.min())  # Of the trunk's centre of mass.
        beyond = (self._limbs[link] for link in self.driven[self.leg_joint_count :])
        self.upper_body = Mass.total([self.trunk, *beyond])  # All but the legs.

        self.leg_twins = {leg: _twin(leg, self.legs) for leg in self.legs}
        self._twin_legs = [self.legs.index(twin) for twin in self.leg_twins.values()]
        self._twin_joints = np.arange(len(self.joints))
        twins_by_leg = self.by_leg(self._twin_joints)[self._twin_legs]
        self._twin_joints[: self.leg_joint_count] = twins_by_leg.ravel()
        names = self.joint_names
        self.joint_twins = {names[own]: names[twin] for own, twin in enumerate(self._twin_joints)}
        self._twin_alignment = np.sum(
            self._axes * -LEFT_TO_RIGHT * self._axes[self._twin_joints], 1
        )
        # These turn the other way than their twins in a mirrored motion.
        self.negated_joints = {names[joint] for joint in np.flatnonzero(self._twin_alignment < 0)}
        # The joints that swing no leg forward: they roll or twist one, or belong to none.
        swings = self.padded(np.abs(self._axes[: self.leg_joint_count, 1])) >= 0.7
        self.sideways_joints: list[int] = np.flatnonzero(~swings).tolist()

    @property
    def can_step_sideways(self) -> bool:
        levers = [np.abs(self.jacobian(leg)[1]).max() for leg in range(len(self.legs))]
        return self.joints_per_leg > 2 and min(levers) > 0.1 * self.height

    @property
    def can_twist(self) -> bool:
        """Whether each leg has a joint that turns it about the upright."""
        return bool(self.by_leg(np.abs(self._axes[:, 2]) > 0.5).any(1).all())

    def nearness_to_foot(self) -> np.ndarray:
        """For each joint, from 0 at the height of its leg's highest joint to 1 at the foot's."""
        heights = self.by_leg(self._origins[:, 2]) - self.feet[:, 2:]
        return 1 - (heights / heights.max(1, keepdims=True)).ravel()

    def colliding_joints(self) -> list[list[int]]:
        """For each leg, the joints whose links collide with the other legs' such links.

        They are a biped's from the knees down. Higher ones' hulls often overlap as it stands.
        """
        if not self.has_soles:
            return []
        is_low = self.by_leg(self.nearness_to_foot() > 0.35)
        indices = self.by_leg(range(len(self.joints)))
        return [row[low].tolist() for row, low in zip(indices, is_low, strict=True)]

    def by_leg(self, values: ArrayLike) -> np.ndarray:
        """One value for each joint, as a row for each leg. Those of extra joints are left out."""
        return np.asarray(values)[: self.leg_joint_count].reshape(len(self.legs), -1)

    def padded(self, rows: np.ndarray) -> np.ndarray:
        """A row for each of the legs' joints, and then zeros for the extra joints."""
        return np.concatenate([rows, np.zeros((len(self.joints) - len(rows), *rows.shape[1:]))])

    def jacobian(self, leg: int) -> np.ndarray:
        """How the foot moves with each of its leg's joints, in metres per radian."""
        own = slice(leg * self.joints_per_leg, (leg + 1) * self.joints_per_leg)
        path = self._paths[self.bearing[leg][0]]
        levers = np.cross(self._all_axes[path], self.feet[leg] - self._all_origins[path])
        return (self.following[path, own].T @ levers).T

    def passive_at(self, angles: Sequence[float] | np.ndarray) -> list[float]:
        """The passive joints' angles that close the loops when the driven ones have these."""
        if not self.passive:
            return []
        guess = self.following @ (angles - self.pose)
        start = {name: self._standing[name] + guess[i] for i, name in enumerate(self.tree.joints)}
        found = loops.closed(self.tree, start, self.passive_names)
        return [found[name] for name in self.passive_names]

    def poses(
        self, angles: Sequence[float] | np.ndarray, passive: Sequence[float] = ()
    ) -> dict[str, np.ndarray]:
        """Every link's pose. Without `passive`, those joints close the loops."""
        positions = *angles, *(passive or self.passive_at(angles))
        return self.tree.poses(
            dict(zip(self.joint_names + self.passive_names, positions, strict=True))
        )

    def foot_at(self, leg: int, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A foot's pose at these angles of its leg, and the Jacobian of its place and its turn."""
        joints = self.joints[leg * self.joints_per_leg :]
        pose, origins, axes = self._standing_poses[joints[0].parent], [], []
        for joint, angle in zip(joints, angles, strict=False):
            pose = pose @ joint.pose_at(angle)
            origins.append(pose[:3, 3].copy())
            axes.append(pose[:3, :3] @ joint.axis)
        pose[:3, 3] = carry(pose, self.tips[leg])
        return pose, np.hstack([np.cross(axes, pose[:3, 3] - origins), axes]).T

    def standing_torques(self) -> np.ndarray:
        """What the joints must give for each foot to carry an equal share of the weight."""
        count = len(self.legs)
        borne = [-self.jacobian(leg)[2] * self.weight / count for leg in range(count)]
        torques = self.padded(np.concatenate(borne))
        for index, limb in enumerate(self._limbs):
            rises = self._motion(limb.centre, index)[2, 6:] @ self.following
            torques += GRAVITY * limb.kilograms * rises
        return torques

    def carried(self, joint: int) -> Mass:
        """The links beyond a joint."""
        pairs = zip(self._limbs, self._paths, strict=True)
        return Mass.total([limb for limb, path in pairs if self.driven[joint] in path])

    def leverage(self, joint: int) -> float:
        """The torque that the links beyond a joint would put on it if they were held out level."""
        mass = self.carried(joint)
        lever = np.linalg.norm(mass.centre - self._origins[joint])
        return float(GRAVITY * mass.kilograms * lever)

    def alignments(self, leg: int) -> np.ndarray:
        """How fast each of a leg's links turns about its own axis, per speed of each joint."""
        joints = self.by_leg(self.driven)[leg]
        axes = self._all_axes[joints]
        # In a leg with a loop, one motor need not carry the next.
        is_carried = [np.isin(joints, self._paths[link]) for link in joints]
        return np.where(is_carried, axes @ axes.T, 0.0)

    def mobility(self, rotors: np.ndarray) -> np.ndarray:
        """The joints' accelerations per torque in the air, with rotors fixed to their links.

        The loops count as open, since a simulator closes them only after the torques have acted.
        """
        size = 6 + len(self._limbs)
        mass_matrix = np.zeros((size, size))
        for index, mass in enumerate([self.trunk, *self._limbs], -1):
            linear, angular = np.split(self._motion(mass.centre, index), 2)
            mass_matrix += mass.kilograms * linear.T @ linear + angular.T @ mass.inertia @ angular
            if index in self.driven:
                spin = self._all_axes[index] @ angular
                mass_matrix += rotors[self.driven.index(index)] * np.outer(spin, spin)
        return np.linalg.inv(mass_matrix)[6:, 6:][np.ix_(self.driven, self.driven)]

    def asymmetry(self) -> str | None:
        """Why the robot's left is not the mirror image of its right, if it is not."""
        tolerance = 0.06 * self.height
        middle = np.array([0, self.feet[:, 1].mean(), 0])
        extras = range(self.leg_joint_count, len(self.joints))  # Each must be its own twin.
        if any(abs(self.carried(each).centre[1] - middle[1]) > tolerance for each in extras):
            return "one of its extra joints lies to one side"
        feet = self.feet - middle
        if np.abs(feet[self._twin_legs] * LEFT_TO_RIGHT - feet).max() > tolerance:
            return "its left and right feet do not stand alike"
        # A joint's origin may lie anywhere along its axis.
        origins = self._origins - middle
        gaps = np.cross(origins[self._twin_joints] * LEFT_TO_RIGHT - origins, self._axes)
        if np.abs(gaps).max() > tolerance or np.abs(self._twin_alignment).min() < math.cos(0.1):
            return "its left and right joints are not placed alike"
        if abs(self.whole.centre[1] - middle[1]) > tolerance:
            return "its centre of mass lies to one side"
        return None

    def _motion(self, point: np.ndarray, link: int) -> np.ndarray:
        """A point's velocity and spin per speed of the trunk and the joints. The trunk is -1."""
        matrix = np.eye(6, 6 + len(self._limbs))
        matrix[:3, 3:6] = -cross_matrix(point)
        for joint in self._paths[link] if link >= 0 else ():
            axis = self._all_axes[joint]
            matrix[:, 6 + joint] = *cross_matrix(axis) @ (point - self._all_origins[joint]), *axis
        return matrix


def _twin(leg: str, legs: tuple[str, ...]) -> str:
    other = re.sub("left|right", lambda side: _OTHER_SIDE[side[0]], leg)
    return other if other in legs else leg
