"""Lists the public surface as plain data. `python -m tests.surface` prints it, for a release."""

import importlib
import inspect
import json
import pkgutil
import typing

import agents
import agents.legacy
import configs
from agents.evaluation.estimates import Estimate
from agents.evaluation.measuring import Measurement
from agents.evaluation.recording import Trace
from agents.training.interface import Run
from agents.training.progress import Progress
from envs import minitaur, walkers

COMMANDS = ("train", "visualize", "evaluate", "export", "sweep", "plot")
# What agents.train and agents.evaluate hand out. Users read these and never make them.
RETURNED = (Run, Progress, Measurement, Estimate, Trace)
# The rest of agents.legacy reads and writes files, and is not the original's interface.
OLD_PACKAGES = ("ppo", "scripts", "tools")


def parameters(function):
    """Each parameter's name, kind and, where it is plain data, its default."""
    listed = []
    for each in inspect.signature(function).parameters.values():
        default = "required" if each.default is each.empty else "optional"
        if isinstance(each.default, bool | int | float | str | None):
            default = repr(each.default)
        listed.append(f"{each.name} {each.kind.name.lower()} {default}")
    return listed


def callables(name, thing):
    if inspect.isfunction(thing):
        return {name: parameters(thing)}
    if not inspect.isclass(thing):
        return {name: []}
    if issubclass(thing, Exception | configs.Config | dict):
        return {name: []}
    found = {name: parameters(thing)}
    for key, member in inspect.getmembers(thing):
        if not key.startswith("_") and isinstance(member, property):
            found[f"{name}.{key}"] = []
        elif not key.startswith("_") and is_ours(member) and callable(member):
            found[f"{name}.{key}"] = parameters(member)
    return found


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith(("agents.", "envs.", "configs."))


def names():
    found = {}
    for module in (agents, configs, importlib.import_module("envs"), minitaur, walkers):
        for name in module.__all__:
            found |= callables(f"{module.__name__}.{name}", getattr(module, name))
    for kind in RETURNED:
        found |= callables(kind.__name__, kind)
        found |= {f"{kind.__name__}.{key}": [] for key in inspect.get_annotations(kind)}
        del found[kind.__name__]
    old = ["agents.legacy.simple_ppo_agent"]
    for package in OLD_PACKAGES:
        path = importlib.import_module(f"agents.legacy.{package}").__path__
        old += [each.name for each in pkgutil.iter_modules(path, f"agents.legacy.{package}.")]
    for module in map(importlib.import_module, old):
        for name, thing in vars(module).items():
            if not name.startswith("_") and getattr(thing, "__module__", "") == module.__name__:
                found |= callables(f"{module.__name__}.{name}", thing)
    return found


def flags():
    found = {}
    for command in COMMANDS:
        values = importlib.reload(importlib.import_module(f"agents.cli.{command}")).FLAGS
        for name in values:
            choices = getattr(values[name].parser, "enum_values", [])
            found[f"{command} --{name}"] = [f"default {values[name].default!r}", *choices]
    return found


def settings():
    found = {}
    for name, field in configs.Config.model_fields.items():
        is_choice = typing.get_origin(field.annotation) is typing.Literal
        choices = typing.get_args(field.annotation) if is_choice else ()
        found[name] = [f"default {field.default!r}", *choices]
    return found


def surface():
    presets = {name: [] for name in configs.preset_descriptions()}
    return {"names": names(), "flags": flags(), "settings": settings(), "configs": presets}


if __name__ == "__main__":
    parts = [
        f'"{kind}": {{\n'
        + ",\n".join(f"{json.dumps(name)}: {json.dumps(facts)}" for name, facts in found.items())
        + "\n}"
        for kind, found in surface().items()
    ]
    print("{\n" + ",\n".join(parts) + "\n}")
