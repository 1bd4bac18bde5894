"""Plays the two policies that PyBullet installs in our environments, and resumes the trot.

Usage: python -m benchmarks.shipped_policies
       PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION=python python -m benchmarks.shipped_policies --stock
"""

import argparse
import math
import tempfile
from pathlib import Path

import numpy as np
import pybullet_data

import agents
import envs
from agents.cli import choose_run
from agents.playback.opening import open_run
from agents.training.launch import train

POLICIES = Path(pybullet_data.getDataPath(), "policies", "ppo")
TROT, GALLOP = POLICIES / "minitaur_trotting_env", POLICIES / "minitaur_reactive_env"
# Neither task draws random numbers, so without a nudge all episodes would be the same.
NUDGE = 1e-4
EPISODES = 20
UPDATES = 10
ADAM_BETA2 = 0.999


def returns(folder: Path, episodes: int, nudge: float, stock: bool = False) -> list[float]:
    config, policy = open_run(folder).config, agents.Policy.load(folder)
    random = np.random.default_rng(0)
    totals = []
    id, args = config.env, dict(config.env_args)
    if stock:
        id, args["env_randomizer"] = f"stock/{id}", args.pop("randomize")
    with envs.make(id, **args) as env:
        for episode in range(episodes):
            observ, total = env.reset(seed=episode)[0], 0.0
            for _ in range(config.max_length):
                action = policy.act([observ])[0]
                action = action + random.normal(0, nudge, action.shape)
                observ, reward, fell, _, _ = env.step(action)
                total += float(reward)
                if fell:
                    break
            totals.append(total)
    return totals


def resume(folder: Path) -> tuple[int, list[float]]:
    """Returns the number of updates made, and an evaluation's score after each update's steps."""
    run = open_run(folder)
    start, per_update = run.checkpoint(), run.config.update_every * run.config.max_length
    overrides = [
        f"steps={start.step + UPDATES * per_update}",
        f"eval_every={per_update}",
        "eval_episodes=1",
    ]
    with tempfile.TemporaryDirectory() as logdir:
        request = choose_run.Request(Path(logdir), "resumed", overrides, trust_config=False)
        launch = choose_run.resumed(request, str(folder))
        scores = [each.eval_score or 0.0 for each in train(launch) if each.evaluated]
        end = open_run(launch.folder).checkpoint()
    # Episodes that fall are short, so the steps do not tell the updates. Adam's counter does.
    power = "value_optimizer/beta2_power"
    gradient_steps = math.log(end.arrays[power] / start.arrays[power], ADAM_BETA2)
    return round(gradient_steps / run.config.update_epochs_value), scores


def _listed(values: list[float]) -> str:
    return " ".join(f"{value:.2f}" for value in values)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stock", action="store_true", help="Only gallop, in PyBullet's own task.")
    if parser.parse_args().stock:
        print(f"Gallop, nudged: {_listed(sorted(returns(GALLOP, EPISODES, NUDGE, stock=True)))}")
        return
    for name, folder in (("Trot", TROT), ("Gallop", GALLOP)):
        print(f"{name}, as it is: {_listed(returns(folder, 1, 0))}")
        print(f"{name}, nudged: {_listed(sorted(returns(folder, EPISODES, NUDGE)))}", flush=True)
    updates, scores = resume(TROT)
    print(f"Trot, resumed for {updates} updates: {_listed(scores)}")


if __name__ == "__main__":
    main()
