"""Measures the memory that environments take in a worker. Also the measuring process's program."""

import contextlib
import os
import pickle
import subprocess
import sys
import time
from typing import NamedTuple

import cloudpickle
import psutil

from envs.compat.internals import zero_pages
from envs.machine import worker_environment
from envs.vector.group import EnvRecipe

_PROGRAM = "from envs.vector.footprint import _report; _report()"
_MOST_ENVS = 8
_ENOUGH_BYTES = 100 * 2**20
_ENOUGH_SECONDS = 0.5
_PATIENCE_SECONDS = 60


class Size(NamedTuple):
    resident: int
    mapped: int  # What `ulimit -v` counts.


class Footprint(NamedTuple):
    worker: Size  # With its first environment.
    further_env: Size


def measure(recipe: EnvRecipe) -> Footprint | None:
    """Takes a second or two. None if the environment fails, which the workers will explain."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", _PROGRAM],
            input=cloudpickle.dumps(recipe),
            capture_output=True,
            env=worker_environment(),
            timeout=_PATIENCE_SECONDS,
        )
    except (subprocess.TimeoutExpired, pickle.PicklingError, TypeError):
        return None
    return pickle.loads(done.stdout) if done.stdout else None


def _report() -> None:
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Environments print.
    zero_pages.enable()
    recipe = pickle.load(sys.stdin.buffer)
    with contextlib.ExitStack() as stack:

        def add_env() -> Size:
            env = stack.enter_context(contextlib.closing(recipe.make()))
            env.reset(seed=0)  # Many load their world only now.
            memory = psutil.Process().memory_info()
            return Size(memory.rss, memory.vms)

        first, deadline = add_env(), time.monotonic() + _ENOUGH_SECONDS
        sizes = [add_env()]
        while (
            len(sizes) < _MOST_ENVS
            and sizes[-1].resident - first.resident < _ENOUGH_BYTES
            and time.monotonic() < deadline
        ):
            sizes.append(add_env())
        growth = (max(end - start, 0) for start, end in zip(first, sizes[-1], strict=True))
        with answer:
            pickle.dump(Footprint(first, Size(*(each // len(sizes) for each in growth))), answer)
