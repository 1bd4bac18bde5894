"""Prints Stable-Baselines3's PPO steps per second, for each rollout with its update.

Usage: python -m benchmarks.time_sb3 equal|zoo|cnn ENV_ID dummy|subproc ROLLOUTS
The cnn recipe has its own environment.
"""

import sys
import time

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv, VecNormalize

from benchmarks import camera_work

AGENTS, ROLLOUT = 16, 512
RECIPES = {
    "equal": {"batch_size": 512, "n_epochs": 10, "policy_kwargs": {"net_arch": [64, 64]}},
    "zoo": {
        "batch_size": 128,
        "n_epochs": 20,
        "learning_rate": 3e-5,
        "clip_range": 0.4,
        "gae_lambda": 0.9,
        "use_sde": True,
        "sde_sample_freq": 4,
        "policy_kwargs": {
            "net_arch": [256, 256],
            "activation_fn": torch.nn.ReLU,
            "log_std_init": -2,
            "ortho_init": False,
        },
    },
}


def model_for(recipe: str, env_id: str, vector: str) -> PPO:
    def batch(makers: list) -> VecEnv:
        return SubprocVecEnv(makers, "fork") if vector == "subproc" else DummyVecEnv(makers)

    if recipe == "cnn":
        env = VecNormalize(batch([camera_work.picture_only] * camera_work.AGENTS), norm_obs=False)
        sizes = {"batch_size": camera_work.MINIBATCH, "n_epochs": camera_work.EPOCHS}
        return PPO("CnnPolicy", env, n_steps=camera_work.ROLLOUT, seed=0, device="cpu", **sizes)
    env = VecNormalize(
        batch([lambda: gymnasium.make(f"pybullet_envs_gymnasium:{env_id}")] * AGENTS)
    )
    return PPO("MlpPolicy", env, n_steps=ROLLOUT, seed=0, device="cpu", **RECIPES[recipe])


def main(recipe: str, env_id: str, vector: str, rollouts: str) -> None:
    model = model_for(recipe, env_id, vector)
    model.learn(0)  # Resets the environments, which is start-up.
    steps = model.n_envs * model.n_steps
    for _ in range(int(rollouts)):
        start = time.time()
        model.learn(steps, reset_num_timesteps=False)
        print("\nsteps/s", steps / (time.time() - start), flush=True)
    model.env.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
