"""What there is to see in a task, as triangles and poses. A pose is a 4-by-4 matrix."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol
from xml.etree import ElementTree

import numpy as np
import trimesh
from absl import logging
from scipy.spatial.transform import Rotation

from envs.bullet import BulletEnv, pybullet
from envs.errors import EnvError
from envs.legged import MimicEnv
from envs.legged.description.meshes import read_mesh
from envs.legged.description.tree import Shape, TreeLink
from envs.legged.physics.ghost import COLOUR as GHOST_COLOUR
from envs.legged.physics.terrain import Hills
from envs.legged.tasks.view import LeggedEnv
from envs.walkers import capsules
from envs.walkers.running import RunningEnv
from envs.walkers.world import DATA

_GREY = (0.62, 0.64, 0.68)
_TILE_COLOURS = (0.62, 0.68, 0.76), (0.82, 0.85, 0.89)
_GROUND_COLOUR = (0.6, 0.66, 0.56)
_TILES = 20  # From the middle of a flat floor to its edge.
_FLOOR_WIDTH = 10.0  # Metres. A wider body is the floor.


class Part(NamedTuple):
    mesh: trimesh.Trimesh
    colour: Sequence[float]  # Red, green and blue from 0 to 1, and perhaps the opacity.


class Ground(NamedTuple):
    parts: list[Part]
    period: float  # Moved by so many metres along x or y, it looks the same.


class Scene(Protocol):
    """Made after the first reset."""

    links: list[list[Part]]

    def poses(self) -> Sequence[np.ndarray]:
        """Where each of `links` is now."""

    def ground(self) -> Ground:
        """This episode's ground around the origin."""


def scene_of(task: BulletEnv) -> Scene:
    if isinstance(task, MimicEnv):
        return MimicScene(task)
    if isinstance(task, LeggedEnv):
        return LeggedScene(task)
    is_mjcf = isinstance(task, RunningEnv) and task.model.self_collision  # The others are URDFs.
    return MjcfScene(task) if is_mjcf else BulletScene(task)


class LeggedScene(Scene):
    """Drawn from the robot's description, and so the same in any simulator."""

    def __init__(self, task: LeggedEnv) -> None:
        self._task = task
        self.links = [_looks(link) for link in task.body.tree.links.values()]

    def poses(self) -> Sequence[np.ndarray]:
        body, (state, _) = self._task.body, self._task.situation()
        trunk = _pose((0, 0, 0), Rotation.from_euler("xyz", state.roll_pitch_yaw).as_quat())
        trunk[:3, 3] = state.position - trunk[:3, :3] @ body.trunk.centre
        in_trunk = body.poses(state.angles, state.passive.tolist())
        return [trunk @ in_trunk[name] for name in body.tree.links]

    def ground(self) -> Ground:
        _, surface = self._task.situation()
        if surface.kind == "flat":
            return _tiles(1.25 * self._task.arguments.leg_length)
        if isinstance(surface, Hills):
            parts = [Part(_grid(surface.patch(), surface.cell), _GROUND_COLOUR)]
            return Ground(parts, surface.period)
        boxes = [
            trimesh.creation.box(np.multiply(2, halves), _pose(centre))
            for halves, centre in surface.boxes()
        ]
        shades = np.outer(surface.shades(), _GROUND_COLOUR)
        return Ground(list(map(Part, boxes, shades.tolist())), surface.period)


class MimicScene(LeggedScene):
    """The clip is a ghost beside the robot."""

    def __init__(self, task: MimicEnv) -> None:
        super().__init__(task)
        self._ghost_poses = task.ghost_poses
        self.links += [[Part(mesh, GHOST_COLOUR) for mesh, _ in parts] for parts in self.links]

    def poses(self) -> Sequence[np.ndarray]:
        ghost = self._ghost_poses()
        return [*super().poses(), *(ghost[name] for name in self._task.body.tree.links)]


class BulletScene(Scene):
    """Read from the task's physics server, which must hold the same bodies in every episode."""

    def __init__(self, task: BulletEnv) -> None:
        self._client = client = task.client
        self._ground = Ground([], 1.0)
        parts: dict[tuple[int, int], list[Part]] = {}
        for index in range(pybullet.getNumBodies(client)):
            body = pybullet.getBodyUniqueId(index, client)
            low, high = pybullet.getAABB(body, -1, client)
            if high[0] - low[0] > _FLOOR_WIDTH:
                self._ground = _tiles(task.camera.distance / 3)
                continue
            for _, link, kind, size, file, *frame, colour in pybullet.getVisualShapeData(
                body, 0, client
            ):
                mesh = _bullet_mesh(kind, size, file).apply_transform(_pose(*frame))
                parts.setdefault((body, link), []).append(Part(mesh, colour))
        self._places, self.links = list(parts), list(parts.values())

    def poses(self) -> Sequence[np.ndarray]:
        return [_pose(*self._frame(body, link)) for body, link in self._places]

    def ground(self) -> Ground:
        return self._ground

    def _frame(self, body: int, link: int) -> tuple[Sequence[float], Sequence[float]]:
        client = self._client
        if link >= 0:
            return pybullet.getLinkState(body, link, 0, 1, client)[4:6]
        # Of a base, PyBullet gives only the frame of inertia.
        back = pybullet.invertTransform(*pybullet.getDynamicsInfo(body, link, client)[3:5])
        return pybullet.multiplyTransforms(
            *pybullet.getBasePositionAndOrientation(body, client), *back
        )


class MjcfScene(BulletScene):
    """PyBullet does not tell where an MJCF file's capsules lie, so they come from the file."""

    def __init__(self, task: BulletEnv) -> None:
        super().__init__(task)
        assert isinstance(task, RunningEnv)
        bodies = ElementTree.parse(DATA / "mjcf" / task.model.file).iter("body")
        geoms = {each.get("name"): each.findall("geom") for each in bodies}
        for (body, link), parts in zip(self._places, self.links, strict=True):
            if link < 0:
                name = pybullet.getBodyInfo(body, task.client)[0]
            else:
                name = pybullet.getJointInfo(body, link, task.client)[12]
            for number, geom in enumerate(geoms[name.decode()]):
                if "fromto" in geom.attrib:
                    centre, rotation, _, _ = capsules.read(geom, (0, 0, 0))
                    turn = Rotation.from_matrix(rotation).as_quat()
                    parts[number].mesh.apply_transform(_pose(centre.tolist(), turn))


def _looks(link: TreeLink) -> list[Part]:
    try:
        parts = list(_parts(link.visuals))
    except EnvError as error:
        logging.warning("%s The link %r is drawn by its collision shapes.", error, link.name)
        parts = []
    return parts or list(_parts(link.collisions))


def _parts(shapes: Sequence[Shape]) -> Iterator[Part]:
    for shape in shapes:
        mesh = _mesh(shape.kind, shape.size, shape.file)
        yield Part(mesh.apply_transform(shape.pose), shape.colour or _GREY)


def _bullet_mesh(kind: int, size: Sequence[float], file: bytes) -> trimesh.Trimesh:
    if kind == pybullet.GEOM_MESH:
        return _mesh("mesh", size, Path(file.decode()))
    if kind == pybullet.GEOM_BOX:
        return _mesh("box", size)
    if kind == pybullet.GEOM_SPHERE:
        return _mesh("sphere", size)
    length, radius, _ = size
    return _mesh("capsule" if kind == pybullet.GEOM_CAPSULE else "cylinder", (radius, length))


def _mesh(kind: str, size: Sequence[float], file: Path | None = None) -> trimesh.Trimesh:
    """`size` is as in a `Shape`."""
    if file:
        return read_mesh(file).apply_scale(size)
    if kind == "box":
        return trimesh.creation.box(size)
    if kind == "sphere":
        return trimesh.creation.icosphere(2, size[0])
    radius, length = size
    if kind == "capsule":
        return trimesh.creation.capsule(length, radius, (12, 12))
    return trimesh.creation.cylinder(radius, length)


def _tiles(side: float) -> Ground:
    """A chessboard, against which the motion shows."""
    floor = _grid(np.zeros((2 * _TILES + 1,) * 2), side)
    shades = np.floor(floor.triangles_center[:, :2] / side).sum(axis=1) % 2
    return Ground(
        [
            Part(trimesh.Trimesh(floor.vertices, floor.faces[shades == shade]), colour)
            for shade, colour in enumerate(_TILE_COLOURS)
        ],
        2 * side,
    )


def _grid(heights: np.ndarray, cell: float) -> trimesh.Trimesh:
    """A square around the origin, whose cells are cut along the diagonal that `Hills` has."""
    count = len(heights)
    x, y = cell * (np.indices(heights.shape) - (count - 1) / 2)
    corners = np.arange(count**2).reshape(count, count)[:-1, :-1].reshape(-1, 1)
    faces = corners + np.array([0, count, 1, 1, count, count + 1])
    return trimesh.Trimesh(np.dstack([x, y, heights]).reshape(-1, 3), faces.reshape(-1, 3))


def _pose(position: Sequence[float], turn: Sequence[float] = (0, 0, 0, 1)) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3] = np.reshape(pybullet.getMatrixFromQuaternion(turn), (3, 3))
    pose[:3, 3] = position
    return pose
