"""Gathers a user's environment file, and what it may need, for the nodes of a cluster."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from envs.errors import ClusterError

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
    module, _, name = reference.rpartition(":")
    top = Path(module.partition(".")[0])
    if module.endswith(".py"):
        folder, reference = Path(module).parent, f"{Path(module).name}:{name}"
    elif module and (top.is_dir() or top.with_suffix(".py").is_file()):
        folder = Path.cwd()
    else:
        return reference
    for file in _within_limits(folder):
        copy = target / SUBFOLDER / file.relative_to(folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return reference


def _within_limits(folder: Path) -> list[Path]:
    chosen, size = [], 0
    for seen, file in enumerate(_files(folder)):
        if file.suffix.lower() in _SUFFIXES and file.is_file():
            chosen.append(file)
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
