"""Repeats the tests' check that a run survives SIGKILL many times, and counts what happened.

Usage: python -m benchmarks.kills [--kills=50] [--seed=0]
"""

import collections
import logging
import tempfile
from pathlib import Path

from absl import app, flags

from tests.kills import kill_repeatedly

MOMENTS = ("save", "training", "save", "training", "start-up")


def _main(_: list[str]) -> None:
    logging.getLogger("tensorboard").disabled = True  # It reports each resumption.
    moments = [MOMENTS[number % len(MOMENTS)] for number in range(flags.FLAGS.kills)]
    kills = []
    with tempfile.TemporaryDirectory() as logdir:
        for kill in kill_repeatedly(Path(logdir), moments, flags.FLAGS.seed):
            kills.append(kill)
            print(f"Kill {len(kills)}, during {kill.moment}: step {kill.step:,}", flush=True)
    by_moment = ", ".join(f"{n} during {m}" for m, n in collections.Counter(moments).items())
    print(f"The run survived {len(kills)} kills: {by_moment}.")
    print(f"{sum(kill.left_partial_file for kill in kills)} left a half-written checkpoint.")
    print(f"Workers ended within {max(kill.seconds_until_workers_ended for kill in kills):.2f} s.")


if __name__ == "__main__":
    flags.DEFINE_integer("kills", 50, "How often to kill the trainer.", 1)
    flags.DEFINE_integer("seed", 0, "Fixes the delays before the kills.")
    app.run(_main)
