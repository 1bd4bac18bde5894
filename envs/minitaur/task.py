"""What the Minitaur tasks share: the world, and the course of a reset and of a step."""

import math
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from envs.bullet import BulletEnv, Camera, pybullet
from envs.minitaur import sensors
from envs.minitaur.motor import MOTOR_COUNT
from envs.minitaur.randomizer import Pushes, Randomizer, Ranges
from envs.minitaur.robot import RACK_POSITION, Build, Minitaur

GRAVITY = 10.0
SOLVER_ITERATIONS = 300  # Shared out among the physics steps of a control step.
SETTLING_STEPS = 100
OBSERVATION_MARGIN = 0.01
CAMERA_HEIGHT = 0.15


class MinitaurTask(BulletEnv):
    """A Minitaur on a plane. Subclasses say how it starts, acts, observes, earns and fails."""

    camera = Camera(distance=0.9, yaw=25.0, pitch=-18.0)
    robot: Minitaur

    def __init__(
        self,
        build: Build,
        *,
        time_step: float,
        action_repeat: int,
        solver_iterations: int,
        action_bound: float,
        observation_bounds: Sequence[float],
        randomize: Ranges | None,
        render_mode: str | None,
    ) -> None:
        self._build = build
        self._time_step = time_step
        self._action_repeat = action_repeat
        self._solver_iterations = solver_iterations
        self._randomizer = Randomizer(randomize)
        self._pushes: Pushes | None = None
        self._physics_steps: int | None = None
        # Shapes that are only for show take most of a robot's memory and loading time.
        self._load_flags = 0 if render_mode else pybullet.URDF_IGNORE_VISUAL_SHAPES
        self.action_space = _symmetric_box(np.full(MOTOR_COUNT, action_bound))
        self.observation_space = _symmetric_box(np.add(observation_bounds, OBSERVATION_MARGIN))
        super().__init__(time_step * action_repeat, render_mode)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._physics_steps = 0
        self._show(False)
        self._start_episode()
        self._show(True)
        self._pushes = self._randomizer.pushes(self.np_random)
        return self._observe(self.robot.delayed_reading()), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self._physics_steps is None:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        array = np.asarray(action, np.float64)
        values = array.tolist()
        if array.shape != (MOTOR_COUNT,) or not math.isfinite(sum(values)):
            raise ValueError(f"An action must be {MOTOR_COUNT} finite numbers, not {action!r}.")
        push = self._pushes.force_at(self._seconds) if self._pushes else None
        self.robot.drive(self._motor_commands(values), self._action_repeat, push)
        self._physics_steps += self._action_repeat
        reading = self.robot.delayed_reading()
        return self._observe(reading), self._reward(reading), self._has_ended(), False, {}

    def camera_target(self) -> Sequence[float]:
        if self._physics_steps is None:
            raise gymnasium.error.ResetNeeded("Call reset() before render().")
        x, y, z = self.robot.position
        # A level camera shows the body's bounce; following it would shake the floor instead.
        is_on_rack = z > RACK_POSITION[2] / 2
        return x, y, z if is_on_rack else CAMERA_HEIGHT

    @property
    def _seconds(self) -> float:
        """The time since the episode began."""
        return (self._physics_steps or 0) * self._time_step

    def _load_world(self) -> None:
        client = self.client
        pybullet.resetSimulation(physicsClientId=client)
        pybullet.setPhysicsEngineParameter(
            fixedTimeStep=self._time_step,
            numSolverIterations=self._solver_iterations,
            physicsClientId=client,
        )
        pybullet.setGravity(0.0, 0.0, -GRAVITY, client)
        self._load_scenery()
        self.robot = Minitaur(client, self._build, self._time_step, self._load_flags)

    def _load_scenery(self) -> None:
        self._ground = self._load("plane.urdf")

    def _load(self, file: str, *pose: Sequence[float]) -> int:
        return pybullet.loadURDF(
            str(self._build.urdf_root / file),
            *pose,
            flags=self._load_flags,
            physicsClientId=self.client,
        )

    def _show(self, visible: bool) -> None:
        if self.render_mode == "human":
            pybullet.configureDebugVisualizer(
                pybullet.COV_ENABLE_RENDERING, visible, physicsClientId=self.client
            )

    def _energy(self, reading: list[float]) -> float:
        """The motors' net work in one physics step."""
        pairs = zip(reading[sensors.TORQUES], reading[sensors.SPEEDS], strict=True)
        return abs(sum([torque * speed for torque, speed in pairs])) * self._time_step

    def _start_episode(self) -> None:
        raise NotImplementedError

    def _motor_commands(self, action: list[float]) -> list[float]:
        raise NotImplementedError

    def _observe(self, delayed_reading: list[float]) -> np.ndarray:
        raise NotImplementedError

    def _reward(self, delayed_reading: list[float]) -> float:
        raise NotImplementedError

    def _has_ended(self) -> bool:
        raise NotImplementedError


def _symmetric_box(bounds: np.ndarray) -> gymnasium.spaces.Box:
    high = bounds.astype(np.float32)
    return gymnasium.spaces.Box(-high, high)
