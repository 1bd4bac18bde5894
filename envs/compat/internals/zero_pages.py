"""Gives back the 20 MB of buffers that every PyBullet connection zeroes and seldom uses again.

Linux refills a dropped private page with zeros when it is next touched, so dropping a page of
zeros changes nothing, provided that no other thread writes to it meanwhile.
"""

import contextlib
import ctypes
import mmap
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

# Longer than the blocks in which Python keeps its own objects, which are 1 MB.
_LEAST_RUN_BYTES = 4 * 2**20
# The caller, and the idle thread with which a worker waits for its trainer's end.
_MOST_THREADS = 2
_enabled = False


def enable() -> None:
    """For worker processes, whose threads we know."""
    global _enabled
    _enabled = sys.platform == "linux"


@contextlib.contextmanager
def releasing_zero_pages() -> Iterator[None]:
    """Drops long runs of zeros from the memory that is mapped inside the context."""
    if not _enabled:
        yield
        return
    before = _private_ranges()
    yield
    if psutil.Process().num_threads() > _MOST_THREADS:
        return
    for start, end in _private_ranges():
        # The kernel merges a new mapping with its neighbours.
        for old_start, old_end in [*before, (end, end)]:
            if old_start <= end and start < old_end:
                _release(start, old_start)
                start = old_end


def _private_ranges() -> list[tuple[int, int]]:
    rows = (line.split() for line in Path("/proc/self/maps").read_bytes().splitlines())
    spans = (row[0].split(b"-") for row in rows if len(row) == 5 and row[1] == b"rw-p")
    return [(int(start, 16), int(end, 16)) for start, end in spans]


def _release(start: int, end: int) -> None:
    if end - start < _LEAST_RUN_BYTES:
        return
    words = np.ctypeslib.as_array((ctypes.c_uint64 * ((end - start) // 8)).from_address(start))
    used = np.flatnonzero(words.reshape(-1, mmap.PAGESIZE // 8).max(1)).tolist()
    for last_used, next_used in zip(
        [-1, *used], [*used, (end - start) // mmap.PAGESIZE], strict=True
    ):
        size = (next_used - last_used - 1) * mmap.PAGESIZE
        if size >= _LEAST_RUN_BYTES:
            address = ctypes.c_void_p(start + (last_used + 1) * mmap.PAGESIZE)
            ctypes.CDLL(None).madvise(address, ctypes.c_size_t(size), mmap.MADV_DONTNEED)
