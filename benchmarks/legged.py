"""Measures quadrupeds' policies, and prints their rows of the table in docs/legged.md.

Usage: python -m benchmarks.legged [--set=KEY=VALUE] RUN_OR_PRETRAINED ...
"""

import numpy as np
from absl import app, flags

from agents.evaluation.measuring import Cell, Measurement, Measuring, Options
from agents.evaluation.recording import Trace
from agents.runs.opening import open_policy

SETTLING_SECONDS = 1.0
OVERRIDES = flags.DEFINE_multi_string("set", [], "key=value: changes a setting.")
EPISODES = flags.DEFINE_integer("num_episodes", 50, "Of 20 s each.")
HEADER = (
    "| Run | Steps | Error, m/s | Error, rad/s | Falls | Air, % | Slip, m/s | Standing |\n"
    + "| --- " * 8
    + "|"
)


def standing_steps(trace: Trace) -> np.ndarray:
    """Marks the steps at which the command has been zero for a second or more."""
    assert trace.control_period
    columns = [name.startswith("command_") for name in trace.observation_names]
    is_moving = trace.observation[:, columns].any(1)
    window = round(SETTLING_SECONDS / trace.control_period)
    recent = np.convolve(is_moving, np.ones(window))[: len(is_moving)]
    return (recent == 0) & np.isfinite(trace.metrics.get("tracking_error", np.nan))


def standing(traces: list[Trace]) -> str:
    """The share of those steps with four feet down, and the mean speed in them."""
    marked = [(trace, steps) for trace in traces if (steps := standing_steps(trace)).any()]
    if not marked:
        return "never asked"
    down = np.concatenate([trace.contacts[steps].all(1) for trace, steps in marked])
    speed = np.concatenate([trace.metrics["tracking_error"][steps] for trace, steps in marked])
    return f"{down.mean():.0%}, {speed.mean():.3f} m/s"


def columns(result: Measurement) -> list[str]:
    means = {name: estimate[0] for name, estimate in result.metrics.items()}
    falls = sum(bool(episode["fell"]) for episode in result.episode_metrics)
    return [
        f"{means['tracking_error']:.3f}",
        f"{means['yaw_error']:.3f}",
        f"{falls} of {len(result.scores)}",
        ", ".join(f"{100 * means[f'air_{leg}']:.0f}" for leg in result.traces[0].foot_names),
        f"{means['foot_slip']:.3f}",
        standing(result.traces),
    ]


def main(arguments: list[str]) -> None:
    print(HEADER)
    for source in arguments[1:]:
        run, checkpoint = open_policy(source)
        cells = [Cell(run.adjusted(OVERRIDES.value))]
        with Measuring(checkpoint, cells, Options(EPISODES.value, trace=True)) as measuring:
            ((_, result),) = measuring.results()
        row = [run.folder.name, f"{checkpoint.step:,}", *columns(result)]
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    app.run(main)
