"""Prints Stable-Baselines3's PPO steps per second, for each rollout with its update.

Usage: python -m benchmarks.time_sb3 equal|zoo ENV_ID dummy|subproc ROLLOUTS
"""

import sys
import time

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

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


def main(recipe: str, env_id: str, vector: str, rollouts: str) -> None:
    makers = [lambda: gymnasium.make(f"pybullet_envs_gymnasium:{env_id}")] * AGENTS
    env = VecNormalize(
        SubprocVecEnv(makers, "fork") if vector == "subproc" else DummyVecEnv(makers)
    )
    model = PPO("MlpPolicy", env, n_steps=ROLLOUT, seed=0, device="cpu", **RECIPES[recipe])
    model.learn(0)  # Resets the environments, which is start-up.
    for _ in range(int(rollouts)):
        start = time.time()
        model.learn(AGENTS * ROLLOUT, reset_num_timesteps=False)
        print("\nsteps/s", AGENTS * ROLLOUT / (time.time() - start), flush=True)
    env.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
