"""Starts small runs as processes that can be killed, and waits for processes to end."""

import contextlib
import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

import psutil

# Settings with which a run reaches its updates and evaluations in no time.
TINY = [
    "max_length=10",
    "num_agents=4",
    "update_every=4",
    "update_epochs=2",
    "policy_layers=8",
    "value_layers=8",
    "eval_episodes=2",
]
_PATIENCE_SECONDS = 300


class Forked:
    """A process of its own that calls `main` with `arguments` as its command line.

    It is forked from a server that has loaded TensorFlow but run nothing, which saves the import.
    """

    def __init__(self, main: Callable[[], None], arguments: Iterable[object], log: Path) -> None:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["agents.training.trainer"])
        self._log = log
        log.write_bytes(b"")
        self.process = context.Process(target=_call, args=(main, list(map(str, arguments)), log))
        self.process.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.join()

    @property
    def output(self) -> str:
        return self._log.read_text("utf-8")

    def wait_for(self, condition: Callable[[], object], interval: float = 0.02) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            assert self.process.is_alive(), f"The process ended:\n{self.output}"
            assert time.monotonic() < deadline, f"The process is stuck:\n{self.output}"
            time.sleep(interval)

    def wait(self) -> int | None:
        self.process.join(_PATIENCE_SECONDS)
        return self.process.exitcode


def wait_until_ended(processes: Iterable[psutil.Process]) -> float:
    """Returns how long that took. Fails, and kills them, if it takes too long."""
    started, left = time.monotonic(), list(processes)
    while (left := list(filter(_is_running, left))) and time.monotonic() - started < 30:
        time.sleep(0.01)
    for process in left:
        process.kill()
    assert not left, f"Workers were left behind: {left}"
    return time.monotonic() - started


def _call(main: Callable[[], None], arguments: list[str], log: Path) -> None:
    os.setsid()
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv[1:] = arguments
    main()


def _is_running(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
