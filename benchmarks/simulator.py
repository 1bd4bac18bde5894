"""Trains HalfCheetah with and without the learned simulator, for the table in docs/simulator.md.

Usage: python -m benchmarks.simulator LOGDIR SEED [RIVAL ...]
"""

import statistics
import sys
from pathlib import Path
from typing import Any

import agents
import configs
from agents.runs.opening import open_run

EPISODES = 20
TUNED_FOR_FEW_STEPS = {
    "steps": 100_000,
    "num_agents": 8,
    "rollout_length": 128,
    "minibatch_size": 128,
    "update_epochs": 10,
    "discount": 0.98,
    "gae_lambda": 0.9,
    "learning_rate": 1e-3,
    "entropy_coef": 0.005,
}
# A config, changes to it, and the step at which to stop.
RIVALS: dict[str, tuple[str, dict[str, Any], int]] = {
    "simulated": ("simulated_cheetah", {}, 100_000),
    "tuned": ("cheetah_fast", TUNED_FOR_FEW_STEPS, 100_000),
    "fast": ("cheetah_fast", {}, 300_000),
}


def measure(rival: str, logdir: str, seed: int) -> str:
    name, changes, last_step = RIVALS[rival]
    config = configs.load(name, {**changes, "seed": seed, "eval_episodes": 0})
    folder = Path(logdir, f"{rival}-{seed}")
    run = agents.train(config, folder, lambda progress: progress.step >= last_step)
    score = statistics.mean(agents.evaluate(run.policy(), EPISODES).scores)
    minutes = open_run(folder).checkpoint().seconds / 60
    return f"{rival}, seed {seed}: {score:.0f} after {run.step:,} steps and {minutes:.1f} minutes"


def main(logdir: str, seed: str, *rivals: str) -> None:
    for rival in rivals or RIVALS:
        print(measure(rival, logdir, int(seed)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
