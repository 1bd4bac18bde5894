"""The physics in MuJoCo, which steps all robots in one call. Each has its own copy of the model."""

import copy
import functools
import math
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from envs.errors import EnvError
from envs.legged.description.mujoco_reading import actuators_on
from envs.legged.description.tree import cross_matrix
from envs.legged.physics import Physics, PhysicsArguments, Placement, Rows, State, foot_reach
from envs.legged.physics import mujoco_model as models
from envs.legged.physics.mujoco_sensors import Sensors
from envs.legged.physics.terrain import TOP_LEVEL, Point, Surface, make_surface, patch_centre
from envs.legged.robot.body import GRAVITY, Body, Scale
from envs.legged.robot.conditions import Conditions
from envs.legged.robot.rotors import is_geared, stand_ins

# The longest steps in seconds: for a robot of the A1's size or above, and in a maker's model.
STEP_SECONDS, MAKERS_STEP_SECONDS = 0.01, 0.002
_MOST_RADIANS = 1.5  # Of the motors' fastest oscillation in a step. At 2 it would grow.
_MOST_LEAP = 2.0  # Speed limits, which a joint in the air may gain in a step at full torque.
_ARENA_BYTES = 4 * 2**20  # For a robot's contacts. Only what is used of it takes memory.
_DISABLED = mujoco.mjtDisableBit
_DIVERGED = int(mujoco.mjtWarning.mjWARN_BADQACC)
_NO_STAGE, _VELOCITIES = int(mujoco.mjtStage.mjSTAGE_NONE), int(mujoco.mjtStage.mjSTAGE_VEL)


class MujocoPhysics(Physics):
    _usual: mujoco.MjModel  # The model before an episode varies it.

    def __init__(self, body: Body, arguments: PhysicsArguments, count: int) -> None:
        self._body, self._is_flat = body, set(arguments.terrains) == {"flat"}
        self.joint_friction = arguments.per_joint("joint_friction")
        if arguments.mjcf is None:
            robot = models.built_robot(body, arguments)
            longest = STEP_SECONDS * min(Scale.of(arguments.leg_length, body.weight).speed, 1)
            longest /= 2 if body.tree.loops else 1  # Otherwise loops gape by up to 8 mm.
        else:
            from envs.legged.physics.mujoco_maker import makers_robot  # It loads SciPy.

            robot, self.joint_friction = makers_robot(body, arguments), 0 * self.joint_friction
            longest = min(MAKERS_STEP_SECONDS, robot.spec.option.timestep)
        self._stand_ins = None
        if arguments.mjcf is None and not is_geared(body, arguments):
            self._stand_ins = functools.partial(stand_ins, body, arguments, arguments.substeps)
        spec, option = robot.spec, robot.spec.option
        self._study(spec.compile(), robot)
        self.substeps = arguments.mujoco_substeps or max(
            round(arguments.control_period / longest + 0.25),
            math.ceil(arguments.control_period / self._stable_step(arguments)),
        )
        option.timestep, option.gravity = arguments.control_period / self.substeps, (0, 0, -GRAVITY)
        if arguments.mjcf is None:  # MuJoCo needs two steps for a contact to give way.
            models.stiffen(spec, max(2 * option.timestep, longest))
        # Our motors give the torques, and a simulation that diverges must not start over unseen.
        option.disableflags |= int(_DISABLED.mjDSBL_ACTUATION) | int(_DISABLED.mjDSBL_AUTORESET)
        spec.memory, spec.visual.global_.bvactive = _ARENA_BYTES, 0
        self._sensors = Sensors(spec, self._usual, body, foot_reach(body, arguments.leg_length))
        # The ground is added last, so the numbers of the robot's parts stay as they are.
        kinds = sorted(set(arguments.terrains))
        tallest = [make_surface(kind, TOP_LEVEL, 0, arguments) for kind in kinds]
        self._ground = models.Ground(robot, tallest)
        self._usual = model = spec.compile()
        # The compiler notes which frames lie at a body's centre of mass, and that will move.
        model.body_sameframe[:] = model.geom_sameframe[:] = model.site_sameframe[:] = 0
        self._is_on_ground = model.body_rootid[model.geom_bodyid] == model.body(models.GROUND).id

        self.models = [copy.copy(model) for _ in range(count)]
        self.batch = batch = Batch(model, count, nthread=1, persistent=True)
        self._qpos, self._qvel, self._forces = map(batch.bind, ("qpos", "qvel", "qfrc_applied"))
        self._sensors.bind(batch)
        self._scratch = mujoco.MjData(model)
        self._armatures = np.zeros((count, len(body.joints)))
        self._surfaces = [tallest[0]] * count
        self._centres: list[Point] = [(0.0, 0.0)] * count
        self._edited = set(range(count))  # The rows whose models the batch has yet to take up.

    def _study(self, model: mujoco.MjModel, robot: models.RobotSpec) -> None:
        """Notes where the robot's parts are in the model, and how it stands."""
        body, self._usual = self._body, model
        joints = [model.joint(name).id for name in body.joint_names]
        self._angles, self._dofs = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self._actuators = [each for joint in joints for each in actuators_on(model, joint)]
        self._passive = np.array([model.joint(n).qposadr[0] for n in body.passive_names], int)
        self._links, turns = model.jnt_bodyid[joints], np.empty((len(joints), 9))
        for turn, link in zip(turns, self._links, strict=True):
            mujoco.mju_quat2Mat(turn, model.body_iquat[link])
        # What an inertia of 1 about each joint's axis adds to its link's principal moments.
        self._unit_rotors = np.vecmat(model.jnt_axis[joints], turns.reshape(-1, 3, 3)) ** 2
        self._standing = data = models.standing(model, body, robot.held)
        site = data.site(models.TRUNK_SITE)
        trunk = model.body_weldid[model.site_bodyid[site.id]]
        self._trunk_parts = np.flatnonzero(model.body_weldid == trunk)
        axes = site.xmat.reshape(3, 3)
        self._trunk_to_parts = data.xmat[self._trunk_parts].reshape(-1, 3, 3).mT @ axes
        self._root_in_trunk = axes.T.copy(), -axes.T @ site.xpos

    def _stable_step(self, arguments: PhysicsArguments) -> float:
        """A step that the motors allow. `set_damping` takes care of their damping."""
        torques = np.eye(self._usual.nv)[self._dofs]
        accelerations = np.empty_like(torques)
        mujoco.mj_solveM(self._usual, self._standing, accelerations, torques)
        # With the episode's strongest motors and, at worst, all inertia in its lightest rotors.
        worst = arguments.motor_strength[1] / min(arguments.motor_variation[0], 1)
        mobility, per_joint = accelerations[:, self._dofs], arguments.per_joint
        gains = worst * mobility * per_joint("stiffness")
        longest = _MOST_RADIANS / math.sqrt(np.linalg.eigvals(gains).real.max())
        if arguments.torque_fade:  # A light joint could leap far past its speed limit in one step.
            quickest = np.diag(mobility) * per_joint("torque_limit")
            longest = min(longest, _MOST_LEAP * (per_joint("speed_limit") / quickest).min())
        return longest

    def prepare(self, row: int, conditions: Conditions, surface: Surface) -> None:
        model, usual, trunk = self.models[row], self._usual, self._trunk_parts
        factor = conditions.trunk_factor(usual.body_mass[trunk].sum())
        for field, indices, multiple in (
            ("body_mass", trunk, factor),
            ("body_inertia", trunk, factor),
            ("dof_armature", self._dofs, conditions.rotor_inertia),
            ("actuator_armature", self._actuators, conditions.rotor_inertia),
            ("dof_frictionloss", self._dofs, conditions.joint_friction),
            ("dof_damping", self._dofs, conditions.joint_damping),
            ("actuator_damping", self._actuators, conditions.joint_damping),
        ):
            if len(indices):
                getattr(model, field)[indices] = multiple * getattr(usual, field)[indices]
        shifts = self._trunk_to_parts @ (*conditions.centre_shift, 0)
        model.body_ipos[trunk] = usual.body_ipos[trunk] + shifts
        model.body_inertia[self._links] = usual.body_inertia[self._links]
        if conditions.rotors_on_links and self._stand_ins:
            rotors = self._stand_ins(conditions.rotor_inertia)
            model.body_inertia[self._links] += rotors[:, None] * self._unit_rotors
            model.dof_armature[self._dofs] = 0
        self._armatures[row] = model.dof_armature[self._dofs]
        self._set_friction(model, conditions)
        self._ground.lay(model, surface)
        self._surfaces[row] = surface
        self._move_ground(row, (0.0, 0.0))

    def _set_friction(self, model: mujoco.MjModel, conditions: Conditions) -> None:
        """A contact takes its friction from the robot's shape, or from a maker's own pair."""
        usual, twist = self._usual, conditions.twist_friction
        pairs = self._is_on_ground[usual.pair_geom1] | self._is_on_ground[usual.pair_geom2]
        model.geom_friction[:, 0] = model.pair_friction[pairs, :2] = conditions.friction
        # In one dimension there is no friction, and in the fourth it resists twisting.
        least = 4 if twist else 3
        model.geom_condim[:] = np.maximum(usual.geom_condim, least)
        model.pair_dim[pairs] = np.maximum(usual.pair_dim[pairs], least)
        model.geom_friction[usual.geom_condim < 4, 1] = twist  # A maker's own stays.
        model.pair_friction[pairs & (usual.pair_dim < 4), 2] = twist

    def set_damping(self, row: int, damping: np.ndarray) -> None:
        """Torques damp the velocity at a step's start. With this inertia, it is the mean one."""
        model = self.models[row]
        if model.opt.disableflags & int(_DISABLED.mjDSBL_EULERDAMP):  # Then so do the joints.
            damping = damping + model.dof_damping[self._dofs]
        model.dof_armature[self._dofs] = self._armatures[row] + damping * model.opt.timestep / 2
        self._edited.add(row)

    def place(self, row: int, placement: Placement) -> None:
        self._take_edits()
        self.batch.reset([row], stage=_NO_STAGE)
        trunk = np.empty(9)
        mujoco.mju_quat2Mat(trunk, _quaternion(placement.roll_pitch_yaw))
        root, lever = (trunk.reshape(3, 3) @ each for each in self._root_in_trunk)
        qpos, qvel = self._qpos[row], self._qvel[row]
        qpos[:] = self._standing.qpos
        qpos[:3], qpos[3:7] = placement.position + lever, models.quaternion(root)
        qpos[self._angles] = placement.angles
        qpos[self._passive] = self._body.passive_at(placement.angles)
        qvel[:3] = placement.velocity + cross_matrix(np.array(placement.angular_velocity)) @ lever
        qvel[3:6], qvel[self._dofs] = placement.angular_velocity @ root, placement.joint_velocities
        self.batch.forward([row], _VELOCITIES)

    def hold_trunks(self) -> None:
        """Puts all robots on stands: no force moves a trunk from where it is placed."""
        for model in self.models:
            # The solver's tolerance is a share of the mean inertia, so it must shrink as much.
            model.dof_armature[:6], model.opt.tolerance = 1e9, 1e-15
        self._edited.update(range(len(self.models)))

    def push(self, row: int, along_x: float, along_y: float) -> None:
        self._qvel[row, :2] += along_x, along_y

    def joints(self) -> tuple[np.ndarray, np.ndarray]:
        return self._qpos.take(self._angles, 1), self._qvel.take(self._dofs, 1)

    def step(self, torques: np.ndarray, rows: Rows = None) -> None:
        self._take_edits()
        self._forces[:, self._dofs] = torques
        # The next step goes on from the poses and the velocities, so they cost nothing.
        self.batch.step(rows, stage=_VELOCITIES)

    def measure(self, rows: Rows = None) -> State:
        if self.batch.warning[:, _DIVERGED].any():
            raise EnvError(
                f"MuJoCo's simulation diverged. Raise mujoco_substeps above {self.substeps}."
            )
        state = self._sensors.state(*self.joints(), self._qpos.take(self._passive, 1))
        for row, (x, y, _) in enumerate(() if self._is_flat else state.position.tolist()):
            centre = patch_centre(self._surfaces[row], self._centres[row], x, y)
            if centre != self._centres[row]:
                self._move_ground(row, centre)
        return state

    def snapshot(self) -> Any:
        armatures = [model.dof_armature.copy() for model in self.models]
        return self.batch.state.copy(), list(self._centres), armatures

    def restore(self, snapshot: Any) -> None:
        self.batch.state[:], centres, armatures = snapshot
        for row, model in enumerate(self.models):
            model.dof_armature = armatures[row]
            self._move_ground(row, centres[row])

    def close(self) -> None:
        """It holds nothing but memory."""

    def _move_ground(self, row: int, centre: Point) -> None:
        self.models[row].body(models.GROUND).pos[:2] = self._centres[row] = centre
        self._edited.add(row)

    def _take_edits(self) -> None:
        if self._edited:
            while self._edited:
                mujoco.mj_setConst(self.models[self._edited.pop()], self._scratch)
            self.batch.set_models(self.models)


def _quaternion(roll_pitch_yaw: Any) -> np.ndarray:
    found = np.empty(4)
    mujoco.mju_euler2Quat(found, np.array(roll_pitch_yaw, float), "XYZ")
    return found
