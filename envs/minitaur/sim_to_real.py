"""The galloping and trotting tasks of Tan et al. 2018, with a real robot's few, late sensors.

A pose is the swing of the four legs, then their extension, in radians. An action is added to a
reference pose. docs/minitaur.md describes the arguments.
"""

import math
import pathlib
from collections.abc import Sequence

import numpy as np
import pybullet_data

from envs.bullet import pybullet
from envs.minitaur import checks, sensors
from envs.minitaur.motor import MOTOR_COUNT, DCMotors
from envs.minitaur.randomizer import Ranges
from envs.minitaur.robot import MODELS, STANDING_ANGLES, Build, Posture
from envs.minitaur.snapshot import Snapshot
from envs.minitaur.task import SETTLING_STEPS, SOLVER_ITERATIONS, MinitaurTask

REST_SWING = 0.0
REST_EXTENSION = 2.0
POSING_SECONDS = 0.5
MAX_TILT = 0.3  # Radians of roll or pitch.
ENERGY_WEIGHT = 0.005
REACTIVE_ACTION_BOUND = 0.5
TROTTING_ACTION_BOUND = 0.25

# Settling takes as long as two hundred steps and involves no chance, so a process does it once.
MAX_SETTLED_STARTS = 8
_settled_starts: dict[str, Snapshot] = {}


class _SimToRealTask(MinitaurTask):
    """Observes roll, pitch and their rates, then optionally the reference and the motor angles."""

    def __init__(
        self,
        *,
        urdf_version: str | None,
        control_time_step: float,
        action_repeat: int,
        control_latency: float,
        pd_latency: float,
        on_rack: bool,
        motor_kp: float,
        motor_kd: float,
        remove_default_joint_damping: bool,
        accurate_motor_model_enabled: bool,
        use_signal_in_observation: bool,
        use_angle_in_observation: bool,
        hard_reset: bool,
        energy_weight: float,
        init_swing: float,
        init_extension: float,
        action_bound: float,
        randomize: Ranges | None,
        render_mode: str | None,
    ) -> None:
        if urdf_version not in (None, *MODELS):
            raise ValueError(f"urdf_version must be one of {list(MODELS)}, not {urdf_version!r}.")
        checks.require_count(action_repeat=action_repeat)
        checks.require_positive(control_time_step=control_time_step)
        checks.require_number(
            energy_weight=energy_weight, init_swing=init_swing, init_extension=init_extension
        )
        checks.require_non_negative(
            control_latency=control_latency,
            pd_latency=pd_latency,
            motor_kp=motor_kp,
            motor_kd=motor_kd,
        )
        checks.require_flag(
            on_rack=on_rack,
            remove_default_joint_damping=remove_default_joint_damping,
            accurate_motor_model_enabled=accurate_motor_model_enabled,
            use_signal_in_observation=use_signal_in_observation,
            use_angle_in_observation=use_angle_in_observation,
            hard_reset=hard_reset,
        )
        self._rest_pose = [init_swing] * 4 + [init_extension] * 4
        self._observes_reference = use_signal_in_observation
        self._observes_angles = use_angle_in_observation
        self._hard_reset = hard_reset
        self._energy_weight = energy_weight
        time_step = control_time_step / action_repeat
        angle_count = MOTOR_COUNT * (use_signal_in_observation + use_angle_in_observation)
        super().__init__(
            Build(
                pathlib.Path(pybullet_data.getDataPath()),
                MODELS[urdf_version or "default"],
                DCMotors(motor_kp, motor_kd) if accurate_motor_model_enabled else None,
                overheat_protection=accurate_motor_model_enabled,
                control_latency=control_latency,
                pd_latency=pd_latency,
                fixed_base=on_rack,
                air_damping=not remove_default_joint_damping,
            ),
            time_step=time_step,
            action_repeat=action_repeat,
            solver_iterations=max(1, SOLVER_ITERATIONS // action_repeat),
            action_bound=action_bound,
            observation_bounds=(
                [math.tau] * 2 + [math.tau / time_step] * 2 + [math.tau] * angle_count
            ),
            randomize=randomize,
            render_mode=render_mode,
        )

    def _reference_pose(self) -> list[float]:
        return self._rest_pose

    def _load_world(self) -> None:
        super()._load_world()
        self.robot.stand_up()

    def _start_episode(self) -> None:
        world = (self._build, self._time_step, self._solver_iterations, self._load_flags)
        setup = repr((world, self._rest_pose, self._hard_reset))
        if setup not in _settled_starts:
            if len(_settled_starts) >= MAX_SETTLED_STARTS:
                del _settled_starts[next(iter(_settled_starts))]
            _settled_starts[setup] = self._simulate_start()
        self._load_world()
        self._use_cone_friction(False)
        _settled_starts[setup].restore(self.client, self.robot)
        self._randomizer.vary(self.robot, self.np_random)
        self._last_x = self.robot.position[0]

    def _simulate_start(self) -> Snapshot:
        """Reaches the state in which PyBullet's task begins its first episode.

        That task settles once as it loads, under Bullet's default friction model. A soft reset
        then settles again in the same world, under the friction model of the episode.
        """
        self._load_world()
        self._use_cone_friction(True)
        postures = self._settle()
        if not self._hard_reset:
            self._use_cone_friction(False)
            self.robot.stand_up()
            postures += self._settle()
        return Snapshot.take(self.client, self.robot, postures)

    def _settle(self) -> list[Posture]:
        """Stands, then takes the rest pose. Returns the postures on the way."""
        posing_steps = int(POSING_SECONDS / self._time_step)
        rest_angles = _motor_angles(self._rest_pose)
        postures = []
        for commands in [STANDING_ANGLES] * SETTLING_STEPS + [rest_angles] * posing_steps:
            postures.append(self.robot.posture())
            self.robot.drive(commands, 1)
        self.robot.history.record(self.robot.true_reading())  # PyBullet's task reads it twice.
        return postures

    def _use_cone_friction(self, enabled: bool) -> None:
        pybullet.setPhysicsEngineParameter(enableConeFriction=enabled, physicsClientId=self.client)

    def _motor_commands(self, action: list[float]) -> list[float]:
        pairs = zip(action, self._reference_pose(), strict=True)
        return _motor_angles([offset + reference for offset, reference in pairs])

    def _observe(self, delayed_reading: list[float]) -> np.ndarray:
        roll, pitch, _ = pybullet.getEulerFromQuaternion(delayed_reading[sensors.ORIENTATION])
        roll_rate, pitch_rate, _ = delayed_reading[sensors.ANGULAR_VELOCITY]
        observation = [roll, pitch, roll_rate, pitch_rate]
        if self._observes_reference:
            observation += _motor_angles(self._reference_pose())
        if self._observes_angles:
            observation += [math.remainder(a, math.tau) for a in delayed_reading[sensors.ANGLES]]
        return np.array(observation, np.float32)

    def _reward(self, delayed_reading: list[float]) -> float:
        x = self.robot.position[0]
        progress, self._last_x = x - self._last_x, x
        return progress - self._energy_weight * self._energy(delayed_reading)

    def _has_ended(self) -> bool:
        orientation = self.robot.true_reading()[sensors.ORIENTATION]
        roll, pitch, _ = pybullet.getEulerFromQuaternion(orientation)
        return abs(roll) > MAX_TILT or abs(pitch) > MAX_TILT


class MinitaurReactiveEnv(_SimToRealTask):
    """The reference stands still, so the policy finds a gait of its own, usually a gallop."""

    def __init__(
        self,
        *,
        urdf_version: str | None = None,
        energy_weight: float = ENERGY_WEIGHT,
        control_time_step: float = 0.006,
        action_repeat: int = 6,
        control_latency: float = 0.02,
        pd_latency: float = 0.003,
        on_rack: bool = False,
        motor_kp: float = 1.0,
        motor_kd: float = 0.015,
        remove_default_joint_damping: bool = True,
        accurate_motor_model_enabled: bool = True,
        use_angle_in_observation: bool = True,
        hard_reset: bool = False,
        randomize: Ranges | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(
            urdf_version=urdf_version,
            control_time_step=control_time_step,
            action_repeat=action_repeat,
            control_latency=control_latency,
            pd_latency=pd_latency,
            on_rack=on_rack,
            motor_kp=motor_kp,
            motor_kd=motor_kd,
            remove_default_joint_damping=remove_default_joint_damping,
            accurate_motor_model_enabled=accurate_motor_model_enabled,
            use_signal_in_observation=False,
            use_angle_in_observation=use_angle_in_observation,
            hard_reset=hard_reset,
            energy_weight=energy_weight,
            init_swing=REST_SWING,
            init_extension=REST_EXTENSION,
            action_bound=REACTIVE_ACTION_BOUND,
            randomize=randomize,
            render_mode=render_mode,
        )


class MinitaurTrottingEnv(_SimToRealTask):
    """The reference trots, diagonal legs together, and the policy keeps the balance."""

    def __init__(
        self,
        *,
        urdf_version: str | None = None,
        control_time_step: float = 0.006,
        action_repeat: int = 6,
        control_latency: float = 0.02,
        pd_latency: float = 0.003,
        on_rack: bool = False,
        motor_kp: float = 1.0,
        motor_kd: float = 0.015,
        remove_default_joint_damping: bool = True,
        accurate_motor_model_enabled: bool = True,
        use_signal_in_observation: bool = False,
        use_angle_in_observation: bool = False,
        hard_reset: bool = False,
        init_extension: float = REST_EXTENSION,
        init_swing: float = REST_SWING,
        step_frequency: float = 2.0,
        extension_amplitude: float = 0.35,
        swing_amplitude: float = 0.3,
        randomize: Ranges | None = None,
        render_mode: str | None = None,
    ) -> None:
        checks.require_positive(step_frequency=step_frequency)
        checks.require_number(
            extension_amplitude=extension_amplitude, swing_amplitude=swing_amplitude
        )
        self._period = 1 / step_frequency
        self._extension_amplitude = extension_amplitude
        self._swing_amplitude = swing_amplitude
        super().__init__(
            urdf_version=urdf_version,
            control_time_step=control_time_step,
            action_repeat=action_repeat,
            control_latency=control_latency,
            pd_latency=pd_latency,
            on_rack=on_rack,
            motor_kp=motor_kp,
            motor_kd=motor_kd,
            remove_default_joint_damping=remove_default_joint_damping,
            accurate_motor_model_enabled=accurate_motor_model_enabled,
            use_signal_in_observation=use_signal_in_observation,
            use_angle_in_observation=use_angle_in_observation,
            hard_reset=hard_reset,
            energy_weight=ENERGY_WEIGHT,
            init_swing=init_swing,
            init_extension=init_extension,
            action_bound=TROTTING_ACTION_BOUND,
            randomize=randomize,
            render_mode=render_mode,
        )

    def _reference_pose(self) -> list[float]:
        phase = math.tau / self._period * self._seconds
        phases = (phase, phase + math.pi, phase + math.pi, phase)
        swings = [self._swing_amplitude * math.sin(phase) for phase in phases]
        extensions = [self._extension_amplitude * math.cos(phase) for phase in phases]
        return [
            rest + gait for rest, gait in zip(self._rest_pose, swings + extensions, strict=True)
        ]


def _motor_angles(pose: Sequence[float]) -> list[float]:
    """A leg extends when its motors turn together, and swings when they turn apart."""
    angles = []
    for leg, side in enumerate((1.0, 1.0, -1.0, -1.0)):
        swing, extension = side * pose[leg], pose[leg + 4]
        angles += [extension - swing, extension + swing]
    return angles
