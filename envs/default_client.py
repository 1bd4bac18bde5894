"""Lets environments that rely on PyBullet's default client share a process.

Code that calls `pybullet.stepSimulation()` without `physicsClientId` talks to client 0, so two
such environments in one worker would drive the same robot. The stock Kuka is written that way, and
so are many users' robots. In their modules we replace `pybullet` by a stand-in that sends such
calls to the client which the running environment connected.
"""

import contextlib
import dataclasses
import functools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium


@dataclasses.dataclass
class _Connection:
    direct_only: bool
    client: int | None = None


class _RoutedPyBullet:
    running: _Connection | None = None

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(sys.modules["pybullet"], name)
        if callable(attribute) and not isinstance(attribute, type):
            attribute = functools.partial(self._call, attribute)
        setattr(self, name, attribute)
        return attribute

    def _call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        client = self.running and self.running.client
        if not client or "physicsClientId" in kwargs:
            return function(*args, **kwargs)
        try:
            return function(*args, physicsClientId=client, **kwargs)
        except TypeError:  # The caller gave its client by position.
            return function(*args, **kwargs)

    def connect(self, method: int, *args: Any, **kwargs: Any) -> int:
        pybullet = sys.modules["pybullet"]
        if self.running and self.running.direct_only and method == pybullet.SHARED_MEMORY:
            return -1  # Stock environments would take over any server that the user has open.
        client = pybullet.connect(method, *args, **kwargs)
        if self.running and client >= 0:
            self.running.client = client
        return client

    def disconnect(self, physicsClientId: int | None = None) -> None:
        # Without an id it may come from another environment's finalizer; `close` does it instead.
        if physicsClientId is not None:
            sys.modules["pybullet"].disconnect(physicsClientId)
            if self.running and self.running.client == physicsClientId:
                self.running.client = None

    @contextlib.contextmanager
    def using(self, connection: _Connection) -> Iterator[None]:
        outer, self.running = self.running, connection
        try:
            yield
        finally:
            self.running = outer


_ROUTED = _RoutedPyBullet()


class _OwnClient(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env, connection: _Connection) -> None:
        super().__init__(env)
        self._connection = connection

    def reset(self, **kwargs: Any) -> Any:
        with _ROUTED.using(self._connection):
            return self.env.reset(**kwargs)

    def step(self, action: Any) -> Any:
        with _ROUTED.using(self._connection):
            return self.env.step(action)

    def render(self) -> Any:
        with _ROUTED.using(self._connection):
            return self.env.render()

    def close(self) -> None:
        with _ROUTED.using(self._connection):
            self.env.close()
            client = self._connection.client
            if client is not None and sys.modules["pybullet"].isConnected(client):
                _ROUTED.disconnect(client)


def with_own_client(
    constructor: Any, construct: Callable[[], gymnasium.Env], direct_only: bool = False
) -> gymnasium.Env:
    """Calls `construct`, and gives the environment a default client of its own."""
    while isinstance(constructor, functools.partial):
        constructor = constructor.func
    file = getattr(sys.modules.get(constructor.__module__), "__file__", None)
    if "pybullet" not in sys.modules or not file:
        return construct()
    _route_modules(Path(file).parent)
    if direct_only:
        _route_modules(Path(str(sys.modules["pybullet"].__file__)).parent / "pybullet_utils")
    connection = _Connection(direct_only)
    with _ROUTED.using(connection):
        return _OwnClient(construct(), connection)


def _route_modules(folder: Path) -> None:
    """Swaps in the stand-in wherever a module in or below `folder` has imported pybullet."""
    pybullet = sys.modules["pybullet"]
    for name, module in list(sys.modules.items()):
        namespace = getattr(module, "__dict__", {})
        file = str(namespace.get("__file__")).removeprefix(str(folder))
        nearby = file != str(namespace.get("__file__")) and "site-packages" not in file
        if nearby and not name.startswith("envs."):
            namespace.update(
                {key: _ROUTED for key, value in namespace.items() if value is pybullet}
            )
