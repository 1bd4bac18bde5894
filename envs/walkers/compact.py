"""Rewrites a planar robot with fewer links, which takes a third off the cost of its physics.

PyBullet's MJCF loader gives each joint a link without mass, and fixes the real link to that one.
The URDF made here has one link for both. It is the same robot, to rounding.

Points are complex numbers z + ix, which a turn by an angle about y multiplies by exp(i angle).
"""

import cmath
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from envs.bullet import pybullet
from envs.walkers.collisions import BASE

URDF_MARGIN = 0.001  # What PyBullet adds around the bounding box of a link from a URDF.
MAX_SLANT = math.pi / 4
BISECTIONS = 40


class Capsule(NamedTuple):
    centre: complex  # From its link's centre of mass.
    angle: float
    radius: float
    length: float


class Link(NamedTuple):
    """A joint and what it carries, with the robot at rest and all joints at zero."""

    parent: int
    pivot: complex
    centre: complex  # Of its mass.
    turns: float  # 1 or -1 for a hinge about ±y, and 0 for a slider.
    stock_parts: int  # How many links it stands for: the one at its pivot, and one at its centre.


def compact(client: int, body: int, file: Path) -> tuple[str, list[Link]]:
    """Returns the URDF and its links, for a `body` that has just been loaded from the MJCF file."""
    indices = range(pybullet.getNumJoints(body, client))
    infos = [pybullet.getJointInfo(body, index, client) for index in indices]
    points = [_point(state[0]) for state in pybullet.getLinkStates(body, indices, 0, 1, client)]
    colours = {shape[1]: shape[7] for shape in pybullet.getVisualShapeData(body, 0, client)}
    elements = {each.get("name"): each for each in ElementTree.parse(file).iter("body")}

    urdf = [f'<link name="base">{_inertial(0j, 0.0, 0.0, (0.0, 0.0, 0.0))}</link>']
    links: list[Link] = []
    names, merged_into = {BASE: "base"}, {BASE: BASE}
    for joint, joint_name, kind, *_ in infos:
        if kind == pybullet.JOINT_FIXED:
            continue
        info, pivot = infos[joint], points[joint]
        part = joint + (infos[joint + 1][2] == pybullet.JOINT_FIXED)
        parent, own = merged_into[info[16]], len(links)
        merged_into[joint] = merged_into[part] = own
        name = names[own] = infos[part][12].decode()
        is_hinge = kind == pybullet.JOINT_REVOLUTE
        links.append(Link(parent, pivot, points[part], info[13][1] * is_hinge, 1 + part - joint))

        mass, friction, inertia, offset = pybullet.getDynamicsInfo(body, part, client)[:4]
        centre, slant, shapes = points[part] - pivot, 0.0, ""
        if part != joint:
            capsules = [_capsule(each, _point(offset)) for each in elements[name].findall("geom")]
            low, high = np.subtract(pybullet.getAABB(body, part, client), _vector(points[part]))
            slant = _slant_for_reach(capsules, _reach(low, high))
            shapes = "".join(_shapes(each, centre, slant, colours[part]) for each in capsules)
            shapes += f'<contact><lateral_friction value="{friction}"/></contact>'
            slant += capsules[0].angle
        urdf += f"""
            <link name="{name}">{_inertial(centre, slant, mass, inertia)}{shapes}</link>
            <joint name="{joint_name.decode()}" type="{"revolute" if is_hinge else "prismatic"}">
              <parent link="{names[parent]}"/><child link="{name}"/>
              {_origin(pivot - (links[parent].pivot if parent != BASE else 0))}
              <axis xyz="{_text(info[13])}"/><dynamics damping="{info[6]}"/>
              <limit lower="{info[8]}" upper="{info[9]}" effort="0" velocity="0"/>
            </joint>""".splitlines()
    return f'<robot name="{file.stem}">{"".join(urdf)}</robot>', links


def _slant_for_reach(capsules: Sequence[Capsule], wanted: float) -> float:
    """Returns how far to turn a link's frames so that its bounding box keeps its stock size.

    Bullet keeps contacts up to a distance that it derives from that box, which is drawn in the
    frame of inertia and which the MJCF loader pads. A URDF cannot pad it, but can enlarge it by
    turning that frame about y and the capsules about their own axes. In a plane, neither turn
    changes anything else.
    """
    low, high = 0.0, MAX_SLANT
    for _ in range(BISECTIONS):
        slant = (low + high) / 2
        corners = []
        frame = capsules[0].angle + slant
        for centre, angle, radius, length in capsules:
            middle = centre * cmath.rect(1, -frame)
            y, half = radius * (math.cos(slant) + math.sin(slant)), radius + length / 2
            cos, sin = abs(math.cos(angle - frame)), abs(math.sin(angle - frame))
            x, z = y * cos + half * sin, y * sin + half * cos
            corners += [(middle.imag + s * x, s * y, middle.real + s * z) for s in (-1, 1)]
        axes = list(zip(*corners, strict=True))
        box = [min(axis) - URDF_MARGIN for axis in axes], [max(axis) + URDF_MARGIN for axis in axes]
        low, high = (slant, high) if _reach(*box) < wanted else (low, slant)
    return slant


def _reach(low: Sequence[float], high: Sequence[float]) -> float:
    """How far from the origin the ball around a box extends."""
    return (math.dist(low, high) + math.dist(low, [-each for each in high])) / 2


def _capsule(geom: ElementTree.Element, centre_of_mass: complex) -> Capsule:
    def numbers(name: str) -> list[float]:  # The MJCF loader reads them in single precision.
        return np.array(geom.attrib[name].split(), np.float32).tolist()

    size = numbers("size")
    if "fromto" not in geom.attrib:
        centre = _point(numbers("pos")) - centre_of_mass
        return Capsule(centre, numbers("axisangle")[3], size[0], 2 * size[1])
    start, end = _point(numbers("fromto")[:3]), _point(numbers("fromto")[3:])
    length, angle = cmath.polar(end - start)
    return Capsule((start + end) / 2 - centre_of_mass, angle, size[0], length)


def _shapes(capsule: Capsule, link_centre: complex, spin: float, colour: Sequence[float]) -> str:
    # The Euler angles of a spin about z that is followed by the capsule's turn about y.
    cos, sin = math.cos(capsule.angle), math.sin(capsule.angle)
    x, y = cos * math.cos(spin), math.sin(spin)
    angles = (
        math.atan2(sin * y, cos),
        math.atan2(sin * math.cos(spin), math.hypot(x, y)),
        math.atan2(y, x),
    )
    shape = (
        f"{_origin(link_centre + capsule.centre, angles)}"
        f'<geometry><capsule radius="{capsule.radius}" length="{capsule.length}"/></geometry>'
    )
    material = f'<material name="{_text(colour)}"><color rgba="{_text(colour)}"/></material>'
    return f"<collision>{shape}</collision><visual>{shape}{material}</visual>"


def _inertial(centre: complex, angle: float, mass: float, inertia: Sequence[float]) -> str:
    x, y, z = inertia
    return (
        f'<inertial>{_origin(centre, (0.0, angle, 0.0))}<mass value="{mass}"/>'
        f'<inertia ixx="{x}" iyy="{y}" izz="{z}" ixy="0" ixz="0" iyz="0"/></inertial>'
    )


def _origin(point: complex, angles: Sequence[float] = (0.0, 0.0, 0.0)) -> str:
    return f'<origin xyz="{_text(_vector(point))}" rpy="{_text(angles)}"/>'


def _point(vector: Sequence[float]) -> complex:
    return complex(vector[2], vector[0])


def _vector(point: complex) -> tuple[float, float, float]:
    return point.imag, 0.0, point.real


def _text(numbers: Sequence[float]) -> str:
    return " ".join(map(str, numbers))
