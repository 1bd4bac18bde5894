"""Lets a user's own `envs`, `agents` or `configs` live in one process with ours.

Theirs is loaded inside a private package that stands for their folder. An import statement in a
file of that folder gets their module where they have one, and ours where they do not. All other
code gets ours, unless it asks for a module that only they have.
"""

import builtins
import functools
import hashlib
import importlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

OUR_PACKAGES = ("agents", "configs", "envs")
_PYTHON_IMPORT = builtins.__import__
_folders: list[Path] = []  # Those that hold a namesake, the latest first.


def private_package(folder: Path) -> str:
    """The name of a package whose modules are the files of `folder`."""
    name = f"_user_{hashlib.sha256(bytes(folder)).hexdigest()[:8]}"
    if name not in sys.modules:
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[name] = importlib.util.module_from_spec(spec)
    return name


def has_namesakes(folder: Path) -> bool:
    is_this_project = all(map(Path.exists, (folder / "agents/legacy", folder / "envs/registry.py")))
    return not is_this_project and any(_holds_code(folder / name) for name in OUR_PACKAGES)


def adopt(folder: Path) -> None:
    """Makes the namesakes in a user's folder importable, if it has any."""
    if not has_namesakes(folder):
        return
    if not _folders:
        builtins.__import__ = _import
        sys.meta_path.insert(0, _OnlyTheirs())
    _folders[:] = dict.fromkeys([folder, *_folders])


def resolve(name: str, folders: Iterable[Path] | None = None, wanted: Sequence[str] = ()) -> str:
    """The module that a user means by `name`, from which they import the names in `wanted`."""
    parts = name.split(".")
    if parts[0] not in OUR_PACKAGES:
        return name
    for folder in _folders if folders is None else folders:
        path = folder.joinpath(*parts)
        if folder not in _folders or not _holds_code(path):
            continue
        # A folder without __init__.py has nothing to offer but its files.
        is_module = path.with_suffix(".py").is_file() or (path / "__init__.py").is_file()
        if is_module or not _is_ours(name) or any(_holds_code(path / each) for each in wanted):
            return f"{private_package(folder)}.{name}"
    return name


def load(name: str) -> ModuleType:
    """Imports a module that `resolve` named. What it lacks, it takes from ours of its name."""
    module = importlib.import_module(name)
    package, *parts = name.split(".")
    if package.startswith("_user_"):
        for depth in range(1, len(parts) + 1):
            ours = ".".join(parts[:depth])
            if _is_ours(ours):
                theirs = sys.modules[f"{package}.{ours}"]
                vars(theirs).setdefault("__getattr__", functools.partial(_borrow, theirs, ours))
    return module


def _borrow(theirs: ModuleType, ours: str, name: str) -> Any:
    own_files = (Path(folder, name) for folder in vars(theirs).get("__path__", ()))
    if name.startswith("_") or any(map(_holds_code, own_files)):
        raise AttributeError(f"module '{ours}' has no attribute '{name}'")
    if _is_ours(f"{ours}.{name}"):
        return importlib.import_module(f"{ours}.{name}")
    return getattr(importlib.import_module(ours), name)


def _import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> ModuleType:
    top = name.partition(".")[0]
    if level or top not in OUR_PACKAGES:
        return _PYTHON_IMPORT(name, globals, locals, fromlist, level)
    folders = _folders_of((globals or {}).get("__file__") or "")
    meant = resolve(name, folders, fromlist or ())
    load(meant)
    module = _PYTHON_IMPORT(meant, globals, locals, fromlist)
    if fromlist:
        return module
    # `import envs.a` binds the name `envs`, through which both theirs and ours must be reachable.
    their_tops = (f"{private_package(folder)}.{top}" for folder in folders)
    return next((load(each) for each in their_tops if each in sys.modules), module)


def _folders_of(file: str) -> list[Path]:
    """The adopted folders to which a file belongs. A virtual environment inside one does not."""
    path = Path(file)
    if "site-packages" in path.parts or any(map(path.is_relative_to, our_folders().values())):
        return []
    return [folder for folder in _folders if path.is_relative_to(folder)]


@functools.cache
def our_folders() -> dict[str, Path]:
    specs = filter(None, map(importlib.util.find_spec, OUR_PACKAGES))
    return {spec.name: Path(spec.origin).parent for spec in specs if spec.origin}


def _is_ours(name: str) -> bool:
    top, *rest = name.split(".")
    return top in our_folders() and _holds_code(our_folders()[top].joinpath(*rest))


def _holds_code(path: Path) -> bool:
    return path.with_suffix(".py").is_file() or any(path.rglob("*.py"))


class _OnlyTheirs(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Serves `importlib.import_module("envs.theirs")`, which does not say who is asking."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if "." not in name or resolve(name) == name or _is_ours(name):
            return None
        return ModuleSpec(name, self)

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = load(resolve(module.__name__))
