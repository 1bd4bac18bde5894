"""Plays a Minitaur policy at each control latency, for the table in docs/results.md.

Usage: python -m benchmarks.late_sensors RUN_OR_SHIPPED_POLICY [EPISODES [MILLISECONDS ...]]
The reward is the stock task's, and the robot varies as in the stock task.
"""

import sys

import numpy as np

import agents
import envs
from envs.minitaur.randomizer import STOCK_RANGES

LATENCIES = ("0", "5", "10", "15", "20")


def episode(policy: agents.Policy, latency: float, seed: int) -> tuple[float, ...]:
    """The score, whether the robot fell, and where it ended."""
    randomize = {**STOCK_RANGES, "control_latency": latency}
    with envs.make("MinitaurBulletEnv-v0", randomize=randomize) as env:
        observation, _ = env.reset(seed=seed)
        score, fell, cut_off = 0.0, False, False
        while not (fell or cut_off):
            observation, reward, fell, cut_off, _ = env.step(policy.act([observation])[0])
            score += reward
        x, y, _ = env.unwrapped.robot.position
    return score, fell, x, abs(y)


def main(source: str, episodes: str = "10", *milliseconds: str) -> None:
    policy = agents.Policy.load(source)
    print("| Latency | Mean score | Lowest | Falls | Metres ahead | Metres aside | At most |")
    for latency in milliseconds or LATENCIES:
        played = [episode(policy, float(latency) / 1000, seed) for seed in range(int(episodes))]
        score, fell, ahead, aside = np.transpose(played)
        print(
            f"| {latency} ms | {score.mean():.1f} | {score.min():.1f} | {fell.sum():.0f} "
            f"| {ahead.mean():.1f} | {aside.mean():.2f} | {aside.max():.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
