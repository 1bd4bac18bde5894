"""One old-style environment in a process of its own. This module is also that process's program."""

import contextlib
import functools
import os
import subprocess
import sys
import traceback
import weakref
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any

import cloudpickle

from envs.errors import EnvCrashError

_SECONDS_TO_CLOSE = 2.0
_PROGRAM = f"import sys; from {__name__} import serve; serve(int(sys.argv[1]))"


class ExternalProcess:
    """Forwards attributes and calls. With `blocking=False` it returns a function that waits.

    As with `envs.vector.workers`, the process is a fresh interpreter with random state of its own.
    """

    def __init__(self, constructor: Callable[[], Any]) -> None:
        pickled = cloudpickle.dumps(constructor)
        self._connection, remote = Pipe()
        with remote:
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, str(remote.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[remote.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(each or "." for each in sys.path)},
                process_group=0,  # Ctrl-C is for the program alone.
            )
        self.close = weakref.finalize(self, _end, process, self._connection)
        self._connection.send(pickled)

    @functools.cached_property
    def observation_space(self) -> Any:
        return self.__getattr__("observation_space")

    @functools.cached_property
    def action_space(self) -> Any:
        return self.__getattr__("action_space")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "_connection":
            raise AttributeError(name)
        is_method, value = self._request(name, None, {}, blocking=True)
        if is_method:
            return lambda *args, **kwargs: self._request(name, args, kwargs, blocking=True)
        return value

    def step(self, action: Any, blocking: bool = True) -> Any:
        return self._request("step", (action,), {}, blocking)

    def reset(self, blocking: bool = True) -> Any:
        return self._request("reset", (), {}, blocking)

    def _request(self, name: str, args: Any, kwargs: dict[str, Any], blocking: bool) -> Any:
        with contextlib.suppress(OSError):  # Receiving says why.
            self._connection.send((name, args, kwargs))
        return self._receive() if blocking else self._receive

    def _receive(self) -> Any:
        try:
            error, result = cloudpickle.loads(self._connection.recv_bytes())
        except (EOFError, OSError):
            raise EnvCrashError("The environment's process has ended.") from None
        if error:
            raise error
        return result


def _end(process: subprocess.Popen[bytes], connection: Connection) -> None:
    connection.close()
    try:
        process.wait(_SECONDS_TO_CLOSE)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def serve(descriptor: int) -> None:
    """Answers requests until the program hangs up."""
    connection = Connection(descriptor)
    with contextlib.suppress(EOFError, ConnectionError), contextlib.ExitStack() as stack:
        pickled = connection.recv()
        env, failure = None, None
        try:
            env = cloudpickle.loads(pickled)()
            stack.callback(getattr(env, "close", lambda: None))
        except Exception:
            failure = _crash()
        while True:
            request = connection.recv()
            try:
                reply = cloudpickle.dumps((failure, None) if failure else _answer(env, *request))
            except Exception:
                reply = cloudpickle.dumps((_crash(), None))
            connection.send_bytes(reply)


def _answer(env: Any, name: str, args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any]:
    """An error or a result. Without `args`, the request asks for the attribute itself."""
    if args is not None:
        return None, getattr(env, name)(*args, **kwargs)
    if not hasattr(env, name):
        return AttributeError(f"The environment has no attribute '{name}'."), None
    value = getattr(env, name)
    return None, (True, None) if callable(value) else (False, value)


def _crash() -> EnvCrashError:
    return EnvCrashError(f"An exception arose in the environment:\n{traceback.format_exc()}")
