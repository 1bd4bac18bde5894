"""Measures legged runs in both simulators, and prints their rows for docs/results.md.

Usage: python -m benchmarks.legged [--num_episodes=N] [--nopushes] [--set=KEY=VALUE] RUN ...

Each cell has PyBullet's figure and then MuJoCo's.
"""

from collections.abc import Mapping
from typing import Any

from absl import app, flags

from agents.evaluation.measuring import Cell, Measurement, Measuring, Options
from agents.runs.opening import open_policy
from configs import loading
from envs.legged.physics import SIMULATORS

OVERRIDES = flags.DEFINE_multi_string("set", [], "key=value: changes a setting.")
EPISODES = flags.DEFINE_integer("num_episodes", 50, "For each case, in each simulator.")
SEED = flags.DEFINE_integer("seed", 0, "Of the episodes.")
PUSHES = flags.DEFINE_bool("pushes", True, "Also measures a walker under hard pushes.")
_MEANS = {"tracking_error": "m/s", "yaw_error": "rad/s", "gait_match": "", "height_error": "m"}
_MEANS |= dict.fromkeys(("at_speed_limit", "at_torque_limit", "flight"), "")
_MEANS |= {"joint_error": "rad", "foot_error": "m"}
_COUNTS = ("fell", "crossed", "got_up", "completed")


def cases(skill: str | None, given: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """By name, the changed arguments."""
    if skill == "getup":
        return {"Any side": {}, "On its back": {"start_roll": 180}}
    if skill == "stairs":
        stairs = {"terrains": ["stairs"], "steered": 1}
        return {
            f"Stairs of {metres:g} m": stairs | {"stair_height": metres / given["leg_length"]}
            for metres in (0.15, 0.18)
        } | {"Flat ground": {"terrains": ["flat"], "steered": 0}}
    found: dict[str, dict[str, Any]] = {"As trained": {}}
    if skill == "run":
        speed = given["max_command"][0]
        route = {"commands": [[6, speed, 0, 0], [2, 0, 0, 0]], "max_episode_steps": 400}
        found[f"{speed:.3g} m/s and a stop"] = route
    for times in (2, 3) if PUSHES.value and not skill else ():
        speed = times * given["push_speed"]
        pushed = {"push_speed": speed, "push_interval": [1, 2], "max_episode_steps": 400}
        found[f"Pushed at {speed:.2g} m/s, standing"] = pushed | {"commands": [[1, 0, 0, 0]]}
        found[f"Pushed at {speed:.2g} m/s, walking"] = pushed
    return found


def figures(results: list[Measurement]) -> str:
    def counted(name: str) -> str:
        counts = (sum(bool(each.get(name)) for each in one.episode_metrics) for one in results)
        return f"{name} {', '.join(map(str, counts))} of {len(results[0].scores)}"

    def averaged(name: str) -> str:
        means = ", ".join(f"{one.metrics[name][0]:.3f}" for one in results)
        return f"{name} {means} {_MEANS[name]}".rstrip()

    known = set.intersection(*(set(one.metrics) for one in results))
    parts = [counted(name) for name in _COUNTS if name in known]
    return "; ".join(parts + [averaged(name) for name in _MEANS if name in known])


def main(arguments: list[str]) -> None:
    for source in arguments[1:]:
        run, checkpoint = open_policy(source)
        config, cells = run.adjusted(OVERRIDES.value), []
        named = cases(config.applied_skill, config.env_args)
        for name, changes in named.items():
            for physics in SIMULATORS:
                given = {f"env_args.{k}": v for k, v in (changes | {"physics": physics}).items()}
                cells.append(Cell(loading.override(config, given), {name: physics}))
        with Measuring(checkpoint, cells, Options(EPISODES.value, SEED.value)) as measuring:
            results = [result for _, result in sorted(measuring.results(), key=lambda r: r[0])]
        print(f"{run.folder.name} at step {checkpoint.step:,}")
        for index, name in enumerate(named):
            print(f"  {name}: {figures(results[2 * index : 2 * index + 2])}", flush=True)


if __name__ == "__main__":
    app.run(main)
