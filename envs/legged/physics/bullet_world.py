"""One robot on its ground, in a PyBullet server of its own."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from envs.bullet import connect, disconnect, pybullet
from envs.legged.description.loading import load_tree
from envs.legged.physics import LEAST_GAP, PhysicsArguments, Placement, foot_reach
from envs.legged.physics.bullet_ground import Ground
from envs.legged.physics.terrain import Surface
from envs.legged.robot.body import GRAVITY, Body
from envs.legged.robot.conditions import Conditions
from envs.legged.robot.rotors import is_geared, stand_ins, with_rotors

SOLVER_ITERATIONS, GEARED_ITERATIONS = 10, 100  # With fewer, servos creep under their load.
# With the usual iterations, and a fifth of a gap closed in each step, loops gape by centimetres.
LOOP_ITERATIONS, LOOP_CLOSING = 30, 0.8
TRUNK = -1
_ROBOT_GROUP = 64  # The first collision group that Bullet leaves to its users.
_ORIGIN, _UPRIGHT = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0)


class World:
    """The robot's visual shapes are loaded only if the arguments have a `render_mode`."""

    def __init__(self, body: Body, arguments: PhysicsArguments) -> None:
        self.client = client = connect(arguments.render_mode)
        self._stand_ins = functools.partial(stand_ins, body, arguments, arguments.substeps)
        self._dampings = arguments.per_joint("joint_damping")
        self._foot_reach = foot_reach(body, arguments.leg_length)
        self._shifted_weight = 0.0, 0.0
        # Bullet cannot move a centre of mass. This moment on the trunk has the same effect at rest.
        self.moment = _ORIGIN
        iterations = LOOP_ITERATIONS if body.tree.loops else SOLVER_ITERATIONS
        pybullet.setGravity(0, 0, -GRAVITY, physicsClientId=client)
        pybullet.setPhysicsEngineParameter(
            fixedTimeStep=arguments.control_period / arguments.substeps,
            numSolverIterations=GEARED_ITERATIONS if is_geared(body, arguments) else iterations,
            enableConeFriction=1,  # Without it, friction is 41% higher along a diagonal.
            deterministicOverlappingPairs=1,
            enableFileCaching=0,
            physicsClientId=client,
        )
        tree = with_rotors(body, self._stand_ins())
        colliding = body.colliding_joints()
        touches_itself = bool(colliding) or arguments.self_collision
        self.robot = robot = load_tree(tree, client, bool(arguments.render_mode), touches_itself)
        self.ground = Ground(arguments, client)
        links = sorted(
            range(len(tree.joints)), key=lambda i: int(pybullet.getJointInfo(robot, i, client)[1])
        )
        self.joints = tuple(links[joint] for joint in body.driven)
        self._passive, self._passive_at = [links[joint] for joint in body.passive], body.passive_at
        self._shanks = [links[joints[0]] for joints in body.bearing]
        self._leg_of_shank = {links[j]: leg for leg, row in enumerate(body.bearing) for j in row}
        # Damping needs a call of its own, since PyBullet then ignores the link's index.
        self._change(TRUNK, linearDamping=0.0, angularDamping=0.0)
        # Bullet would clamp every joint at 100 rad/s, however fast its motor is.
        fastest = 2 * arguments.per_joint("speed_limit").max()
        self._change(TRUNK, maxJointVelocity=max(fastest, 100.0))
        for link in range(TRUNK, len(links)):
            self._change(link, lateralFriction=1.0)  # Bullet multiplies it by the ground's.
            # Otherwise Bullet keeps pairs of nearby links, only to skip them at every substep.
            pybullet.setCollisionFilterGroupMask(
                robot, link, _ROBOT_GROUP, _ROBOT_GROUP - 1, client
            )
        for leg, joints in enumerate(colliding):
            group = _ROBOT_GROUP << (leg + 1)
            for link in (self.joints[joint] for joint in joints):
                pybullet.setCollisionFilterGroupMask(
                    robot, link, group, ~(group | _ROBOT_GROUP), client
                )
        pybullet.setJointMotorControlArray(
            robot,
            links,
            pybullet.VELOCITY_CONTROL,
            forces=[0.0] * len(links),
            physicsClientId=client,
        )
        # PyBullet gives poses in each link's frame of inertia.
        trunk = pybullet.getDynamicsInfo(robot, TRUNK, client)
        self._trunk_mass, self._trunk_inertia = body.trunk.kilograms, trunk[2]
        self._to_principal = trunk[4]
        self._from_principal = pybullet.invertTransform(_ORIGIN, trunk[4])[1]
        self._tips = list(map(self._from_centre, self._shanks, body.tips))
        numbers = {
            joint.child: link for joint, link in zip(tree.joints.values(), links, strict=True)
        }
        if tree.loops:
            pybullet.setPhysicsEngineParameter(erp=LOOP_CLOSING, physicsClientId=client)
        for loop in tree.loops:
            one, other = ends = [numbers.get(link, TRUNK) for link in loop.links]
            pybullet.createConstraint(
                *(robot, one, robot, other, pybullet.JOINT_POINT2POINT, _ORIGIN),
                *map(self._from_centre, ends, loop.points),
                physicsClientId=client,
            )
        self._moments = []  # Of each link and of a unit rotor, about the loaded axes of inertia.
        for link, joint in zip(self.joints, body.joints, strict=True):
            turn = pybullet.getMatrixFromQuaternion(
                pybullet.getDynamicsInfo(robot, link, client)[4]
            )
            axes, (mass,) = np.reshape(turn, (3, 3)), body.tree.links[joint.child].masses
            own = np.diag(axes.T @ mass.inertia @ axes)
            self._moments.append((own, (joint.axis @ axes) ** 2))
        if arguments.self_collision:
            self._collide_links({tree.root: TRUNK} | numbers, body.pose)

    def _collide_links(self, links: Mapping[str, int], pose: np.ndarray) -> None:
        """Files often have shapes that overlap as the robot stands, and those must stay free."""
        robot, client = self.robot, self.client
        self.place(Placement(_ORIGIN, _ORIGIN, pose))
        for link in links.values():
            pybullet.setCollisionFilterGroupMask(robot, link, _ROBOT_GROUP, -1, client)
        for pair in itertools.combinations(links.values(), 2):
            if pybullet.getClosestPoints(robot, robot, LEAST_GAP, *pair, physicsClientId=client):
                pybullet.setCollisionFilterPair(robot, robot, *pair, False, client)

    def prepare(self, conditions: Conditions, surface: Surface) -> None:
        self.ground.lay(surface, conditions.friction)
        self.ground.resist_twisting(conditions.twist_friction)
        factor = conditions.trunk_factor(self._trunk_mass)
        inertia = [factor * moment for moment in self._trunk_inertia]
        self._change(TRUNK, mass=factor * self._trunk_mass, localInertiaDiagonal=inertia)
        dampings = (conditions.joint_damping * self._dampings).tolist()
        rotors = self._stand_ins(conditions.rotor_inertia)
        for link, (own, unit), rotor, damping in zip(
            self.joints, self._moments, rotors, dampings, strict=True
        ):
            moments = (own + rotor * unit).tolist()
            self._change(link, localInertiaDiagonal=moments, jointDamping=damping)
        weight, (ahead, aside) = GRAVITY * factor * self._trunk_mass, conditions.centre_shift
        self._shifted_weight = weight * ahead, weight * aside

    def place(self, placement: Placement, passive: Sequence[float] = ()) -> None:
        """Without `passive`, those joints close the loops."""
        robot, client = self.robot, self.client
        position, euler, angles, velocity, angular_velocity, joint_velocities = placement
        turn = pybullet.getQuaternionFromEuler(euler)
        turn = pybullet.multiplyTransforms(_ORIGIN, turn, _ORIGIN, self._to_principal)[1]
        pybullet.resetBasePositionAndOrientation(robot, position, turn, client)
        pybullet.resetBaseVelocity(robot, velocity, angular_velocity, client)
        driven = zip(self.joints, angles, np.resize(joint_velocities, len(angles)), strict=True)
        for joint, angle, joint_velocity in driven:
            pybullet.resetJointState(robot, joint, angle, joint_velocity, client)
        for joint, angle in zip(self._passive, passive or self._passive_at(angles), strict=True):
            pybullet.resetJointState(robot, joint, angle, 0.0, client)

    def push(self, along_x: float, along_y: float) -> None:
        (x, y, z), turning = pybullet.getBaseVelocity(self.robot, self.client)
        pybullet.resetBaseVelocity(self.robot, (x + along_x, y + along_y, z), turning, self.client)

    def read(self, has_stepped: bool) -> list[float]:
        """The numbers of `BulletPhysics.measure`. The ground then follows the robot."""
        robot, client, transform = self.robot, self.client, pybullet.multiplyTransforms
        position, principal = pybullet.getBasePositionAndOrientation(robot, client)
        _, turn = transform(_ORIGIN, principal, _ORIGIN, self._from_principal)
        a, b, _, d, e, *_ = rotation = pybullet.getMatrixFromQuaternion(turn)
        ahead, aside = self._shifted_weight
        self.moment = -(d * ahead + e * aside), a * ahead + b * aside, 0.0
        velocity, angular_velocity = pybullet.getBaseVelocity(robot, client)
        numbers, feet = [*position, *rotation, *velocity, *angular_velocity], []
        shanks = pybullet.getLinkStates(robot, self._shanks, 0, 1, client)
        for shank, tip in zip(shanks, self._tips, strict=True):
            feet.append(foot := transform(shank[0], shank[1], tip, _UPRIGHT)[0])
            numbers += foot
        contacts, others = [0.0] * len(feet), set()
        for point in pybullet.getContactPoints(robot, -1, -2, -2, client) if has_stepped else ():
            # 9 is the normal force, 2 the other body, 3 the link, and 5 the place.
            if point[9] > 0 and point[2] != robot:
                leg = self._leg_of_shank.get(point[3])
                if leg is not None and math.dist(point[5], feet[leg]) < self._foot_reach:
                    contacts[leg] = 1.0
                else:
                    others.add(point[3])
        numbers += *contacts, len(others), TRUNK in others
        if self._passive:
            numbers += [each[0] for each in pybullet.getJointStates(robot, self._passive, client)]
        self.ground.follow(position[0], position[1])
        return numbers

    def close(self) -> None:
        disconnect(self.client)

    def _from_centre(self, link: int, point: np.ndarray) -> tuple[float, float, float]:
        """A point of a link, in its frame of inertia."""
        frame = pybullet.getDynamicsInfo(self.robot, link, self.client)[3:5]
        return pybullet.multiplyTransforms(*pybullet.invertTransform(*frame), point, _UPRIGHT)[0]

    def _change(self, link: int, **dynamics: object) -> None:
        pybullet.changeDynamics(self.robot, link, **dynamics, physicsClientId=self.client)
