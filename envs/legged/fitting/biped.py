"""Finds a biped's standing pose: level soles under its centre of mass, and hanging arms."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import numpy as np
from scipy.optimize import linprog
from scipy.spatial.transform import Rotation

from envs.errors import EnvError
from envs.legged.description.outlines import skeleton, sole, tip
from envs.legged.description.tree import Joint, Tree, carry
from envs.legged.fitting.stance import Chain
from envs.legged.robot.body import LEFT_TO_RIGHT

# How far below the hip the ankle stands, in leg lengths, in the order of preference.
_DEPTHS = (0.965, 0.85, 0.7)
_LEVEL_ENOUGH = np.radians(3)  # A mesh's few points tilt a level sole by as much.
# In leg lengths.
_SHORTEST_SOLE, _LEAST_GAP, _SHORTEST_ARM = 0.15, 0.15, 0.35
_UPPER_ARM, _FOREARM = (0.0, 0.22, -1.0), (0.6, 0.15, -1.0)  # The left arm's directions.
_UPPER_BODY = 1 / 3  # The least share of the mass. A heavy head has less.
_UP = np.array([0.0, 0.0, 1.0])


class SoledLeg(Chain):
    def __init__(self, tree: Tree, names: Sequence[str]) -> None:
        super().__init__([tree.joints[name] for name in names])
        bending = np.flatnonzero(np.abs(self.axes[:, 1]) > 0.7)
        if len(bending) < 3:
            raise EnvError(
                f"The leg of {names[0]!r} needs a hip, a knee and an ankle that swing it forward. "
                "If the axes are wrong, give --up and --forward."
            )
        side_view = self.points[bending][:, ::2]
        spans = np.linalg.norm(side_view[:, None] - side_view[[0, -1]], axis=2)
        knee = int(spans.min(1).argmax())
        self._bending = bending[[0, knee, -1]]
        self.length = float(spans[knee].sum())

        foot, frame = tree.links[self.joints[-1].child], self.frames(self.rest)[-1]
        if not foot.collisions:
            raise EnvError(f"The link {foot.name!r} ends a leg, and has no shape to stand on.")
        skeletons = [skeleton(shape) for shape in foot.collisions]
        underside = np.vstack([carry(frame, points) - radius * _UP for points, radius in skeletons])
        frame[:3, :3] = self._level = _levelling(underside) @ frame[:3, :3]
        self.sole, (length, self._width) = sole(foot, frame)
        if length < _SHORTEST_SOLE * self.length:
            raise EnvError(
                f"The link {foot.name!r} ends a leg, and its sole is only {length:.2g} m long. "
                "A biped needs flat feet."
            )
        ankle = self.points[self._bending[-1]]
        self._ankle_height = float(ankle[2] - carry(frame, self.sole)[2])

    def knee(self, angles: np.ndarray) -> tuple[str, float]:
        """Its name, and the leg lengths by which it lies ahead of the hip and the ankle."""
        hip, knee, ankle = self.frames(angles)[self._bending, 0, 3]
        return self.names[self._bending[1]], float(knee - (hip + ankle) / 2) / self.length

    def reach(self, depth: float, ahead: float, middle: float) -> np.ndarray | None:
        """Angles that put the level sole at x = `ahead`. The legs lie about y = `middle`."""
        hip, _, ankle = self.points[self._bending]
        # A leg that rests with more of a bend keeps it.
        drop = min(depth * self.length, float(np.linalg.norm((hip - ankle)[::2])))
        aside = carry(self.frames(self.rest)[-1], self.sole)[1] - middle
        least = (self._width + _LEAST_GAP * self.length) / 2
        target = ahead, middle + np.sign(aside) * max(abs(aside), least), hip[2] - drop
        goal = np.subtract(target, self._ankle_height * _UP)

        def misses(angles: np.ndarray) -> np.ndarray:
            foot = self.frames(angles)[-1]
            x, y, z = (carry(foot, self.sole) - goal) / self.length
            tilt = Rotation.from_matrix(foot[:3, :3] @ self._level.T).as_rotvec()
            # Without a joint for both, the sole is level rather than further out.
            return np.array([x, z, *tilt, 0.05 * y, *(0.002 * (angles - self.rest))])

        turns = np.sign(self.axes[self._bending, 1])
        _, lead = self.knee(self.rest)
        # A straight knee bends forward, unless its and the hip's limits favour the other way.
        limits = np.clip([(joint.lower, joint.upper) for joint in self.joints], -np.pi, np.pi)
        room = turns * limits[self._bending].sum(1) @ (-1, 1, 0)
        way = np.sign(lead) if abs(lead) > 0.05 else -1 if room < -0.5 else 1
        start = self.rest.copy()
        start[self._bending] += way * turns * (-0.3, 0.6, -0.3)
        angles = self.solve(misses, start)
        return angles if np.abs(misses(angles)[:4]).max() < 0.02 else None


def _levelling(points: np.ndarray) -> np.ndarray:
    """The turn that levels the plane on which these points would rest under their middle."""
    x, y, z = (points - (points.min(0) + points.max(0)) / 2).T / np.ptp(points, axis=0).max()
    # The highest plane below them. Each slope is the difference of two unknowns that have a small
    # cost, so that a sole as narrow as a line stays as it is.
    rows = np.column_stack([np.ones_like(x), x, -x, y, -y])
    found = linprog([-1, *[1e-3] * 4], rows, z, bounds=[(None, None), *[(0, 1)] * 4]).x
    normal = np.array([found[2] - found[1], found[4] - found[3], 1])
    if np.hypot(*normal[:2]) < _LEVEL_ENOUGH:
        return np.eye(3)
    return Rotation.align_vectors([_UP], [normal])[0].as_matrix()


def without_toes(tree: Tree, names: Sequence[str]) -> list[str]:
    """A last joint that lies ahead of the ankle and bends as it does is held still."""
    leg = Chain([tree.joints[name] for name in names])
    bending = np.flatnonzero(np.abs(leg.axes[:, 1]) > 0.7)
    if len(bending) > 3 and bending[-1] == len(names) - 1:
        ahead, _, up = leg.points[-1] - leg.points[bending[-2]]
        if ahead > -up / 2:
            return leg.names[:-1]
    return leg.names


def waist(tree: Tree, legs: Collection[str]) -> list[str]:
    """The free joints that carry no leg, and yet much of the robot's mass."""
    carried = dict.fromkeys(tree.joints, 0.0)
    total, bearing = 0.0, {each.name for leg in legs for each in tree.path(tree.joints[leg].child)}
    for name, link in tree.links.items():
        total += (kilograms := sum(mass.kilograms for mass in link.masses))
        for joint in tree.path(name):
            carried[joint.name] += kilograms
    free = [tree.joints[name] for name in tree.free_joints() if name not in bearing]
    turning = [joint.name for joint in free if joint.kind == "turning" and not joint.mimic]
    return [name for name in turning if carried[name] > _UPPER_BODY * total]


def balanced_poses(
    legs: Sequence[SoledLeg], centre_at: Callable[[list[np.ndarray]], float]
) -> Iterator[list[np.ndarray]]:
    """Each leg's angles, ever lower. `centre_at` gives the centre of mass's x in such a pose."""
    middle = float(np.mean([leg.points[0, 1] for leg in legs]))
    for depth in _DEPTHS:
        pose, ahead = [], float(legs[0].points[0, 0])
        for _ in range(4):  # Moving the legs moves the centre of mass a little.
            reached = [leg.reach(depth, ahead, middle) for leg in legs]
            pose = [angles for angles in reached if angles is not None]
            if len(pose) < len(legs):
                break
            ahead = centre_at(pose)
        else:
            yield pose


def hanging_arms(tree: Tree, legs: Sequence[SoledLeg]) -> Mapping[str, float]:
    """Angles for the shoulders and elbows. `tree` has all of the robot's moving joints."""
    middle, length = np.mean([leg.points[0, 1] for leg in legs]), legs[0].length
    taken = {name for leg in legs for name in leg.names}
    poses, angles = tree.poses({}), {}

    def farthest(joint: Joint) -> list[Joint]:
        return [joint, *max(map(farthest, tree.joints_on(joint.child)), key=len, default=[])]

    def visit(link: str) -> None:
        joints = [joint for joint in tree.joints_on(link) if joint.name not in taken]
        places = np.array([poses[joint.child][:3, 3] - (0, middle, 0) for joint in joints])
        for joint, place in zip(joints, places, strict=True):
            to_twin = np.linalg.norm(places * LEFT_TO_RIGHT - place, axis=1).min()
            if to_twin < 0.5 * abs(place[1]) and abs(place[1]) > 0.01 * length:
                side = np.sign(place[1])
                angles.update(_hanging(tree, farthest(joint), poses[link], side, length))
            else:  # A waist or a neck.
                visit(joint.child)

    visit(tree.root)
    return angles


def _hanging(
    tree: Tree, joints: list[Joint], base: np.ndarray, side: float, leg_length: float
) -> dict[str, float]:
    arm, hand = Chain(joints), tip(tree.links[joints[-1].child])

    def places(angles: np.ndarray) -> np.ndarray:
        frames = base @ arm.frames(np.concatenate([angles, arm.rest[len(angles) :]]))
        return np.vstack([frames[:, :3, 3], carry(frames[-1], hand)])

    points = places(arm.rest)
    bones = np.diff(points, axis=0)
    along = np.cumsum(np.linalg.norm(bones, axis=1))
    if len(joints) < 2 or along[-1] < _SHORTEST_ARM * leg_length:
        return {}
    # The elbow is the joint nearest to the middle that does not twist the arm about itself.
    twists = np.abs(np.sum(arm.axes[1:] @ base[:3, :3].T * _unit(points[1:-1] - points[0]), 1))
    elbow = 1 + int(np.argmin(np.abs(along[:-1] / along[-1] - 0.5) + (twists > 0.7)))
    upper = Chain(joints[: elbow + 1])
    if any(j.kind != "turning" or j.mimic or j.home is not None for j in upper.joints):
        return {}
    wanted = _unit(np.multiply([_UPPER_ARM, _FOREARM], (1, side, 1)))

    def misses(angles: np.ndarray) -> np.ndarray:
        limb = _unit(np.diff(places(angles)[[min(elbow - 1, 1), elbow, -1]], axis=0))
        return np.concatenate([((limb - wanted) * [[2], [1]]).ravel(), 0.2 * (angles - upper.rest)])

    return dict(zip(upper.names, upper.solve(misses, upper.rest).round(2).tolist(), strict=True))


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
