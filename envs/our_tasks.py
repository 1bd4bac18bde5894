"""Registers this project's own tasks with Gymnasium."""

from collections.abc import Collection

import gymnasium

from configs.built_in import CLIP_STEPS, LEGGED_ARGUMENTS

NAMESPACE = "minitaur_ppo"
_EPISODE_STEPS = 1000
_OTHER_LENGTHS = {"CameraReachEnv-v0": 25, "GettingUpEnv-v0": 250, "MimicEnv-v0": CLIP_STEPS}
OUR_TASKS = {
    "MinitaurBulletEnv-v0": "envs.minitaur:MinitaurBulletEnv",
    "MinitaurBulletDuckEnv-v0": "envs.minitaur:MinitaurBulletDuckEnv",
    "MinitaurReactiveEnv-v0": "envs.minitaur:MinitaurReactiveEnv",
    "MinitaurTrottingEnv-v0": "envs.minitaur:MinitaurTrottingEnv",
    "HopperBulletEnv-v0": "envs.walkers:HopperBulletEnv",
    "Walker2DBulletEnv-v0": "envs.walkers:Walker2DBulletEnv",
    "HalfCheetahBulletEnv-v0": "envs.walkers:HalfCheetahBulletEnv",
    "AntBulletEnv-v0": "envs.walkers:AntBulletEnv",
    "HumanoidBulletEnv-v0": "envs.walkers:HumanoidBulletEnv",
    "QuadrupedEnv-v0": "envs.legged:QuadrupedEnv",
    "GettingUpEnv-v0": "envs.legged:GettingUpEnv",
    "MimicEnv-v0": "envs.legged:MimicEnv",
    "CameraReachEnv-v0": "envs.camera_reach:CameraReachEnv",
}
for _id, _entry_point in OUR_TASKS.items():
    gymnasium.register(
        f"{NAMESPACE}/{_id}",
        _entry_point,
        max_episode_steps=_OTHER_LENGTHS.get(_id, _EPISODE_STEPS),
        disable_env_checker=True,
    )


def is_legged(argument_names: Collection[str]) -> bool:
    return LEGGED_ARGUMENTS.issubset(argument_names)


def follows_commands(argument_names: Collection[str]) -> bool:
    return is_legged(argument_names) and {"start_roll", "clip"}.isdisjoint(argument_names)
