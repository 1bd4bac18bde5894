"""Gathers a user's environment file, and what it may need, for the nodes of a cluster."""

import os
import shutil
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from envs.compat.namesakes import OUR_PACKAGES, has_namesakes, our_folders
from envs.compat.user_code import MAIN, import_root
from envs.errors import ClusterError
from envs.registry import defining_module

MAX_BYTES = 100 * 2**20
MAX_FILES_SEEN = 20_000
# Ray puts its working directory first on the import path. One level down, a user's own envs/ or
# configs/ cannot hide ours.
SUBFOLDER = "shipped-files"
_SUFFIXES = {
    *(".py", ".json", ".yaml", ".yml", ".toml", ".txt", ".csv", ".npy", ".npz"),
    *(".urdf", ".sdf", ".xml", ".mjcf", ".bullet", ".obj", ".mtl", ".stl", ".dae", ".vtk"),
    *(".png", ".jpg", ".jpeg"),
}
# What marks a virtual environment, a conda environment and a run folder.
_FOREIGN_MARKS = {"pyvenv.cfg", "conda-meta", "versions.jsonl"}


def stage(reference: str, target: Path) -> str:
    """Copies the code that `reference` names into `target`'s `SUBFOLDER`, unless it is installed.

    Returns the reference by which a worker in that folder finds it.
    """
    module = defining_module(reference)
    top = Path(module.partition(".")[0])
    if module.endswith(".py"):
        file = Path(module).resolve()
        root = import_root(file)
        inside = file.relative_to(root)
        reference = f"{inside}:{reference.rpartition(':')[2]}"
        package = root / inside.parts[0]
        files = _files(root) if package == file else chain(_files(package), _code_in(root))
    elif module == MAIN:  # The class travels by itself, but not what it imports.
        root = Path(getattr(sys.modules[MAIN], "__file__", "notebook")).resolve().parent
        files = _code_in(root)
    elif module and _lies_here(top):
        root, files = Path.cwd(), _files(Path.cwd())
    else:
        return reference
    for file in _within_limits(root, files):
        copy = target / SUBFOLDER / file.relative_to(root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return reference


def _lies_here(top: Path) -> bool:
    if top.name in OUR_PACKAGES:
        return has_namesakes(Path.cwd())
    return top.is_dir() or top.with_suffix(".py").is_file()


def _code_in(folder: Path) -> Iterator[Path]:
    """Only the modules and packages of a folder, which may be as general as the user's home."""
    yield from folder.glob("[!.]*.py")
    for each in folder.iterdir():
        is_package = os.path.isfile(each / "__init__.py") or each.name in OUR_PACKAGES  # noqa: PTH113
        if is_package and each not in our_folders().values():
            yield from _files(each)


def _within_limits(folder: Path, files: Iterator[Path]) -> set[Path]:
    chosen, size = set(), 0
    for seen, file in enumerate(files):
        if file.suffix.lower() in _SUFFIXES and file not in chosen and file.is_file():
            chosen.add(file)
            size += file.stat().st_size
        if size > MAX_BYTES or seen >= MAX_FILES_SEEN:
            raise ClusterError(
                f"{folder} is too large to send to the cluster: the limits are "
                f"{MAX_BYTES // 2**20} MiB and {MAX_FILES_SEEN:,} files. "
                "Give the environment and its models a folder of their own."
            )
    return chosen


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder, followlinks=True):
        if Path(parent) != folder and _FOREIGN_MARKS & {*folders, *files}:
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in files if not name.startswith("."))
