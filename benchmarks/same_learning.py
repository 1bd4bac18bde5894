"""Trains a preset with the original agent and with ours, on the same settings, and plots both.

Usage: python -m benchmarks.same_learning [--config=NAME] ORIGINAL_PYTHON LOGDIR [SEED ...]
Runs that LOGDIR already holds are not repeated.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
from absl import app, flags
from matplotlib.figure import Figure

import agents
import configs
from configs.schema import ORIGINAL_WAYS

CONFIG = flags.DEFINE_string("config", "pybullet_hopper", "One whose task takes no arguments.")
STEPS = flags.DEFINE_integer("steps", 250_000, "For each side and seed.")
STRETCHES = flags.DEFINE_integer("stretches", 10, "Points of a curve. Each must hold an update.")
SEEDS = ("101", "102", "103")
# The settings that the original has too. Its defaults for the others are `ORIGINAL_WAYS`.
SHARED = {
    *("steps", "max_length", "num_agents", "eval_episodes", "update_every", "discount"),
    *("policy_layers", "value_layers", "init_mean_factor", "init_logstd"),
    *("policy_lr", "value_lr", "update_epochs_policy", "update_epochs_value"),
    *("kl_target", "kl_cutoff_factor", "kl_cutoff_coef", "kl_init_penalty"),
}


def original_episodes(config: configs.Config, python: str, log: Path) -> np.ndarray:
    """Rows of a step and a score."""
    if not log.exists():
        script = str(Path(__file__).with_name("train_original.py"))
        settings = json.dumps(config.model_dump(include=SHARED))
        command = [python, script, str(config.env), str(config.seed), settings]
        # Importing TensorFlow 2 has set this variable, which would make the original's eager.
        env = os.environ | {"TF2_BEHAVIOR": "0"}
        with log.with_suffix(".stderr").open("w") as errors:
            run = subprocess.run(
                command, check=True, stdout=subprocess.PIPE, stderr=errors, env=env
            )
        log.write_bytes(run.stdout)
    return np.array(re.findall(r"^episode (\S+) (\S+)$", log.read_text(), re.MULTILINE), float)


def our_updates(config: configs.Config, folder: Path) -> np.ndarray:
    """Rows of a step and the mean score of the episodes since the row before."""
    rows = agents.train(config, folder).metrics
    return np.array([(row["step"], row["mean_score"]) for row in rows if row["mean_score"]])


def curve(points: np.ndarray, stretch: int) -> list[float]:
    """The mean score in each stretch of steps."""
    stretches = (points[:, 0] - 1) // stretch
    return [points[stretches == each, 1].mean() for each in range(STRETCHES.value)]


def main(arguments: list[str]) -> None:
    _, python, logdir, *seeds = arguments
    stretch = STEPS.value // STRETCHES.value
    figure = Figure((7, 4), dpi=110, layout="constrained")
    axes = figure.add_subplot(xlabel="Steps", ylabel="Training score", title=CONFIG.value)
    for seed in seeds or SEEDS:
        settings = {"steps": STEPS.value, "eval_episodes": 0, "seed": int(seed)}
        config = configs.load(CONFIG.value, ORIGINAL_WAYS | settings)
        run = f"{CONFIG.value}-{STEPS.value}-{seed}"
        ours = our_updates(config, Path(logdir, f"ours-{run}"))
        theirs = original_episodes(config, python, Path(logdir, f"original-{run}.txt"))
        for color, name, points in (("C0", "minitaur-ppo", ours), ("C1", "The original", theirs)):
            scores = curve(points, stretch)
            axes.plot((np.arange(len(scores)) + 0.5) * stretch, scores, color, label=name)
            print(f"{name}, seed {seed}:", *(f"{score:.4g}" for score in scores))
    axes.legend(handles=axes.lines[:2])
    axes.grid(alpha=0.3)
    figure.savefig(Path(logdir, "same-learning.png"))


if __name__ == "__main__":
    app.run(main)
