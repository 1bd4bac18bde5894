"""Describes a `Body` and its ground to MuJoCo."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np

from envs.legged.description.meshes import hull_points
from envs.legged.description.tree import Shape
from envs.legged.physics import LEAST_GAP, PhysicsArguments
from envs.legged.physics.terrain import Hills, Surface
from envs.legged.robot.body import Body

# The names of what we add. The sites mark the trunk's centre of mass and axes, and each foot.
GROUND, TRUNK_SITE, FOOT_SITE = "minitaur:ground", "minitaur:trunk", "minitaur:foot:{}"
_ANY_SHAPE = 2**31 - 1  # Every bit of a collision mask.
_THINNEST = 1e-4  # Metres. MuJoCo refuses a shape without volume.
_SUNK = 0, 0, -1000
_QUARTER_TURN = math.sqrt(0.5), 0, 0, math.sqrt(0.5)
_KINDS = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "capsule": mujoco.mjtGeom.mjGEOM_CAPSULE,
    "mesh": mujoco.mjtGeom.mjGEOM_MESH,
}


class RobotSpec(NamedTuple):
    """A model without ground, which has the body's joints under their names, and our sites."""

    spec: mujoco.MjSpec
    held: Mapping[str, float] = {}  # The positions of its other joints that are held still.
    # By the name of a shape, the parameters of its contacts with the ground, if it has its own.
    ground_pairs: Mapping[str, Mapping[str, Any]] = {}


def built_robot(body: Body, arguments: PhysicsArguments) -> RobotSpec:
    """The model's joints have no friction, since the motors' torques include it."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    # With the default cone, feet creep and twist, and have less friction along a diagonal.
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
    spec.option.tolerance, spec.option.ls_tolerance = 0.03, 0.1  # Finer ones change no figure.
    # A robot is one island, and `set_damping` makes the damping stable at less cost.
    disabled = mujoco.mjtDisableBit
    spec.option.disableflags |= int(disabled.mjDSBL_EULERDAMP) | int(disabled.mjDSBL_ISLAND)
    spec.default.geom.conaffinity = int(arguments.self_collision)

    tree = body.tree
    parts = {tree.root: spec.worldbody.add_body()}
    parts[tree.root].add_freejoint()
    rotors, dampings = map(arguments.per_joint, ("rotor_inertia", "joint_damping"))
    for joint in tree.joints.values():
        parts[joint.child] = part = parts[joint.parent].add_body(**placement(joint.origin))
        hinge = part.add_joint(name=joint.name, axis=joint.axis)
        if joint.name in body.joint_names:
            index = body.joint_names.index(joint.name)
            hinge.armature, hinge.damping[0] = rotors[index], dampings[index]
        if math.isfinite(joint.lower):
            hinge.range = joint.lower, joint.upper
    for name, link in tree.links.items():
        part, (mass,) = parts[name], link.masses
        part.explicitinertial, part.mass, part.ipos = True, mass.kilograms, mass.centre
        part.inertia, part.iquat = _principal(mass.inertia)
        for shape in link.collisions:
            _add_shape(spec, part, shape)
    for number, part in enumerate(parts.values()):
        part.name = f"minitaur:link:{number}"
    for side, joints in enumerate(() if arguments.self_collision else body.colliding_joints()):
        for geom in (geom for joint in joints for geom in parts[body.joints[joint].child].geoms):
            geom.contype, geom.conaffinity = 2 << side, 6 & ~(2 << side)
    for number, loop in enumerate(tree.loops):
        one, other = (
            parts[link].add_site(name=f"minitaur:loop:{number}:{end}", pos=point).name
            for end, (link, point) in enumerate(zip(loop.links, loop.points, strict=True))
        )
        joined = spec.add_equality(type=mujoco.mjtEq.mjEQ_CONNECT, name1=one, name2=other)
        joined.objtype, joined.active = mujoco.mjtObj.mjOBJ_SITE, True
        joined.solimp = 0.99, 0.99, 0.001, 0.5, 2
    parts[tree.root].add_site(name=TRUNK_SITE, pos=body.trunk.centre)
    for leg, joint, tip in zip(body.legs, body.foot_joints, body.tips, strict=True):
        parts[joint.child].add_site(name=FOOT_SITE.format(leg), pos=tip)
    if arguments.self_collision:
        _free_overlapping_links(spec, body)
    return RobotSpec(spec)


def stiffen(spec: mujoco.MjSpec, seconds: float) -> None:
    """Sets the time constant of the contacts, the joints' limits and the loops."""
    for element in (*spec.geoms, *spec.equalities):
        element.solref = seconds, 1.0
    for joint in spec.joints:
        joint.solref_limit = seconds, 1.0


def standing(model: mujoco.MjModel, body: Body, held: Mapping[str, float]) -> mujoco.MjData:
    """The robot in its pose, with its root at the origin."""
    data = mujoco.MjData(model)
    data.qpos[:7] = 0, 0, 0, 1, 0, 0, 0  # The free joint comes first.
    positions = *body.pose, *body.passive_at(body.pose), *held.values()
    names = *body.joint_names, *body.passive_names, *held
    for name, position in zip(names, positions, strict=True):
        data.joint(name).qpos = position
    mujoco.mj_forward(model, data)
    return data


def _free_overlapping_links(spec: mujoco.MjSpec, body: Body) -> None:
    """Files often have shapes that overlap as the robot stands, and those must stay free."""
    model = spec.compile()
    data = standing(model, body, {})
    overlapping = {
        tuple(model.body(model.geom_bodyid[geom]).name for geom in pair)
        for pair in itertools.combinations(range(model.ngeom), 2)
        if mujoco.mj_geomDistance(model, data, *pair, 2 * LEAST_GAP, None) < LEAST_GAP
    }
    for one, other in sorted(overlapping):
        if one != other:
            spec.add_exclude(bodyname1=one, bodyname2=other)


def _add_shape(spec: mujoco.MjSpec, part: mujoco.MjsBody, shape: Shape) -> None:
    geom = part.add_geom(type=_KINDS[shape.kind], **placement(shape.pose))
    if shape.file:
        points = hull_points(shape.file) * shape.size
        across = np.linalg.svd(points - points.mean(0))[2][-1]
        if np.ptp(points @ across) < _THINNEST:
            points = np.vstack([points, points + 2 * _THINNEST * across])
        geom.meshname = spec.add_mesh(name=str(len(spec.meshes)), uservert=points.ravel()).name
    else:  # MuJoCo takes radii and half lengths.
        halves = (0.5, 0.5, 0.5) if shape.kind == "box" else (1.0, 0.5)[: len(shape.size)]
        geom.size[: len(halves)] = np.maximum(np.multiply(shape.size, halves), _THINNEST)


class Ground:
    """A patch of every kind of surface, of which a model shows one and sinks the others.

    All robots of a batch need models of the same sizes, whatever their episodes' terrains.
    """

    def __init__(self, robot: RobotSpec, tallest: Sequence[Surface]) -> None:
        """Adds itself to the robot's spec. `tallest` has each kind at its full height."""
        self._spec, self._pairs = robot.spec, robot.ground_pairs
        self._root = robot.spec.worldbody.add_body(name=GROUND)
        self._parts: dict[str, list[str]] = {}  # By kind, the names of its bodies and shapes.
        self._add("flat", type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
        for surface in tallest:
            if isinstance(surface, Hills):
                patch, name = surface.patch(), f"{GROUND}:{surface.kind}"
                half = (len(patch) - 1) * surface.cell / 2
                size, heights = (half, half, patch.max(), surface.cell), patch.ravel()
                side = len(patch)
                robot.spec.add_hfield(name=name, size=size, nrow=side, ncol=side, userdata=heights)
                field = mujoco.mjtGeom.mjGEOM_HFIELD
                self._add(surface.kind, type=field, hfieldname=name, quat=_QUARTER_TURN)
            else:
                for halves, _ in surface.boxes()[1:]:  # The first is the floor.
                    self._add(surface.kind, type=_KINDS["box"], size=halves)

    def lay(self, model: mujoco.MjModel, surface: Surface) -> None:
        places: dict[str, Any] = {"flat": [(0, 0, 0)]}
        if isinstance(surface, Hills):
            field, places = model.hfield(f"{GROUND}:{surface.kind}"), {surface.kind: [(0, 0, 0)]}
            # MuJoCo cuts each cell along the other diagonal, so its field is turned by a quarter.
            field.data = surface.patch()[::-1] / field.size[2]
        elif surface.level:
            places[surface.kind] = [centre for _, centre in surface.boxes()[1:]]
        for kind, names in self._parts.items():
            for name, place in zip(names, places.get(kind, itertools.repeat(_SUNK)), strict=False):
                model.body(name).pos = place

    def _add(self, kind: str, **shape: Any) -> None:
        names = self._parts.setdefault(kind, [])
        names.append(name := f"{GROUND}:{kind}:{len(names)}")
        # Each has a body of its own, since the compiler fixes the bounds of a body's shapes.
        geom = self._root.add_body(name=name).add_geom(name=name, **shape)
        geom.contype = geom.conaffinity = _ANY_SHAPE
        geom.priority = -_ANY_SHAPE  # The robot's shapes decide how soft and rough a contact is.
        for other, parameters in self._pairs.items():
            self._spec.add_pair(geomname1=name, geomname2=other, **parameters)


def placement(pose: np.ndarray) -> dict[str, np.ndarray]:
    return {"pos": pose[:3, 3], "quat": quaternion(pose[:3, :3])}


def _principal(inertia: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The principal moments, and the quaternion of their axes."""
    moments, axes = np.linalg.eigh(inertia)
    moments[2] = min(moments[2], moments[:2].sum())  # MuJoCo forgives a flat link no rounding.
    return moments, quaternion(axes * np.linalg.det(axes))


def quaternion(turn: np.ndarray) -> np.ndarray:
    found = np.empty(4)
    mujoco.mju_mat2Quat(found, np.ravel(turn))
    return found
