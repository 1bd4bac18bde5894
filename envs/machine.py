"""What this machine lets a run use."""

import math
import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

# Set in every worker, where an environment has no business opening a window.
WORKER_VARIABLE = "MINITAUR_PPO_WORKER"

_THIS_PROCESS = Path("/proc/self")
_DISPLAY_SECONDS = 5
_OPEN_DISPLAY = """
import ctypes
open_display = ctypes.CDLL("libX11.so.6").XOpenDisplay
open_display.restype = ctypes.c_void_p
raise SystemExit(not open_display(None))
"""


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if a container's quota says so."""
    has_affinity = hasattr(os, "sched_getaffinity")
    limits = [len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1]
    for group in _control_groups("cpu"):
        match _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(limits)


def usable_memory() -> int:
    """The bytes that all of a run's processes may use together."""
    limits = [psutil.virtual_memory().total]
    for group in _control_groups("memory"):
        limits += _numbers(group, "memory.max", "memory.limit_in_bytes")
    return min(limits)


def address_space() -> float:
    """The bytes that `ulimit -v` lets each process map, which is infinite unless it is set."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return math.inf if limit == resource.RLIM_INFINITY else limit


def display_answers() -> bool:
    """Whether a window can be opened. A display that stays silent costs five seconds."""
    if sys.platform != "linux":
        return True
    if not os.environ.get("DISPLAY"):
        return False
    # Xlib waits for ever and cannot be interrupted, so another process asks.
    program = [sys.executable, "-I", "-S", "-c", _OPEN_DISPLAY]
    try:
        return not subprocess.run(program, capture_output=True, timeout=_DISPLAY_SECONDS).returncode
    except subprocess.TimeoutExpired:
        return False


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroups, of version 1 or 2, and of all those above them."""
    own = {}
    for line in _text(_THIS_PROCESS / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = Path(path)
    for line in _text(_THIS_PROCESS / "mountinfo").splitlines():
        _, _, _, root, mount_point, *_, kind, _, options = line.split(" ")
        if kind in own and (kind == "cgroup2" or controller in options.split(",")):
            # A container sees only its own part of the tree.
            below = own[kind].relative_to(root) if own[kind].is_relative_to(root) else Path()
            yield from (mount_point / each for each in (below, *below.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """The numbers in those of the files that exist. "max" and -1, for no limit, are left out."""
    return [int(word) for name in names for word in _text(folder / name).split() if word.isdigit()]


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def worker_environment() -> dict[str, str]:
    """For a fresh interpreter that imports what this one does, and keeps to one core."""
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(path or "." for path in sys.path),
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        WORKER_VARIABLE: "1",
    }
