"""Reads a URDF's links and joints."""

import collections
import dataclasses
import functools
import math
from pathlib import Path

import numpy as np
import pybullet_data

from configs.errors import nearest
from envs.errors import EnvError
from envs.legged.description.meshes import MeshFinder
from envs.legged.description.tree import Joint, Loop, Mass, Shape, Tree, TreeLink, turning
from envs.legged.description.xml_file import Element, read_robot_element

MAX_LINKS, MAX_SHAPES = 500, 2000
BUNDLED = "pybullet_data/"
BUNDLED_FOLDER = Path(pybullet_data.getDataPath()).resolve()

_JOINT_KINDS = {"revolute": "turning", "continuous": "turning", "prismatic": "sliding"}
_JOINT_KINDS |= dict.fromkeys(("fixed", "floating", "planar"), "fixed")


def locate(reference: str) -> Path:
    """The file that a path names. Those that start with `pybullet_data/` come with PyBullet."""
    if reference.startswith(BUNDLED):
        return BUNDLED_FOLDER / reference.removeprefix(BUNDLED)
    return Path(reference).expanduser().resolve()


def reference_to(path: Path) -> str:
    """Undoes `locate`: how a config names the file, so that it is found from any folder."""
    if path.is_relative_to(BUNDLED_FOLDER):
        return BUNDLED + path.relative_to(BUNDLED_FOLDER).as_posix()
    return str(path)


def read_urdf(path: Path, scale: float = 1.0) -> Tree:
    """`scale` multiplies every length in the file. Masses and efforts stay as they are."""
    return _read(path, scale, path.stat().st_mtime_ns if path.is_file() else None)


def joint_order(path: Path) -> list[str]:
    """The joints' names in the order of the file, which a `Tree` does not keep."""
    return read_robot_element(path).xpath("joint/@name", smart_strings=False)


@functools.lru_cache(4)  # A worker makes many environments of one robot.
def _read(path: Path, scale: float, changed_at: int | None) -> Tree:
    robot = read_robot_element(path)
    if len(robot.findall("link")) > MAX_LINKS:
        raise EnvError(f"{path} has more than the limit of {MAX_LINKS} links.")
    if len(robot.findall("link/*/geometry")) > MAX_SHAPES:
        raise EnvError(f"{path} has more than the limit of {MAX_SHAPES:,} shapes.")
    reader, links, joints = _Reader(robot, path.parent, scale), [], []
    loops = []
    for element in robot:
        try:
            if element.tag == "link":
                links.append(reader.link(element))
            elif element.tag == "joint":
                joints.append(reader.joint(element))
            elif element.tag == "closed_loop":
                loops.append(reader.loop(element))
        except EnvError as error:
            raise EnvError(f"{path}, {element.tag} {element.get('name')!r}: {error}") from None
    try:
        return dataclasses.replace(
            _assemble(links, joints), notes=reader.notes(), loops=tuple(loops)
        )
    except EnvError as error:
        raise EnvError(f"{path}: {error}") from None


def _assemble(links: list[TreeLink], joints: list[Joint]) -> Tree:
    for names, problem in (
        ([link.name for link in links], "two links are named {!r}."),
        ([joint.name for joint in joints], "two joints are named {!r}."),
        ([joint.child for joint in joints], "the link {!r} is the child of two joints."),
    ):
        for name, count in collections.Counter(names).items():
            if count > 1:
                raise EnvError(problem.format(name))
    by_name = {link.name: link for link in links}
    if not by_name:
        raise EnvError("it has no links.")
    for joint in joints:
        for name in (joint.parent, joint.child):
            if name not in by_name:
                hint = nearest(name, by_name)
                raise EnvError(f"the joint {joint.name!r} names a missing link {name!r}.{hint}")
    roots = sorted(by_name.keys() - {joint.child for joint in joints})
    if len(roots) > 1:
        raise EnvError(f"no joints connect the links {roots[0]!r} and {roots[1]!r}.")
    reached, ordered = roots, {}
    for name in reached:
        for joint in joints:
            if joint.parent == name:
                ordered[joint.name] = joint
                reached.append(joint.child)
    if len(reached) < len(links):
        raise EnvError("its joints form a loop.")
    return Tree(reached[0], by_name, ordered)


class _Reader:
    def __init__(self, robot: Element, folder: Path, scale: float) -> None:
        self._scale = scale
        self._colours = {each.get("name"): each.find("color") for each in robot.findall("material")}
        self._meshes = MeshFinder(folder, robot.xpath("link/*/geometry/mesh/@filename"))
        self._undrawn: dict[str, EnvError] = {}
        self._has_ranges = bool(robot.xpath("joint[@type='revolute']/limit[@lower < @upper]"))

    def notes(self) -> tuple[str, ...]:
        notes = []
        if causes := list(self._undrawn.values()):
            names = ", ".join(self._undrawn)
            notes.append(
                f"These links have a visual that is left out: {names}. In the first, {causes[0]}"
            )
        if pairs := [f"{file} for {name}" for name, file in self._meshes.in_other_case.items()]:
            notes.append(f"These meshes' names differ only in case: {', '.join(pairs)}.")
        return tuple(notes)

    def link(self, element: Element) -> TreeLink:
        name, visuals = _text(element, "name"), []
        masses = [self._mass(each) for each in element.findall("inertial")]
        collisions = [self._shape(each) for each in element.findall("collision")]
        for each in element.findall("visual"):
            try:
                visuals.append(self._shape(each))
            except EnvError as error:
                self._undrawn[name] = error
        if name in self._undrawn:
            visuals = visuals or collisions
        weighty = tuple(mass for mass in masses if mass.kilograms)
        return TreeLink(name, weighty, tuple(collisions), tuple(visuals))

    def _mass(self, inertial: Element) -> Mass:
        (kilograms,) = _numbers(_child(inertial, "mass"), "value", 1)
        if kilograms < 0:
            raise EnvError("its mass is negative.")
        xx, xy, xz, yy, yz, zz = (
            _number(inertial.find("inertia"), f"i{axes}") * self._scale * self._scale
            for axes in ("xx", "xy", "xz", "yy", "yz", "zz")
        )
        inertia = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
        return Mass(kilograms, np.zeros(3), inertia).moved(self._origin(inertial))

    def _shape(self, element: Element) -> Shape:
        geometry = _child(element, "geometry")
        if not len(geometry):
            raise EnvError("a <geometry> is empty.")
        form, file = geometry[0], None
        if form.tag == "box":
            size = _numbers(form, "size", 3)
        elif form.tag == "sphere":
            size = _numbers(form, "radius", 1)
        elif form.tag in ("cylinder", "capsule"):
            size = _numbers(form, "radius", 1) + _numbers(form, "length", 1)
        elif form.tag == "mesh":
            size = (_numbers(form, "scale", 3, (1.0,), or_count=1) * 3)[:3]
            file = self._meshes.find(_text(form, "filename"))
        else:
            raise EnvError(f"<{form.tag}> is not a box, sphere, cylinder, capsule or mesh.")
        if file is None and min(size) < 0:
            raise EnvError(f"a <{form.tag}> has a negative size.")
        colour = element.find("material/color")
        if colour is None and (material := element.find("material")) is not None:
            colour = self._colours.get(material.get("name"))
        rgba = None if colour is None else (*_numbers(colour, "rgba", 4, or_count=3), 1.0)[:4]
        size = tuple(self._scale * each for each in size)
        return Shape(form.tag, size, self._origin(element), file, rgba)

    def joint(self, element: Element) -> Joint:
        kind, limit, mimic = _text(element, "type"), element.find("limit"), None
        if kind not in _JOINT_KINDS:
            raise EnvError(f"there is no joint type {kind!r}.{nearest(kind, _JOINT_KINDS)}")
        unit = self._scale if kind == "prismatic" else 1.0
        axis = np.array([1.0, 0.0, 0.0])
        if _JOINT_KINDS[kind] != "fixed":
            axis = np.array(_numbers(element.find("axis"), "xyz", 3, tuple(axis)))
            if not axis.any():
                raise EnvError("its axis is zero.")
            if (tag := element.find("mimic")) is not None and tag.get("joint"):
                (multiplier,) = _numbers(tag, "multiplier", 1, (1.0,))
                mimic = tag.get("joint"), multiplier, unit * _number(tag, "offset")
        lower, upper = unit * _number(limit, "lower"), unit * _number(limit, "upper")
        # CAD exporters write 0 and 0 for every joint, and PyBullet's own files 0 and -1, where they
        # mean no limits.
        is_locked = kind in ("revolute", "prismatic") and lower == upper
        is_locked &= bool(lower or (self._has_ranges and element.xpath("limit[@lower][@upper]")))
        is_free = kind == "continuous" or lower >= upper
        dynamics, gains = element.find("dynamics"), element.find("gains")
        return Joint(
            _text(element, "name"),
            _JOINT_KINDS[kind],
            _text(_child(element, "parent"), "link"),
            _text(_child(element, "child"), "link"),
            self._origin(element),
            axis / np.linalg.norm(axis),
            -math.inf if is_free else lower,
            math.inf if is_free else upper,
            effort=_number(limit, "effort"),
            velocity=unit * _number(limit, "velocity"),
            damping=_number(dynamics, "damping"),
            friction=_number(dynamics, "friction"),
            rpy=_numbers(element.find("origin"), "rpy", 3, (0.0,) * 3),
            locked_at=lower if is_locked else None,
            mimic=mimic,
            # These and <closed_loop> are no part of the URDF format. Converted files have them.
            armature=_number(dynamics, "armature"),
            torque_fade=_number(limit, "torque_fade"),
            gains=(_number(gains, "stiffness"), _number(gains, "damping")),
            home=next((unit * _number(each, "position") for each in element.findall("home")), None),
            is_passive=element.find("passive") is not None,
            transmission=element.findtext("moved_by"),
        )

    def loop(self, element: Element) -> Loop:
        ends = _child(element, "first"), _child(element, "second")
        known = element.xpath("../link/@name")
        for link in (links := tuple(_text(end, "link") for end in ends)):
            if link not in known:
                raise EnvError(f"there is no link {link!r}.{nearest(link, known)}")
        return Loop(links, tuple(self._scale * np.array(_numbers(end, "xyz", 3)) for end in ends))

    def _origin(self, element: Element) -> np.ndarray:
        origin, pose = element.find("origin"), np.eye(4)
        rpy = _numbers(origin, "rpy", 3, (0.0,) * 3)
        quaternion = _numbers(origin, "quat_xyzw", 4, (0.0, 0.0, 0.0, 1.0))  # Since URDF 1.1.
        if not any(quaternion):
            raise EnvError("the quat_xyzw of <origin> is zero.")
        if any(rpy) and any(quaternion[:3]):
            raise EnvError("an <origin> is turned by both rpy and quat_xyzw. Keep one of them.")
        if sine := math.hypot(*quaternion[:3]):
            angle = 2 * math.atan2(sine, quaternion[3])
            pose[:3, :3] = turning(np.divide(quaternion[:3], sine), angle)
        for axis, angle in zip(np.eye(3), rpy, strict=True):
            pose[:3, :3] = turning(axis, angle) @ pose[:3, :3]
        pose[:3, 3] = np.multiply(self._scale, _numbers(origin, "xyz", 3, (0.0,) * 3))
        return pose


def _child(element: Element, tag: str) -> Element:
    if (child := element.find(tag)) is None:
        raise EnvError(f"<{element.tag}> has no <{tag}>.")
    return child


def _text(element: Element, attribute: str) -> str:
    if not (text := element.get(attribute)):
        raise EnvError(f"<{element.tag}> has no {attribute}.")
    return text


def _number(element: Element | None, attribute: str) -> float:
    return _numbers(element, attribute, 1, (0.0,))[0]


def _numbers(
    element: Element | None,
    attribute: str,
    count: int,
    default: tuple[float, ...] = (),
    or_count: int | None = None,
) -> tuple[float, ...]:
    if element is None or (default and not element.get(attribute)):
        return default
    text = _text(element, attribute)
    try:
        numbers = tuple(map(float, text.split()))
    except ValueError:
        numbers = ()
    if len(numbers) not in (count, or_count) or not all(map(math.isfinite, numbers)):
        wanted = "a finite number" if count == 1 else f"{count} finite numbers with spaces between"
        hint = " If this is a xacro file, end its name in .xacro." if "$" in text else ""
        raise EnvError(f"the {attribute} of <{element.tag}> must be {wanted}, not {text!r}.{hint}")
    return numbers
