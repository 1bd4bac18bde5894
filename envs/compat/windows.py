"""Decides whether an environment that asks for PyBullet's window gets it.

Without a display, PyBullet ends the process. In workers, every copy would open a window.
"""

import atexit
import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from envs import machine

# Set once the user has been told. Workers inherit it, and so do not repeat the warning.
WARNED_VARIABLE = "MINITAUR_PPO_WINDOW_WARNED"
_WARNING = (
    "The environment asks for PyBullet's window, and runs without it. "
    "On a display, minitaur-visualize --gui shows the window."
)
_forbidden = False


@contextlib.contextmanager
def forbidden() -> Iterator[None]:
    """For an environment that is made only to be looked at. A process can have just one window."""
    global _forbidden
    before, _forbidden = _forbidden, True
    try:
        yield
    finally:
        _forbidden = before


def may_open() -> bool:
    return not (_forbidden or _in_worker()) and machine.display_answers()


def warn_once() -> None:
    if WARNED_VARIABLE in os.environ:
        return
    os.environ[WARNED_VARIABLE] = "1"
    if not _in_worker():
        from absl import logging

        logging.warning(_WARNING)
    elif _is_first_of_its_trainer():
        print(f"Warning: {_WARNING}", file=sys.stderr)


def _in_worker() -> bool:
    return machine.WORKER_VARIABLE in os.environ


def _is_first_of_its_trainer() -> bool:
    """An environment that connects in `reset` is noticed only by the workers, all at once."""
    mark = Path(tempfile.gettempdir(), f"minitaur-ppo-window-{os.getppid()}")
    try:
        mark.touch(exist_ok=False)
    except FileExistsError:
        return False
    atexit.register(mark.unlink, missing_ok=True)
    return True
