"""The share of a step's time that goes into reporting the task's metrics.

That is adding up a step's `info` and, for the Minitaur, asking which feet are on the ground. The
other tasks need their contacts anyway, and all need their reward terms.

Run it with `python -m benchmarks.reporting_cost`.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import configs
import envs
from envs.minitaur.robot import Minitaur
from envs.vector.tally import Tally

PRESETS = (
    "hopper_fast",
    "walker_fast",
    "cheetah_fast",
    "ant_fast",
    "minitaur_fast",
    "trotting_fast",
)
STEPS = 500
REPEATS = 5


class Stopwatch:
    seconds = 0.0

    def timing(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = function(*arguments)
            self.seconds += time.perf_counter() - start
            return result

        return timed


def share(preset: str, seed: int) -> float:
    """Under random actions, and leaving out the resets."""
    config, reporting, whole = configs.load(preset), Stopwatch(), Stopwatch()
    with (
        envs.make(config.env, **config.env_args) as env,
        mock.patch.object(Minitaur, "feet_on", reporting.timing(Minitaur.feet_on)),
    ):
        env.reset(seed=seed)
        env.action_space.seed(seed)
        step, add = whole.timing(env.step), whole.timing(reporting.timing(Tally().add))
        for _ in range(STEPS):
            _, reward, terminated, _, info = step(env.action_space.sample())
            add(reward, info, terminated)
            if terminated:
                env.reset()
    return reporting.seconds / whole.seconds


if __name__ == "__main__":
    for name in PRESETS:
        print(f"{name:<16}{statistics.median(share(name, seed) for seed in range(REPEATS)):.1%}")
