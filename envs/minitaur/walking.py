"""The classic task: walk along x on little energy, seeing every motor."""

import dataclasses
import math
import os
import pathlib

import numpy as np
import pybullet_data

from envs.bullet import pybullet
from envs.minitaur import checks, motor, sensors
from envs.minitaur.randomizer import STOCK_RANGES, Ranges
from envs.minitaur.robot import BASE, MODELS, ORIGIN, RACK_POSITION, Build
from envs.minitaur.task import SETTLING_STEPS, SOLVER_ITERATIONS, MinitaurTask

CONTROL_SECONDS = 0.01
TORQUE_SUBSTEPS = 5  # Torques computed outside Bullet's solver are stable only on short steps.
ACTION_BOUND = 1.0
ACTION_TOLERANCE = 0.01
LEG_MODEL_SCALE = math.pi / 4
LEG_MODEL_OFFSET = 1.5  # Keeps the legs clear of their singular pose.
MIN_HEIGHT = 0.13
MIN_UPRIGHTNESS = 0.85  # The cosine of the body's tilt.

OBSERVED = slice(sensors.ANGLES.start, sensors.ORIENTATION.stop)
OBSERVATION_BOUNDS = (
    *[math.pi] * motor.MOTOR_COUNT,
    *[motor.SPEED_LIMIT] * motor.MOTOR_COUNT,
    *[motor.REPORTED_TORQUE_LIMIT] * motor.MOTOR_COUNT,
    *[1.0] * 4,
)

DUCK_POSITION = (0.0, 0.0, 0.25)
DUCK_ORIENTATION = (0.5, 0.5, 0.5, 0.5)


class MinitaurBulletEnv(MinitaurTask):
    """Observes motor angles, speeds and torques, and the body's orientation.

    docs/minitaur.md describes the arguments.
    """

    _carries_load = False  # A load can touch the motors, so all their contacts count.

    def __init__(
        self,
        *,
        urdf_root: str | os.PathLike[str] | None = None,
        action_repeat: int = 1,
        distance_weight: float = 1.0,
        energy_weight: float = 0.005,
        shake_weight: float = 0.0,
        drift_weight: float = 0.0,
        distance_limit: float = math.inf,
        observation_noise_stdev: float = 0.0,
        self_collision_enabled: bool = True,
        motor_velocity_limit: float = math.inf,
        pd_control_enabled: bool = False,
        leg_model_enabled: bool = True,
        accurate_motor_model_enabled: bool = True,
        motor_kp: float = 1.0,
        motor_kd: float = 0.02,
        torque_control_enabled: bool = False,
        motor_overheat_protection: bool = True,
        hard_reset: bool = True,
        on_rack: bool = False,
        kd_for_pd_controllers: float = 0.3,
        randomize: Ranges | None = STOCK_RANGES,
        render_mode: str | None = None,
    ) -> None:
        checks.require_count(action_repeat=action_repeat)
        checks.require_number(
            distance_weight=distance_weight,
            energy_weight=energy_weight,
            shake_weight=shake_weight,
            drift_weight=drift_weight,
        )
        checks.require_positive(
            distance_limit=distance_limit, motor_velocity_limit=motor_velocity_limit
        )
        checks.require_non_negative(
            observation_noise_stdev=observation_noise_stdev,
            motor_kp=motor_kp,
            motor_kd=motor_kd,
            kd_for_pd_controllers=kd_for_pd_controllers,
        )
        checks.require_flag(
            self_collision_enabled=self_collision_enabled,
            pd_control_enabled=pd_control_enabled,
            leg_model_enabled=leg_model_enabled,
            accurate_motor_model_enabled=accurate_motor_model_enabled,
            torque_control_enabled=torque_control_enabled,
            motor_overheat_protection=motor_overheat_protection,
            hard_reset=hard_reset,  # Either way, a reset leaves nothing behind.
            on_rack=on_rack,
        )
        model = dataclasses.replace(MODELS["default"], collides_with_itself=self_collision_enabled)
        root = pathlib.Path(urdf_root or pybullet_data.getDataPath())
        if not (root / "quadruped" / model.file).is_file():
            raise ValueError(f"urdf_root must hold quadruped/{model.file}, but {root} does not.")

        motors: motor.DCMotors | motor.IdealMotors | None = None
        if accurate_motor_model_enabled:
            motors = motor.DCMotors(motor_kp, motor_kd, torque_control_enabled)
        elif pd_control_enabled:
            motors = motor.IdealMotors(kd_for_pd_controllers)
        substeps = TORQUE_SUBSTEPS if motors else 1

        self._distance_weight = distance_weight
        self._energy_weight = energy_weight
        self._shake_weight = shake_weight
        self._drift_weight = drift_weight
        self._distance_limit = distance_limit
        self._noise = observation_noise_stdev
        self._uses_leg_model = leg_model_enabled
        self._settles = not torque_control_enabled
        self._on_rack = on_rack
        super().__init__(
            Build(
                root,
                model,
                motors,
                overheat_protection=motor_overheat_protection and accurate_motor_model_enabled,
                speed_limit=motor_velocity_limit,
                skips_idle_contacts=not self._carries_load,
            ),
            time_step=CONTROL_SECONDS / substeps,
            action_repeat=action_repeat * substeps,
            solver_iterations=SOLVER_ITERATIONS // substeps,
            action_bound=ACTION_BOUND,
            observation_bounds=OBSERVATION_BOUNDS,
            randomize=randomize,
            render_mode=render_mode,
        )

    def _start_episode(self) -> None:
        self._load_world()
        if self._on_rack:
            pybullet.createConstraint(
                *(self.robot.body, BASE, -1, -1, pybullet.JOINT_FIXED),
                *(ORIGIN, ORIGIN, RACK_POSITION),
                physicsClientId=self.client,
            )
        self._randomizer.vary(self.robot, self.np_random)
        if self._settles:
            self.robot.hold_still(SETTLING_STEPS)
        # Not the robot's position: in PyBullet's task the first reward counts from the origin.
        self._last_position = ORIGIN

    def _motor_commands(self, action: list[float]) -> list[float]:
        if not self._uses_leg_model:
            return action
        if max(map(abs, action)) > ACTION_BOUND + ACTION_TOLERANCE:
            raise ValueError(f"An action must lie within ±{ACTION_BOUND}, unlike {action}.")
        commands = []
        for leg, side in enumerate((1.0, 1.0, -1.0, -1.0)):
            apart = side * LEG_MODEL_SCALE * action[leg]
            together = math.pi - LEG_MODEL_SCALE * (action[leg + 4] + LEG_MODEL_OFFSET)
            commands += [together + apart, together - apart]
        return commands

    def _observe(self, delayed_reading: list[float]) -> np.ndarray:
        observation = delayed_reading[OBSERVED]
        if self._noise:
            noise = self.np_random.normal(0.0, self._noise, len(observation))
            return (observation + noise * OBSERVATION_BOUNDS).astype(np.float32)
        return np.array(observation, np.float32)

    def _reward(self, delayed_reading: list[float]) -> float:
        x, y, z = self.robot.position
        last_x, last_y, last_z = self._last_position
        self._last_position = self.robot.position
        return (
            self._distance_weight * (x - last_x)
            - self._energy_weight * self._energy(self.robot.true_reading())
            - self._drift_weight * abs(y - last_y)
            - self._shake_weight * abs(z - last_z)
        )

    def _has_ended(self) -> bool:
        x, y, z = self.robot.position
        rotation = pybullet.getMatrixFromQuaternion(self.robot.true_reading()[sensors.ORIENTATION])
        has_fallen = rotation[-1] < MIN_UPRIGHTNESS or z < MIN_HEIGHT
        return has_fallen or math.hypot(x, y) > self._distance_limit


class MinitaurBulletDuckEnv(MinitaurBulletEnv):
    """The same task with a duck on the robot's back. It also ends when the duck hits the ground."""

    _carries_load = True

    def _load_scenery(self) -> None:
        super()._load_scenery()
        self._duck = self._load("duck_vhacd.urdf", DUCK_POSITION, DUCK_ORIENTATION)

    def _has_ended(self) -> bool:
        contacts = pybullet.getContactPoints(self._duck, self._ground, physicsClientId=self.client)
        return bool(contacts) or super()._has_ended()
