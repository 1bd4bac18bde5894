"""Prints the mean score of uniformly random actions in a config's environment.

Usage: python -m benchmarks.random_policy CONFIG EPISODES
"""

import random
import sys

import numpy as np

import configs
import envs


def main(name: str, episodes: str) -> None:
    config, scores = configs.load(name), []
    with envs.make(config.env, **config.env_args) as env:
        env.action_space.seed(0)
        for seed in range(int(episodes)):
            random.seed(seed)  # PyBullet's tasks draw from the global generators.
            np.random.seed(seed)
            env.reset(seed=seed)
            scores.append(0.0)
            for _ in range(config.max_length):
                _, reward, terminated, truncated, _ = env.step(env.action_space.sample())
                scores[-1] += reward
                if terminated or truncated:
                    break
    print(f"{name}: {np.mean(scores):.3f} over {episodes} episodes")


if __name__ == "__main__":
    main(*sys.argv[1:])
