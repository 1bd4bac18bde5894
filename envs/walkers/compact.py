"""Loads a robot with fewer links, which takes about a third off the cost of its physics.

PyBullet's MJCF loader gives each joint a link without mass, and fixes the real link to that one.
The URDF written here has one link for both. On the floor it is the same robot, to rounding. Its
capsules would meet each other differently, so it does not suit a robot that collides with itself.
"""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from envs.bullet import pybullet
from envs.walkers import capsules
from envs.walkers.collisions import BASE

_JOINT_TYPES = {
    pybullet.JOINT_FIXED: "fixed",
    pybullet.JOINT_PRISMATIC: "prismatic",
    pybullet.JOINT_REVOLUTE: "revolute",
}


class Link(NamedTuple):
    """A joint and what it carries, in the world's frame with all joints at zero."""

    parent: int
    pivot: np.ndarray
    centre: np.ndarray  # Of its mass.
    axis: tuple[float, float, float]
    is_merged: bool  # Whether it stands for two stock links: one at its pivot, one at its centre.


_translations: dict[Path, tuple[str, list[Link]]] = {}


def replace(client: int, stock: int, file: Path, is_planar: bool) -> tuple[int, list[Link]]:
    """Replaces the body just loaded from the MJCF `file`. Returns the new body and its links."""
    if file not in _translations:
        _translations[file] = _Reader(client, stock, file, is_planar).translate()
    urdf, links = _translations[file]
    position = pybullet.getBasePositionAndOrientation(stock, client)[0]
    pybullet.removeBody(stock, client)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "robot.urdf").write_text(urdf)
        body = pybullet.loadURDF(
            str(Path(folder, "robot.urdf")),
            position,
            useFixedBase=is_planar,
            flags=pybullet.URDF_USE_INERTIA_FROM_FILE,
            physicsClientId=client,
        )
    return body, links


class _Reader:
    """Takes from the loaded body all that PyBullet tells, and the shapes from the file."""

    def __init__(self, client: int, body: int, file: Path, is_planar: bool) -> None:
        self._client, self._body, self._is_planar = client, body, is_planar
        indices = range(pybullet.getNumJoints(body, client))
        self._joints = [pybullet.getJointInfo(body, index, client) for index in indices]
        self._names = {BASE: pybullet.getBodyInfo(body, client)[0].decode()}
        self._names |= {info[0]: info[12].decode() for info in self._joints}
        self._centres = {BASE: np.array(pybullet.getBasePositionAndOrientation(body, client)[0])}
        for index, state in enumerate(pybullet.getLinkStates(body, indices, False, True, client)):
            self._centres[index] = np.array(state[0])
        self._colours = {each[1]: each[7] for each in pybullet.getVisualShapeData(body, 0, client)}
        bodies = ElementTree.parse(file).iter("body")
        self._geoms = {each.get("name"): each.findall("geom") for each in bodies}

    def translate(self) -> tuple[str, list[Link]]:
        urdf = self._link(BASE, self._centres[BASE])
        links: list[Link] = []
        # For each stock link: the index and the pivot of the link that stands for it.
        merged = {BASE: (BASE, self._centres[BASE])}
        for joint, name, kind, *_ in self._joints:
            if joint in merged:
                continue
            info, pivot = self._joints[joint], self._centres[joint]
            is_merged = kind != pybullet.JOINT_FIXED and self._is_fixed(joint + 1)
            part = joint + is_merged
            parent, parent_pivot = merged[info[16]]
            merged[joint] = merged[part] = len(links), pivot
            links.append(Link(parent, pivot, self._centres[part], info[13], is_merged))
            urdf += f"""{self._link(part, pivot)}
                <joint name="{name.decode()}" type="{_JOINT_TYPES[kind]}">
                  <parent link="{self._names[info[16]]}"/><child link="{self._names[part]}"/>
                  {_origin(pivot - parent_pivot, np.eye(3))}
                  <axis xyz="{_text(info[13])}"/><dynamics damping="{info[6]}"/>
                  <limit lower="{info[8]}" upper="{info[9]}" effort="0" velocity="0"/>
                </joint>"""
        return f'<robot name="walker">{urdf}</robot>', links

    def _is_fixed(self, joint: int) -> bool:
        return bool(self._joints[joint][2] == pybullet.JOINT_FIXED)

    def _link(self, part: int, pivot: np.ndarray) -> str:
        dynamics = pybullet.getDynamicsInfo(self._body, part, self._client)
        mass, friction, (x, y, z), offset = dynamics[:4]
        name, centre = self._names[part], self._centres[part] - pivot
        frame, shapes = (
            np.eye(3),
            [capsules.read(each, offset) for each in self._geoms.get(name, ())],
        )
        if shapes:
            box = np.subtract(pybullet.getAABB(self._body, part, self._client), self._centres[part])
            frame, shapes = capsules.fit_box(shapes, box, self._is_planar)
        return f"""
            <link name="{name}">
              <inertial>
                {_origin(centre, frame)}<mass value="{mass}"/>
                <inertia ixx="{x}" iyy="{y}" izz="{z}" ixy="0" ixz="0" iyz="0"/>
              </inertial>
              <contact><lateral_friction value="{friction}"/></contact>
              {"".join(_shape(each, centre, self._colours[part]) for each in shapes)}
            </link>"""


def _shape(capsule: capsules.Capsule, link_centre: np.ndarray, colour: Iterable[float]) -> str:
    kind = f'capsule length="{capsule.length}"' if capsule.length else "sphere"
    shape = _origin(link_centre + capsule.centre, capsule.rotation)
    shape += f'<geometry><{kind} radius="{capsule.radius}"/></geometry>'
    material = f'<material name="{_text(colour)}"><color rgba="{_text(colour)}"/></material>'
    return f"<collision>{shape}</collision><visual>{shape}{material}</visual>"


def _origin(position: np.ndarray, rotation: np.ndarray) -> str:
    # PyBullet's own conversion to Euler angles is coarse near a quarter turn.
    (xx, _, _), (yx, _, _), (zx, zy, zz) = rotation
    angles = np.arctan2([zy, -zx, yx], [zz, np.hypot(xx, yx), xx])
    return f'<origin xyz="{_text(position)}" rpy="{_text(angles)}"/>'


def _text(numbers: Iterable[float]) -> str:
    return " ".join(map(str, numbers))
