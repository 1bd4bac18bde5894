"""What varies from one episode to the next."""

from typing import NamedTuple, Self

import numpy as np

from envs.legged.description.tree import turning
from envs.legged.robot.arguments import ConditionArguments
from envs.legged.robot.body import Body


class Conditions(NamedTuple):
    """What is drawn anew for each episode of a robot."""

    friction: float
    trunk_mass: float
    motor_strength: float
    latency: float
    terrain: str
    level: int
    ground_seed: int
    payload: float  # kg, which the trunk carries at its centre of mass.
    centre_shift: tuple[float, float]  # Metres forward and left, of the trunk with its payload.
    # Factors for the task's three arguments of the same names.
    rotor_inertia: float
    joint_friction: float
    joint_damping: float
    zeros: np.ndarray  # Each joint's true angle where its motor reports zero.
    twist_friction: float  # Metres.
    rotors_on_links: bool = False  # Whether MuJoCo imitates the rotors as PyBullet must.

    @classmethod
    def draw(cls, given: ConditionArguments, level: int, random: np.random.Generator) -> Self:
        assert given.payload
        joints = sum(map(len, given.joints.values())) + len(given.extra_joints)
        uniform, shift = random.uniform, given.centre_shift * given.leg_length
        return cls(
            friction=uniform(*given.friction),
            trunk_mass=uniform(*given.trunk_mass),
            motor_strength=uniform(*given.motor_strength),
            latency=uniform(*given.latency),
            terrain=(terrain := given.terrains[random.integers(len(given.terrains))]),
            level=0 if terrain == "flat" else level,
            ground_seed=int(random.integers(2**63)) if terrain == "rough" else 0,
            payload=uniform(*given.payload),
            centre_shift=(uniform(-shift, shift), uniform(-shift, shift) / 2),
            rotor_inertia=uniform(*given.motor_variation),
            joint_friction=uniform(*given.motor_variation),
            joint_damping=uniform(*given.motor_variation),
            zeros=uniform(-given.zero_error, given.zero_error, joints),
            twist_friction=uniform(*given.twist_friction) * given.leg_length,
        )

    def trunk_factor(self, kilograms: float) -> float:
        """The multiple of its own `kilograms` that the trunk weighs with its payload."""
        return self.trunk_mass + self.payload / kilograms


class Faults(NamedTuple):
    """What is wrong with a robot's sensors and gears in an episode. No simulator needs to know."""

    gyro_bias: np.ndarray
    imu_mounting: np.ndarray  # The matrix from the trunk's axes to the IMU's.
    backlash: float  # Radians to either side of its target within which a motor does not pull.
    friction: np.ndarray  # N·m in each joint, beyond the usual.

    @classmethod
    def draw(cls, given: ConditionArguments, body: Body, random: np.random.Generator) -> Self:
        tilt = np.radians(given.imu_tilt) * random.uniform(-1, 1, 3)
        angle = float(np.linalg.norm(tilt))
        # Each kind of joint has its own, as a real robot's knees do, and most have little.
        shares = np.resize(random.random(body.joints_per_leg) ** 2, len(body.joints))
        return cls(
            gyro_bias=given.gyro_bias * random.uniform(-1, 1, 3),
            imu_mounting=turning(tilt / (angle or 1), angle),
            backlash=given.backlash * random.random(),
            friction=given.extra_friction * body.weight * given.leg_length * shares,
        )
