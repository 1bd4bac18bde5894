"""What this machine lets a run use."""

import os

# Set in every worker, where an environment has no business opening a window.
WORKER_VARIABLE = "MINITAUR_PPO_WORKER"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
