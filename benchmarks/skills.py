"""Measures runs with a skill in both simulators, and prints their figures for docs/skills.md.

Usage: python -m benchmarks.skills [--num_episodes=N] RUN_OR_PRETRAINED ...
"""

from collections.abc import Mapping
from typing import Any

from absl import app, flags

from agents.evaluation.measuring import Cell, Measurement, Measuring, Options
from agents.runs.opening import open_policy
from configs import loading

EPISODES = flags.DEFINE_integer("num_episodes", 50, "For each case, in each simulator.")
_MEANS = ("tracking_error", "yaw_error", "gait_match", "height_error", "standing", "at_speed_limit")
_COUNTS = ("fell", "crossed", "got_up")
BOTH, ONE = ("pybullet", "mujoco"), ("pybullet",)


def cases(given: Mapping[str, Any]) -> dict[str, tuple[tuple[str, ...], dict[str, Any]]]:
    """By name, the simulators and the changed arguments."""
    if given.get("quickening"):
        top = given["max_command"][0]
        return {
            f"{speed:.3g} m/s and a stop": (
                simulators,
                {"commands": [[6, speed, 0, 0], [2, 0, 0, 0]], "max_episode_steps": 400},
            )
            for speed, simulators in ((round(top * 5 / 6, 2), BOTH), (top, ONE))
        } | {"As trained": (ONE, {})}
    if given.get("steered"):
        leg, stairs = given["leg_length"], {"terrains": ["stairs"], "steered": 1}
        return {
            f"Stairs of {metres:g} m": (simulators, stairs | {"stair_height": metres / leg})
            for metres, simulators in ((0.15, BOTH), (0.18, ONE))
        } | {"Flat ground": (ONE, {"terrains": ["flat"], "steered": 0})}
    if "start_roll" in given:
        return {"Any side": (BOTH, {}), "On its back": (BOTH, {"start_roll": 180})}
    return {"As trained": (BOTH, {})}


def figures(result: Measurement) -> str:
    episodes = result.episode_metrics
    counts = [
        f"{name} {sum(bool(each.get(name)) for each in episodes)} of {len(episodes)}"
        for name in _COUNTS
        if name in result.metrics
    ]
    means = [
        f"{name} {mean:.3f}"
        for name, (mean, *_) in result.metrics.items()
        if name.startswith(_MEANS)
    ]
    return ", ".join(counts + means)


def main(arguments: list[str]) -> None:
    for source in arguments[1:]:
        run, checkpoint = open_policy(source)
        names, cells = [], []
        for name, (simulators, changes) in cases(run.config.env_args).items():
            for physics in simulators:
                named = {f"env_args.{k}": v for k, v in (changes | {"physics": physics}).items()}
                names.append(f"{run.folder.name}, {name}, {physics}")
                cells.append(Cell(loading.override(run.config, named), {"case": names[-1]}))
        with Measuring(checkpoint, cells, Options(EPISODES.value)) as measuring:
            for index, result in measuring.results():
                print(f"{names[index]}: {figures(result)}", flush=True)


if __name__ == "__main__":
    app.run(main)
