"""The step that legged tasks share: some robots under their controller, in conditions that vary.

    physics -> sensors -> skill.before -> (the network) -> skill.after -> motors -> physics

Every array has a row for each robot. Each robot draws from a generator of its own, and no
arithmetic mixes rows, so its episode is the same in a batch of any size.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from envs.legged.controller.modes import Status
from envs.legged.controller.observations import TRAVEL, observe
from envs.legged.controller.step import Walking
from envs.legged.physics import BYTES_PER_ROBOT, Physics, Placement, Rows, State, simulator
from envs.legged.physics.terrain import Terrain, make_surface
from envs.legged.rewards import Step
from envs.legged.robot.conditions import Conditions, Faults
from envs.legged.robot.motors import Motors
from envs.legged.tasks.curriculum import Stage
from envs.legged.tasks.definition import Definition
from envs.legged.tasks.sensors import Sensors
from envs.vector.batch_task import BatchStep, BatchTask

BELLY_POINTS = np.linspace(-0.45, 0.45, 9)  # Leg lengths ahead of the trunk's centre.
START_SCATTER = 0.05  # Radians by which each joint may start off the pose.
Metrics = dict[str, np.ndarray]


class Footing(NamedTuple):
    """Heights above the ground. The trunk's is above the mean of the ground under the feet."""

    height: np.ndarray
    foot_heights: np.ndarray
    ground_heights: np.ndarray  # Under each foot, less their mean.


class Verdict(NamedTuple):
    """What a task makes of a step. See `BatchStep`."""

    has_ended: np.ndarray
    numbers: Metrics
    truths: Metrics


class LeggedBatch(BatchTask):
    """A subclass gives the controller its other inputs in each period, and judges each step."""

    state: State
    footing: Footing
    given: dict[str, Any]  # The controller's inputs in this period.
    now: dict[str, Any]  # What the skill has made of them.

    def __init__(self, definition: Definition, count: int) -> None:
        self.definition, self.count = definition, count
        self.body, self.arguments = body, given = definition.body, definition.arguments
        self.controller = controller = definition.controller
        self.bytes_per_agent = BYTES_PER_ROBOT[given.physics]
        self.terrain = Terrain(given, count)
        self.conditions: dict[int, Conditions] = {}  # Empty until the first reset, and once closed.
        self.faults: dict[int, Faults] = {}
        self.levels, self.terrain_levels, self.steps = np.zeros((3, count), int)
        self.stages = [Stage()] * count
        self.randoms = [np.random.default_rng(0) for _ in range(count)]
        sizes = definition.skill.memory_sizes
        self.memory = {name: np.zeros((count, size)) for name, size in sizes.items()}
        self.motion = np.zeros((count, 3))  # Forward, left and turn, smoothed.
        self.drawn = np.zeros((count, 4))  # The conditions that the value function sees.
        self.next_push = np.zeros(count)  # In seconds of the episode.
        self._sensors = Sensors(definition.inputs, given.sensor_noise, count)
        self._alertness = np.ones((count, 1))
        self._smoothing = 4 / round(1 / (controller.gait.frequency * controller.period))
        self._pose = np.tile(controller.pose, (count, 1))
        self._crouching = np.sum(controller.raising, 1) if controller.styles else None
        self._standing_height = np.full(count, body.height)
        self._all = np.ones(count, bool)
        # The stiffness and the damping as they are asked for, whatever the motors' strength.
        self._gains = np.zeros((2, *self._pose.shape))
        status = Status.GETTING_UP if controller.getting_up else Status.WALK
        self._status = np.full((count, 1), Status.PERFORMING if controller.performs else status)
        groups = {"command": TRAVEL.names, "gyro": "xyz", "gravity": "xyz"}
        groups |= dict.fromkeys(
            ("target", "angle", "stiffness", "damping", "torque"), body.joint_names
        )
        self._log_columns = [["status"], *([f"{a}_{b}" for b in groups[a]] for a in groups)]
        self._log_columns.append(["push"])  # Only a simulator knows it.

    @functools.cached_property
    def physics(self) -> Physics:
        return simulator(self.arguments.physics)(self.body, self.arguments, self.count)

    @functools.cached_property
    def motors(self) -> Motors:
        physics = self.physics
        return Motors(self.arguments, self.count, physics.substeps, physics.joint_friction)

    @property
    def seconds(self) -> np.ndarray:
        return self.steps * self.controller.period

    def set_progress(self, rows: Sequence[int], progress: float) -> None:
        stage = Stage.at(progress, self.arguments)
        for row in rows:
            self.stages[row] = stage

    def reset(self, rows: list[int], randoms: Sequence[np.random.Generator]) -> np.ndarray:
        for row, random in zip(rows, randoms, strict=True):
            self.randoms[row] = random
        # Robots that wait for their first episode are computed too, so they must be real.
        rows = sorted(rows) if self.conditions else list(range(self.count))
        for row in rows:
            self._draw_conditions(row)
        self._put_down(rows)
        for each in (self.steps, self.motion, *self.memory.values()):
            each[rows] = 0
        for row in rows:
            random = self.randoms[row]
            self.memory["phase"][row] = random.uniform(0, math.tau)
            self.next_push[row] = random.uniform(*self.arguments.push_interval)
            self.faults[row] = faults = Faults.draw(self.arguments, self.body, random)
            self._sensors.reset(row, self.conditions[row], faults)
            self.motors.add_faults(row, faults)
            self._alertness[row] = random.uniform(self.stages[row].least_alertness, 1)
        controller = self.controller
        self.motors.hold(rows, controller.standing.clip(controller.lower, controller.upper))
        self._begin_episodes(rows)
        self._measure(rows)
        return self._observe()

    def step(self, actions: np.ndarray, rows: Rows = None) -> BatchStep:
        memory, targets = self.definition.skill.after(self.now, np.asarray(actions, float))
        return self._advance(memory, targets, rows)

    def drive(self, targets: ArrayLike, stiffness: ArrayLike, damping: ArrayLike) -> BatchStep:
        """A step under another controller, whose gains stay until a reset."""
        shape = self._pose.shape
        stiffness, damping = np.broadcast_to(stiffness, shape), np.broadcast_to(damping, shape)
        for row in range(self.count):
            self.set_gains(row, stiffness[row], damping[row])
        memory, _ = self.definition.skill.after(self.now, np.zeros(shape))
        return self._advance(memory, np.broadcast_to(targets, shape), None)

    def place(self, row: int, placement: Placement) -> np.ndarray:
        """Moves a robot within its episode. Returns all robots' observations."""
        self.physics.place(row, placement)
        self._measure([row])
        return self._observe()

    def set_gains(self, row: int, stiffness: ArrayLike, damping: ArrayLike) -> None:
        self._gains[0, row], self._gains[1, row] = stiffness, damping
        self.motors.set_gains(row, stiffness, damping)
        self.physics.set_damping(row, self.motors.damping[row])

    def snapshot(self) -> Any:
        """What another batch of the same task needs to go on from here."""
        own = {k: v for k, v in vars(self).items() if k not in ("definition", "body", "physics")}
        return own, self.physics.snapshot() if self.conditions else None

    def restore(self, snapshot: Any) -> None:
        own, physics = snapshot
        vars(self).update(own)
        for row, conditions in self.conditions.items():
            self.physics.prepare(row, conditions, self.terrain.surfaces[row])
        if physics:
            self.physics.restore(physics)

    def close(self) -> None:
        self.conditions = {}
        if physics := vars(self).pop("physics", None):
            physics.close()

    def _begin_episodes(self, rows: list[int]) -> None:
        raise NotImplementedError

    def _instruct(self) -> dict[str, Any]:
        """The controller's inputs that come from no sensor."""
        return self._at_rest

    @functools.cached_property
    def _at_rest(self) -> dict[str, Any]:
        """In a task without commands, the rewards see a robot that is told to stand."""
        sizes = {"command": 3, "clock": 2, "sines": len(self.body.legs), "amplitude": 1}
        zeros = {name: np.zeros((self.count, size)) for name, size in sizes.items()}
        return {**zeros, "stride": Walking(self.controller).usual_stride}

    def _step_of(self, **fields: Any) -> Step:
        return Step(**fields)

    def _judge(self, step: Step, travel: np.ndarray) -> Verdict:
        """`travel` is the robots' present forward, leftward and turning speed."""
        raise NotImplementedError

    def _draw_conditions(self, row: int) -> None:
        given, random = self.arguments, self.randoms[row]
        self.levels[row], level = self.stages[row].levels(int(self.levels[row]), random)
        drawn = Conditions.draw(given, level, random)
        if (share := self.stages[row].rotors_on_links) and random.random() < share:
            drawn = drawn._replace(rotors_on_links=True)
        self.conditions[row] = drawn
        surface = make_surface(drawn.terrain, drawn.level, drawn.ground_seed, given)
        self.terrain.lay(row, surface)
        self.physics.prepare(row, drawn, surface)
        self.motors.reset(row, drawn)
        self.set_gains(row, self.controller.stiffness, self.controller.damping)
        trunk_mass = drawn.trunk_factor(self.body.trunk.kilograms)
        self.drawn[row] = drawn.friction, trunk_mass, drawn.motor_strength, drawn.latency
        self.terrain_levels[row] = drawn.level

    def _put_down(self, rows: list[int]) -> None:
        starts = {row: self._start(row) for row in rows}
        for row, start in starts.items():
            self.physics.place(row, start)
        self._measure(rows)
        lifts = self._lifts()
        for row, start in starts.items():
            height = start.position[2] + lifts[row]
            self.physics.place(row, start._replace(position=(0.0, 0.0, height)))

    def _start(self, row: int) -> Placement:
        """Near the pose, and above any terrain."""
        widest = self._widest_heading(row)
        angles = self._scattered(row, self.body.pose)
        turn = 0.0, 0.0, self.randoms[row].uniform(-widest, widest)
        return Placement((0.0, 0.0, 10 * self.body.height), turn, angles)

    def _lifts(self) -> np.ndarray:
        """The metres from each robot's start to where its feet are just clear of the ground."""
        return 0.01 * self.body.height - self.footing.foot_heights.min(1)

    def _scattered(self, row: int, angles: np.ndarray) -> np.ndarray:
        scatter = self.randoms[row].uniform(-START_SCATTER, START_SCATTER, len(angles))
        return (angles + scatter).clip(*self.body.limits)

    def _widest_heading(self, row: int) -> float:
        return math.pi

    def _advance(self, memory: dict[str, Any], targets: np.ndarray, rows: Rows) -> BatchStep:
        before, previous_action, self.memory = self.state, self.memory["action"], memory
        pushes = self._push()
        torques = self._simulate(self.motors.delay(targets), rows)
        self.steps += 1
        self._measure(rows)
        state = self.state
        travel = np.concatenate([state.velocity[:, :2], state.angular_velocity[:, 2:]], axis=1)
        self.motion = self.motion + self._smoothing * (travel - self.motion)
        step = self._describe(before, torques, previous_action, rows)
        reward, numbers = self.definition.reward(step)
        numbers["at_speed_limit"] = np.logical_or.reduce(step.too_fast, 1)
        numbers["at_torque_limit"] = np.logical_or.reduce(self.motors.is_saturated, 1)
        has_ended, more, truths = self._judge(step, travel)
        # What a real robot's program would log in this period, without its sensors' errors.
        logged = [self._status, self.given["command"], before.angular_velocity, before.gravity]
        logged += [targets, before.angles, *self._gains, torques, pushes]
        signals = tuple(zip(self._log_columns, logged, strict=True))
        observation = self._observe()
        return BatchStep(
            observation, reward, has_ended, numbers | more, truths, state.contacts, signals
        )

    def _push(self) -> np.ndarray:
        """Returns each robot's push in m/s, which is mostly zero."""
        given, speeds = self.arguments, np.zeros((self.count, 1))
        for row in (self.seconds >= self.next_push).nonzero()[0].tolist():
            uniform, stage = self.randoms[row].uniform, self.stages[row]
            self.next_push[row] += uniform(*given.push_interval) / stage.push_rate
            speed, angle = uniform(0, stage.push_size * given.push_speed), uniform(0, math.tau)
            self.physics.push(row, speed * math.cos(angle), speed * math.sin(angle))
            speeds[row] = speed
        return speeds

    def _simulate(self, aims: Sequence[np.ndarray] | np.ndarray, rows: Rows) -> np.ndarray:
        """Takes a substep for each of `aims`, and returns the motors' last torques."""
        physics, motors = self.physics, self.motors
        for aim in aims:
            angles, velocities = physics.joints()
            torques = motors.torques(aim, angles, velocities)
            physics.step(torques - motors.friction(velocities), rows)
        return torques

    def _measure(self, rows: Rows) -> None:
        self.state = state = self.physics.measure(rows)
        height, soles = state.position[:, 2], state.feet[:, :, 2] - self.body.foot_radii
        under = self.terrain.heights(state.feet[:, :, 0], state.feet[:, :, 1])
        if self.terrain.is_flat:
            self.footing = Footing(height, soles, under)
        else:
            level = under.sum(1) / under.shape[1]
            self.footing = Footing(height - level, soles - under, under - level[:, None])

    def _describe(
        self, before: State, torques: np.ndarray, previous_action: np.ndarray, rows: Rows
    ) -> Step:
        state, now, stride = self.state, self.now, self.now["stride"]
        moves = state.feet - before.feet
        slips = np.hypot(moves[:, :, 0], moves[:, :, 1]) / self.controller.period
        pose, standing_height = self._pose, self._standing_height
        if self._crouching is not None:
            pose = pose - stride.height * self._crouching
            standing_height = standing_height + stride.height[:, 0]
        return self._step_of(
            scale=self.definition.scale,
            body=self.body,
            step_height=self.arguments.step_height,
            gait=stride,
            pose=pose,
            standing_height=standing_height,
            command=now["command"],
            motion=self.motion,
            sine=now["clock"][:, 0],
            sines=now["sines"],
            standing=now["amplitude"][:, 0] == 0,
            velocity=state.velocity,
            spin=state.angular_velocity,
            gravity=state.gravity,
            height=self.footing.height,
            belly_height=self._belly_height(),
            angles=state.angles,
            speeds=state.joint_velocities,
            torques=torques,
            saturated=self.motors.is_saturated,
            too_fast=abs(state.joint_velocities) > self.motors.speed_limits,
            action=self.memory["action"],
            previous_action=previous_action,
            contacts=state.contacts,
            foot_heights=self.footing.foot_heights,
            foot_slips=np.where(state.contacts & before.contacts, slips, 0.0),
            ground_heights=self.footing.ground_heights,
            collisions=state.collisions,
            feet=state.feet,
            heading=state.heading,
            running=self._all if rows is None else np.isin(range(self.count), rows),
        )

    def _belly_height(self) -> np.ndarray:
        if self.terrain.is_flat:
            return self.footing.height
        along = self.arguments.leg_length * BELLY_POINTS * self.state.rotation[:, :, :1]
        x, y, z = (self.state.position[:, :, None] + along).swapaxes(0, 1)
        return (z - self.terrain.heights(x, y)).min(1)

    def _observe(self) -> np.ndarray:
        """Begins the next period. Doing so again changes nothing for robots that have not moved."""
        definition = self.definition
        readings = self._sensors.read(definition.inputs, self.state, self.steps, self.randoms)
        self.given = readings | self._instruct()
        self.now = definition.skill.before(self.memory, self.given, self._alertness)
        truth = observe(definition.terms["privileged"], self)
        seen = observe(definition.terms["sensors"], self.now)
        return np.concatenate([truth, seen], axis=1, dtype=np.float32)
