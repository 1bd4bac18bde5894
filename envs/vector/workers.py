"""Workers: places where an `EnvGroup` runs. This module is also a worker process's program."""

import contextlib
import fcntl
import os
import pickle
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any, Protocol

import cloudpickle

from configs.errors import ConfigError
from envs.compat.internals import zero_pages
from envs.errors import EnvCrashError, EnvError
from envs.machine import WORKER_VARIABLE
from envs.spaces import Spaces
from envs.vector.group import EnvGroup, EnvRecipe

SECONDS_TO_CLOSE = 1.0


class WorkerLostError(Exception):
    """The worker has died. The message says how."""


class Worker(Protocol):
    """Runs methods of an `EnvGroup`, one at a time."""

    def send(self, method: str, *args: Any) -> None:
        """Starts a call. A dead worker shows only in `receive`."""

    def receive(self, seconds: float) -> Any:
        """The oldest call's result. Raises its error, `TimeoutError` or `WorkerLostError`."""

    def close(self) -> None:
        """Ends the worker promptly, whatever state it is in."""


WorkerFactory = Callable[[EnvRecipe, Spaces], Worker]


def answer(group: EnvGroup, request: bytes) -> bytes:
    """The pickled result of a pickled call, or the error that the user should see."""
    method, args = pickle.loads(request)
    try:
        return pickle.dumps(getattr(group, method)(*args))
    except (EnvCrashError, EnvError, ConfigError) as error:
        return pickle.dumps(error)


def unpacked(reply: bytes) -> Any:
    result = pickle.loads(reply)
    if isinstance(result, Exception):
        raise result
    return result


class InProcessWorker:
    def __init__(self, recipe: EnvRecipe, spaces: Spaces) -> None:
        self._group = EnvGroup(recipe, spaces)
        self._calls: list[tuple[str, tuple[Any, ...]]] = []

    def send(self, method: str, *args: Any) -> None:
        self._calls.append((method, args))

    def receive(self, seconds: float) -> Any:
        method, args = self._calls.pop(0)
        return getattr(self._group, method)(*args)

    def close(self) -> None:
        self._group.close()


class ProcessWorker:
    """A fresh interpreter. Unlike `multiprocessing`'s, it does not import the main script again."""

    def __init__(self, recipe: EnvRecipe, spaces: Spaces) -> None:
        self._connection, remote = Pipe()
        self._readable = select.poll()  # Connection.poll would build one for every step.
        self._readable.register(self._connection, select.POLLIN)
        variables = {
            "PYTHONPATH": os.pathsep.join(path or "." for path in sys.path),
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            WORKER_VARIABLE: "1",
        }
        with remote:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, str(remote.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[remote.fileno()],
                env=os.environ | variables,
                process_group=0,  # Ctrl-C is for the trainer alone.
            )
        with contextlib.suppress(OSError):
            self._connection.send_bytes(cloudpickle.dumps((recipe, spaces)))

    def send(self, method: str, *args: Any) -> None:
        with contextlib.suppress(OSError):
            self._connection.send_bytes(pickle.dumps((method, args)))

    def receive(self, seconds: float) -> Any:
        if not self._readable.poll(1000 * seconds):
            raise TimeoutError
        try:
            reply = self._connection.recv_bytes()
        except (EOFError, OSError):
            self.close()
            code = self._process.returncode
            cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            raise WorkerLostError(f"died ({cause})") from None
        return unpacked(reply)

    def close(self) -> None:
        self._connection.close()
        try:
            self._process.wait(SECONDS_TO_CLOSE)
        except subprocess.TimeoutExpired:
            self._process.kill()
        self._process.communicate()


_PROGRAM = "import sys; from envs.vector.workers import serve; serve(int(sys.argv[1]))"


def serve(descriptor: int) -> None:
    """Answers the trainer until it hangs up."""
    # A job scheduler signals every process at once, and the trainer needs time to save.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_trainer, daemon=True).start()
    zero_pages.enable()
    connection = Connection(descriptor)
    with (
        contextlib.suppress(EOFError, ConnectionError),
        contextlib.closing(EnvGroup(*connection.recv())) as group,
    ):
        while True:
            connection.send_bytes(answer(group, connection.recv_bytes()))


def _exit_with_trainer() -> None:
    # Standard input ends when the trainer does, however it dies and even if an environment hangs.
    # A native call that hangs would block this thread too, so Linux is asked for a fatal SIGIO.
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)
    os.read(0, 1)
    os._exit(1)
