"""What the five tasks share: run towards a far target, upright and on little power."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium
import numpy as np

from envs.bullet import BulletEnv, Camera, pybullet
from envs.quiet import silenced
from envs.walkers.models import Model
from envs.walkers.robot import Robot
from envs.walkers.world import STEP_SECONDS, build_world

TARGET_X = 1000.0  # Metres; the target lies on the x axis.
START_ANGLE_NOISE = 0.1  # Radians.

TORSO_READINGS = 8
TORSO_SPEED_SCALE = 0.3
JOINT_SPEED_SCALE = 0.1
OBSERVATION_LIMIT = 5.0

FALLEN_REWARD = -1.0
ELECTRICITY_COST = 2.0
STALL_COST = 0.1
JOINT_LIMIT_COST = 0.1
NEAR_JOINT_LIMIT = 0.99


class RunningEnv(BulletEnv):
    """Subclasses give the `model` and `_is_upright`, and may change the other settings."""

    bound_to_client = ("_robot",)

    model: ClassVar[Model]
    upright_reward: ClassVar[float] = 1.0
    motor_cost_scale: ClassVar[float] = 1.0
    ends_on_fall: ClassVar[bool] = True
    # The height that is observed as zero; None for the torso's at the start of the episode.
    reference_height: ClassVar[float | None] = None
    # Whether a float32 action gives float32 torques. The rounding soon changes a trajectory.
    rounds_torques: ClassVar[bool] = False

    camera = Camera(distance=2.2, yaw=15.0, pitch=-15.0)
    camera_height: ClassVar[float] = 0.8  # Fixed, so that the picture does not bob with the gait.

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(STEP_SECONDS, render_mode)
        with silenced():
            floor = build_world(self.client)
            self._robot = Robot(self.client, self.model, floor)

        self._motor_count = len(self.model.gears)
        size = TORSO_READINGS + 2 * self._motor_count + len(self.model.feet)
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (self._motor_count,), np.float32)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (size,), np.float32)
        self._feet: list[float] = []
        self._begin_episode([0.0] * self._motor_count)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        angles = self.np_random.uniform(-START_ANGLE_NOISE, START_ANGLE_NOISE, self._motor_count)
        return self._begin_episode(angles.tolist()), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        action = np.asarray(action)
        commands = self._commands(action)
        if self.rounds_torques and action.dtype == np.float32:
            self._robot.drive_in_float32(action)
        else:
            self._robot.drive(commands)
        pybullet.stepSimulation(self.client)

        last_distance = self._distance
        joints = self._robot.read_joints(JOINT_SPEED_SCALE)
        readings = self._read_torso() + joints + self._feet
        upright = self._is_upright(self._position[2], self._pitch, self._feet)
        # Only now: the stock tasks observe and judge the contacts of the step before.
        self._feet = self._robot.read_feet()

        reward = (
            (self.upright_reward if upright else FALLEN_REWARD)
            + (last_distance - self._distance) / STEP_SECONDS
            - self._costs(commands, joints)
        )
        terminated = (self.ends_on_fall and not upright) or math.isnan(sum(readings))
        return _observation(readings), reward, terminated, False, {}

    def camera_target(self) -> Sequence[float]:
        x, y, _ = self._position
        return x, y, self.camera_height

    def _is_upright(self, height: float, pitch: float, feet: Sequence[float]) -> bool:
        raise NotImplementedError

    def _begin_episode(self, angles: Sequence[float]) -> np.ndarray:
        self._robot.reset(angles)
        self._zero_height = self.reference_height or self._robot.read_body()[0][2]
        self._feet = [0.0] * len(self.model.feet)
        joints = self._robot.read_joints(JOINT_SPEED_SCALE)
        return _observation(self._read_torso() + joints + self._feet)

    def _commands(self, action: np.ndarray) -> list[float]:
        if action.shape != (self._motor_count,):
            raise ValueError(f"Expected an action of shape ({self._motor_count},): {action!r}")
        commands: list[float] = action.tolist()
        if not math.isfinite(sum(commands)):
            raise ValueError(f"Expected a finite action: {action!r}")
        return commands

    def _read_torso(self) -> list[float]:
        """Returns the torso's readings, and notes where it is and how far from the target."""
        position, (roll, pitch, yaw), (vx, vy, vz), sum_x, sum_y = self._robot.read_body()
        # The stock tasks count the floor, at the origin, as one more part of the robot.
        parts = self._robot.part_count + 1
        ahead, left = TARGET_X - sum_x / parts, -sum_y / parts
        self._position, self._pitch, self._distance = position, pitch, math.hypot(ahead, left)
        bearing = math.atan2(left, ahead) - yaw
        cos_yaw, sin_yaw = math.cos(yaw), math.sin(yaw)
        return [
            position[2] - self._zero_height,
            math.sin(bearing),
            math.cos(bearing),
            TORSO_SPEED_SCALE * (cos_yaw * vx + sin_yaw * vy),
            TORSO_SPEED_SCALE * (cos_yaw * vy - sin_yaw * vx),
            TORSO_SPEED_SCALE * vz,
            roll,
            pitch,
        ]

    def _costs(self, commands: Sequence[float], joints: Sequence[float]) -> float:
        """The price of the commands, unclipped, and of the joints that are at a limit."""
        power = stall = 0.0
        at_limit = 0
        readings = iter(joints)
        for command in commands:
            at_limit += abs(next(readings)) > NEAR_JOINT_LIMIT
            power += abs(command * next(readings))
            stall += command * command
        motors = (ELECTRICITY_COST * power + STALL_COST * stall) / self._motor_count
        return self.motor_cost_scale * motors + JOINT_LIMIT_COST * at_limit


def _observation(readings: list[float]) -> np.ndarray:
    observation = np.array(readings, np.float32)
    # No reading can exceed their norm, which costs far less than a clip.
    if math.hypot(*readings) <= OBSERVATION_LIMIT:
        return observation
    return observation.clip(-OBSERVATION_LIMIT, OBSERVATION_LIMIT)
