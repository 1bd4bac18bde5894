"""Decides how many steps each run of the graph takes, and when one logs."""

from configs import Config

_MOST_STEPS_PER_RUN = 64
_LOG_STEPS = 5000


def next_run(config: Config, step: int, logged_step: int) -> tuple[int, bool]:
    """Steps per agent for the run that starts at `step`, and whether it logs.

    Runs end where an evaluation or the training is due to, and one that logs has a single step.
    """

    def steps_until(target: int) -> int:
        return -((step - target) // config.num_agents)

    # The interval grows with the run, which keeps the event files of long runs small.
    interval = max(min(_LOG_STEPS, config.steps // 20), logged_step // 100)
    until_log = steps_until(min(logged_step + interval, config.steps))
    if until_log <= 1:
        return 1, True
    steps = min(until_log - 1, _MOST_STEPS_PER_RUN)
    if every := config.eval_every:
        steps = min(steps, steps_until((step // every + 1) * every))
    return steps, False
