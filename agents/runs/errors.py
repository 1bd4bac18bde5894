"""The error for a run that cannot be opened, continued or saved."""

import contextlib
from collections.abc import Iterator
from pathlib import Path


class RunError(RuntimeError):
    """Something is wrong with a run or its folder. The message is meant for the user."""


@contextlib.contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(f"Cannot write to {path}: {error.strerror or error}.") from None
