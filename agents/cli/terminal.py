"""Lets a command carry on to its save when the terminal that it writes to is gone."""

import errno
import os
import sys
from collections.abc import Callable
from typing import Any, TextIO


def outlive(pipes_too: bool = False) -> None:
    """From now on, output that a closed terminal refuses is thrown away.

    After a hang-up, `pipes_too` covers a reader such as `tee`, which ends with the terminal.
    """
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream and not isinstance(stream, _Forgiving) and (pipes_too or stream.isatty()):
            setattr(sys, name, _Forgiving(stream))


class _Forgiving:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(lambda: self._stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OSError as error:
            if error.errno not in (errno.EIO, errno.EPIPE):
                raise
            nowhere = os.open(os.devnull, os.O_WRONLY)
            os.dup2(nowhere, self._stream.fileno())
            os.close(nowhere)
