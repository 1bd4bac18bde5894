"""Writes a file wholly or not at all, and keeps what would be lost by it."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from agents.runs.errors import writing_to

PARTIAL_SUFFIX = ".partial"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yields a file that takes the place of `path` once all of it is on the disk."""
    partial = path.with_name(f".{path.name}{PARTIAL_SUFFIX}")
    with writing_to(path):
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def keep_copy(path: Path) -> Path:
    """Copies `metrics.csv`, say, to the first free name of `metrics.kept-1.csv` and so on."""
    names = (path.with_stem(f"{path.stem}.kept-{number}") for number in itertools.count(1))
    copy = next(name for name in names if not name.exists())
    with replacing(copy) as file:
        file.write(path.read_bytes())
    return copy
