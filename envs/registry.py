"""Finds an environment by its id or reference, wherever it is defined."""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator

from configs.errors import nearest
from envs.compat import user_code
from envs.compat.old_gym import OldGymEnv, old_gym_specs
from envs.errors import EnvError
from envs.our_tasks import NAMESPACE, OUR_TASKS
from envs.quiet import silenced

STOCK_PREFIX = "stock/"
# The constructor argument with which an old environment opens its window.
_WINDOW_ARGUMENTS = ("render", "renders")
# These never use PyBullet's default client.
_TIDY_PACKAGES = ("envs.", "gymnasium.")


def make(id: str | Callable[..., Any], **kwargs: Any) -> gymnasium.Env:
    """Returns a Gymnasium environment.

    `id` is a PyBullet id (our version, where we have one), `stock/ID` for PyBullet's own, a
    Gymnasium or gym id, `FILE.py:NAME`, `package.module:NAME`, or a constructor. NAME is a class,
    a function, or an id that the module registers. `render_mode` and `max_episode_steps` mean
    what they do in `gymnasium.make`; other arguments go to the constructor.
    """
    if callable(id):
        return _construct(id, kwargs)
    module, _, name = id.rpartition(":")
    if module and name.isidentifier():
        return _construct(user_code.load_object(id), kwargs)
    if module:
        user_code.load_module(module)
    elif name in OUR_TASKS:
        name = f"{NAMESPACE}/{name}"
    if name in gymnasium.registry:
        return _make_registered(name, kwargs)
    return _make_old(name.removeprefix(STOCK_PREFIX), kwargs)


def _make_registered(id: str, kwargs: dict[str, Any]) -> gymnasium.Env:
    entry_point: Any = gymnasium.spec(id).entry_point
    try:
        constructor = load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point
    except gymnasium.error.DependencyNotInstalled as error:
        if "mujoco" in str(entry_point):
            raise EnvError(f"{id} needs the mujoco extra: pip install '.[mujoco]'") from None
        raise EnvError(f"{id}: {error}") from None
    _refuse_unknown(constructor, kwargs.keys() - {"max_episode_steps", "disable_env_checker"})

    def construct() -> gymnasium.Env:
        return gymnasium.make(id, **{"disable_env_checker": True, **kwargs})

    return construct() if _is_in(constructor, _TIDY_PACKAGES) else with_own_client(construct)


def _make_old(id: str, kwargs: dict[str, Any]) -> gymnasium.Env:
    specs = old_gym_specs()
    if id not in specs:
        known = [*OUR_TASKS, *gymnasium.registry, *specs]
        raise EnvError(f"Unknown environment '{id}'.{nearest(id, known)}")
    spec, path = specs[id], list(sys.path)
    try:
        with silenced():
            entry_point = spec.entry_point
            constructor = entry_point if callable(entry_point) else load_env_creator(entry_point)
    except TypeError as error:
        if "Descriptors" not in str(error):
            raise
        raise EnvError(
            f"The stock {id} imports only with PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION=python."
        ) from None
    finally:
        # Stock modules put their folders first, where PyBullet's `agents` would hide ours.
        sys.path[:] = dict.fromkeys([*path, *sys.path])
    defaults = {**spec.kwargs, "max_episode_steps": spec.max_episode_steps}
    return _construct(constructor, {**defaults, **kwargs})


def _construct(constructor: Callable[..., Any], kwargs: dict[str, Any]) -> gymnasium.Env:
    kwargs = dict(kwargs)
    limit = kwargs.pop("max_episode_steps", None)
    render_mode = kwargs.pop("render_mode", None)
    if render_mode:
        kwargs |= _render_arguments(constructor, render_mode)
    _refuse_unknown(constructor, kwargs)
    is_stock = _is_in(constructor, ("pybullet_envs.",))

    def construct() -> gymnasium.Env:
        with silenced() if is_stock else contextlib.nullcontext():
            env = constructor(**kwargs)
        for name in ("observation_space", "action_space", "reset", "step"):
            if getattr(env, name, None) is None:
                raise EnvError(f"{type(env).__name__} is not an environment: it has no {name}.")
        if not isinstance(env, gymnasium.Env):
            return OldGymEnv(env, render_mode, is_stock)
        if render_mode and type(env).render is gymnasium.Env.render:
            raise EnvError(
                f"{type(env).__name__} has no render(), so it can be scored (--novideo) "
                "but not filmed."
            )
        if render_mode and not env.render_mode:
            env.unwrapped.render_mode = render_mode
        return env

    tidy = _is_in(constructor, _TIDY_PACKAGES)
    env = construct() if tidy else with_own_client(construct, direct_only=is_stock)
    return gymnasium.wrappers.TimeLimit(env, limit) if limit else env


def with_own_client(construct: Callable[[], gymnasium.Env], **options: bool) -> gymnasium.Env:
    from envs.compat.internals import default_client

    return default_client.with_own_client(construct, **options)


def _render_arguments(constructor: Callable[..., Any], mode: str) -> dict[str, Any]:
    parameters = inspect.signature(constructor).parameters
    is_new = isinstance(constructor, type) and issubclass(constructor, gymnasium.Env)
    if "render_mode" in parameters or (is_new and _takes_any(constructor)):
        return {"render_mode": mode}
    return {name: True for name in _WINDOW_ARGUMENTS if name in parameters and mode == "human"}


def _refuse_unknown(constructor: Callable[..., Any], names: Iterable[str]) -> None:
    parameters = inspect.signature(constructor).parameters
    for name in names:
        if name not in parameters and not _takes_any(constructor):
            hint = nearest(name, parameters)
            raise EnvError(f"The environment takes no argument '{name}'.{hint}")


def _takes_any(constructor: Callable[..., Any]) -> bool:
    parameters = inspect.signature(constructor).parameters.values()
    return any(each.kind is each.VAR_KEYWORD for each in parameters)


def _is_in(constructor: Callable[..., Any], packages: tuple[str, ...]) -> bool:
    while isinstance(constructor, functools.partial):
        constructor = constructor.func
    return isinstance(constructor, type) and constructor.__module__.startswith(packages)
