"""Records PyBullet's own Minitaur tasks: `python -m tests.envs.minitaur.stock FILE.npz`.

It needs a process of its own, because two of them import only with protobuf's Python backend.
"""

import dataclasses
import functools
import sys
from unittest import mock

import numpy as np

STEPS = 50
RAINBOW_DASH = {"urdf_version": "rainbow_dash_v0"}


@dataclasses.dataclass(frozen=True)
class Case:
    task: str
    arguments: dict = dataclasses.field(default_factory=dict)
    seed: int = 0
    randomized_to: int | None = None  # Every random draw gives its low (0) or its high (1) end.


CASES = {
    "bullet": Case("MinitaurBulletEnv"),
    "bullet_randomized_low": Case("MinitaurBulletEnv", seed=1, randomized_to=0),
    "bullet_randomized_high": Case("MinitaurBulletEnv", seed=2, randomized_to=1),
    "bullet_rewards_and_gains": Case(
        "MinitaurBulletEnv",
        {
            "distance_weight": 2.0,
            "energy_weight": 0.5,
            "shake_weight": 0.3,
            "drift_weight": 0.7,
            "distance_limit": 0.01,
            "motor_kp": 1.2,
            "motor_kd": 0.01,
            "self_collision_enabled": False,
            "action_repeat": 2,
        },
    ),
    "bullet_ideal_motors": Case(
        "MinitaurBulletEnv",
        {
            "accurate_motor_model_enabled": False,
            "pd_control_enabled": True,
            "kd_for_pd_controllers": 0.2,
            "motor_velocity_limit": 100.0,
        },
    ),
    "bullet_servos": Case(
        "MinitaurBulletEnv", {"accurate_motor_model_enabled": False, "motor_velocity_limit": 5.0}
    ),
    "bullet_duty_cycles_on_rack": Case(
        "MinitaurBulletEnv",
        {"torque_control_enabled": True, "leg_model_enabled": False, "on_rack": True},
    ),
    "duck": Case("MinitaurBulletDuckEnv"),
    "reactive": Case("MinitaurReactiveEnv"),
    "reactive_rainbow_dash": Case("MinitaurReactiveEnv", RAINBOW_DASH, seed=1),
    "reactive_latency": Case(
        "MinitaurReactiveEnv",
        {
            "urdf_version": "derpy_v0",
            "control_time_step": 0.01,
            "action_repeat": 5,
            "control_latency": 0.0333,
            "pd_latency": 0.0015,
            "energy_weight": 0.5,
            "motor_kp": 0.8,
            "remove_default_joint_damping": False,
            "hard_reset": True,
        },
        seed=2,
    ),
    "reactive_servos_on_rack": Case(
        "MinitaurReactiveEnv",
        {
            **RAINBOW_DASH,
            "control_time_step": 0.03,
            "accurate_motor_model_enabled": False,
            "use_angle_in_observation": False,
            "control_latency": 0.0,
            "on_rack": True,
        },
    ),
    "trotting": Case("MinitaurTrottingEnv", seed=1),
    "trotting_rainbow_dash": Case("MinitaurTrottingEnv", RAINBOW_DASH, seed=2),
    "trotting_other_gait": Case(
        "MinitaurTrottingEnv",
        {
            "urdf_version": "derpy_v0",
            "control_time_step": 0.012,
            "use_signal_in_observation": True,
            "use_angle_in_observation": True,
            "init_extension": 1.8,
            "init_swing": 0.1,
            "step_frequency": 3.0,
            "extension_amplitude": 0.2,
            "swing_amplitude": 0.4,
            "control_latency": 0.5,
        },
    ),
}


def record(env, first_observation, seed):
    """Returns what both APIs have in common, under seeded random actions."""
    space = env.action_space
    actions = np.random.default_rng(seed).uniform(space.low, space.high, (STEPS, *space.shape))
    observations, rewards, ends = zip(*(env.step(action)[:3] for action in actions), strict=True)
    return {
        "observations": np.array([first_observation, *observations]),
        "rewards": np.array(rewards),
        "ends": np.array(ends),
        "action_bounds": np.array([space.low, space.high]),
        "observation_bounds": np.array([env.observation_space.low, env.observation_space.high]),
    }


def record_stock(case):
    from pybullet_envs import bullet
    from pybullet_envs.minitaur import envs

    task = getattr(bullet, case.task, None) or getattr(envs, case.task)
    arguments = {"env_randomizer": None} if case.randomized_to is None else {}

    def draw(*bounds):
        return bounds[case.randomized_to]

    with mock.patch("random.uniform", draw), mock.patch("numpy.random.uniform", draw):
        env = task(**case.arguments, **arguments)
        return record(env, env.reset(), case.seed)


def main(file):
    import pybullet
    from pybullet_utils import bullet_client

    # By default their client joins any physics server that runs on the machine.
    bullet_client.BulletClient = functools.partial(bullet_client.BulletClient, pybullet.DIRECT)
    records = {name: record_stock(case) for name, case in CASES.items()}
    np.savez(
        file, **{f"{name}/{key}": records[name][key] for name in CASES for key in records[name]}
    )


if __name__ == "__main__":
    main(sys.argv[1])
