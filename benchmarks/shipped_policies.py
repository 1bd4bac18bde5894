"""Plays the two policies that PyBullet installs in our environments, and resumes the trot.

Usage: python -m benchmarks.shipped_policies
"""

import math
import tempfile
from pathlib import Path

import numpy as np
import pybullet_data

import agents
import envs
from agents.cli import choose_run
from agents.runs.opening import open_run
from agents.training.launch import train

POLICIES = Path(pybullet_data.getDataPath(), "policies", "ppo")
TROT, GALLOP = POLICIES / "minitaur_trotting_env", POLICIES / "minitaur_reactive_env"
# Neither task draws random numbers, so without a nudge all episodes would be the same.
NUDGE = 1e-4
EPISODES = 20
UPDATES = 10
ADAM_BETA2 = 0.999


def returns(folder: Path, episodes: int, nudge: float) -> list[float]:
    config, policy = open_run(folder).config, agents.Policy.load(folder)
    random = np.random.default_rng(0)
    totals = []
    with envs.make(config.env, **config.env_args) as env:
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


def resume(folder: Path) -> tuple[int, list[float], list[float]]:
    """Returns the updates made, one episode's return every so often, and the last policy's."""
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
        final = returns(launch.folder, EPISODES, NUDGE)
    # Episodes that fall are short, so the steps do not tell the updates. Adam's counter does.
    power = "value_optimizer/beta2_power"
    gradient_steps = math.log(end.arrays[power] / start.arrays[power], ADAM_BETA2)
    return round(gradient_steps / run.config.update_epochs_value), scores, final


def _listed(values: list[float]) -> str:
    return " ".join(f"{value:.2f}" for value in values)


def main() -> None:
    for name, folder in (("Trot", TROT), ("Gallop", GALLOP)):
        print(f"{name}, as it is: {_listed(returns(folder, 1, 0))}")
        print(f"{name}, nudged: {_listed(sorted(returns(folder, EPISODES, NUDGE)))}", flush=True)
    updates, scores, final = resume(TROT)
    print(f"Trot, on the way through {updates} more updates: {_listed(scores)}")
    print(f"Trot, after them, nudged: {_listed(sorted(final))}")


if __name__ == "__main__":
    main()
