"""Finds an environment by its id or reference, wherever it is defined."""

import contextlib
import inspect
import sys
from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium.envs.registration import load_env_creator

from configs.errors import nearest
from envs import user_code
from envs.default_client import with_own_client
from envs.errors import EnvError
from envs.old_gym import OldGymEnv, old_gym_specs
from envs.quiet import silenced

NAMESPACE = "minitaur_ppo"
STOCK_PREFIX = "stock/"
_EPISODE_STEPS = 1000
OUR_TASKS = {
    "MinitaurBulletEnv-v0": "envs.minitaur:MinitaurBulletEnv",
    "MinitaurBulletDuckEnv-v0": "envs.minitaur:MinitaurBulletDuckEnv",
    "MinitaurReactiveEnv-v0": "envs.minitaur:MinitaurReactiveEnv",
    "MinitaurTrottingEnv-v0": "envs.minitaur:MinitaurTrottingEnv",
    "HopperBulletEnv-v0": "envs.walkers:HopperBulletEnv",
    "Walker2DBulletEnv-v0": "envs.walkers:Walker2DBulletEnv",
    "HalfCheetahBulletEnv-v0": "envs.walkers:HalfCheetahBulletEnv",
    "AntBulletEnv-v0": "envs.walkers:AntBulletEnv",
    "HumanoidBulletEnv-v0": "envs.walkers:HumanoidBulletEnv",
}
for _id, _entry_point in OUR_TASKS.items():
    gymnasium.register(
        f"{NAMESPACE}/{_id}",
        _entry_point,
        max_episode_steps=_EPISODE_STEPS,
        disable_env_checker=True,
    )

# The constructor argument with which an old environment opens its window.
_WINDOW_ARGUMENTS = ("render", "renders")


def make(id: str | Callable[..., Any], **kwargs: Any) -> gymnasium.Env:
    """Returns a Gymnasium environment.

    `id` is a PyBullet id (our version, where we have one), `stock/ID` for PyBullet's own, a
    Gymnasium or gym id, `FILE.py:NAME`, `package.module:NAME`, or a constructor. NAME is a class,
    a function, or an id that the module registers. `render_mode` and `max_episode_steps` mean
    what they do in `gymnasium.make`; other arguments go to the constructor.
    """
    if callable(id):
        return _construct(id, kwargs)
    if ":" in id:
        module, _, name = id.rpartition(":")
        if name.isidentifier():
            return _construct(user_code.load_object(id), kwargs)
        user_code.load_module(module)
        id = name
    if id in OUR_TASKS:
        id = f"{NAMESPACE}/{id}"
    if id in gymnasium.registry:
        return _make_registered(id, kwargs)
    return _make_old(id.removeprefix(STOCK_PREFIX), kwargs)


def _make_registered(id: str, kwargs: dict[str, Any]) -> gymnasium.Env:
    entry_point = gymnasium.spec(id).entry_point
    try:
        constructor = load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point
    except gymnasium.error.DependencyNotInstalled as error:
        if "mujoco" in str(entry_point):
            raise EnvError(f"{id} needs the mujoco extra: pip install '.[mujoco]'") from None
        raise EnvError(f"{id}: {error}") from None

    def construct() -> gymnasium.Env:
        return gymnasium.make(id, **{"disable_env_checker": True, **kwargs})

    if str(entry_point).startswith(("envs.", "gymnasium.")):
        return construct()
    return with_own_client(constructor, construct)


def _make_old(id: str, kwargs: dict[str, Any]) -> gymnasium.Env:
    specs = old_gym_specs()
    if id not in specs:
        known = [*OUR_TASKS, *gymnasium.registry, *specs]
        raise EnvError(f"Unknown environment '{id}'.{nearest(id, known)}")
    spec = specs[id]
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
    defaults = {**spec.kwargs, "max_episode_steps": spec.max_episode_steps}
    return _construct(constructor, {**defaults, **kwargs})


def _construct(constructor: Callable[..., Any], kwargs: dict[str, Any]) -> gymnasium.Env:
    kwargs = dict(kwargs)
    limit = kwargs.pop("max_episode_steps", None)
    render_mode = kwargs.pop("render_mode", None)
    parameters = inspect.signature(constructor).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    is_new = isinstance(constructor, type) and issubclass(constructor, gymnasium.Env)
    if render_mode and ("render_mode" in parameters or (takes_any and is_new)):
        kwargs["render_mode"] = render_mode
    elif render_mode == "human":
        kwargs |= {name: True for name in _WINDOW_ARGUMENTS if name in parameters}
    for name in () if takes_any else kwargs.keys() - parameters.keys():
        raise EnvError(f"The environment takes no argument '{name}'.{nearest(name, parameters)}")
    is_stock = getattr(constructor, "__module__", "").startswith("pybullet_envs.")

    def construct() -> gymnasium.Env:
        with silenced() if is_stock else contextlib.nullcontext():
            env = constructor(**kwargs)
        return env if isinstance(env, gymnasium.Env) else OldGymEnv(env, render_mode, is_stock)

    if "pybullet" in sys.modules:
        env = with_own_client(constructor, construct, is_stock)
    else:
        env = construct()
    return gymnasium.wrappers.TimeLimit(env, limit) if limit else env
