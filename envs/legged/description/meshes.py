"""Finds and reads mesh files."""

import functools
import os
import re
import urllib.parse
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from envs.errors import EnvError

MAX_BYTES = 128 * 2**20
SUFFIXES = (".stl", ".obj", ".dae", ".ply", ".glb")
_HULL_DIRECTIONS = 64

_IN_PACKAGE = re.compile(r"(?:package://|model://|(?:file://)?\$\(find +)([^/)]+)\)?/+(.*)")


def find_mesh(reference: str, folder: Path) -> Path:
    """The file that a URDF in `folder` means by a path or a `package://` address."""
    text = reference.strip().replace("\\", "/")
    for spelling in (text, urllib.parse.unquote(text)):
        for candidate in _candidates(spelling, folder):
            if candidate.is_file():
                return _checked(candidate.resolve())
    advice = " Keep the URDF inside its package's folder, or set ROS_PACKAGE_PATH."
    raise EnvError(
        f"the mesh {reference!r} was not found in or above {folder}."
        + (advice if _IN_PACKAGE.fullmatch(text) else "")
    )


def _candidates(text: str, folder: Path) -> list[Path]:
    if not (match := _IN_PACKAGE.fullmatch(text)):
        return [place / text.removeprefix("file://") for place in (folder, folder.parent)]
    package, rest = match.groups()
    listed = os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep)
    places = [folder, *folder.parents, *(Path(each) for each in listed if each)]
    parts = PurePosixPath(rest).parts
    return [
        *(place / package / rest for place in places),
        *(place / rest for place in places),  # The package's folder was renamed.
        # The robot was copied out of a larger package.
        *(place.joinpath(*parts[skip:]) for skip in range(1, len(parts)) for place in places[:2]),
    ]


def _checked(file: Path) -> Path:
    if file.suffix.lower() not in SUFFIXES:
        raise EnvError(f"the mesh {file} must be one of these kinds: {', '.join(SUFFIXES)}.")
    if file.stat().st_size > MAX_BYTES:
        raise EnvError(f"the mesh {file} is larger than the limit of {MAX_BYTES // 2**20} MiB.")
    return file


def read_mesh(file: Path) -> Any:
    """The file's triangles in metres, as one `trimesh.Trimesh`."""
    import trimesh  # It takes half a second, and many robots collide with plain shapes alone.

    try:
        scene = trimesh.load_scene(file, skip_materials=True)
        if scene.units:
            scene = scene.convert_units("meters")
        mesh = scene.to_mesh()
    except Exception as error:  # Each format's reader fails in its own way.
        raise EnvError(f"The mesh {file} cannot be read: {error}") from None
    if not len(mesh.faces) or not np.isfinite(mesh.vertices).all():
        raise EnvError(f"The mesh {file} cannot be read: it holds no triangles.")
    return mesh


def hull_points(file: Path) -> np.ndarray:
    """The mesh's outermost vertices, of which there are few enough for fast collisions."""
    return _hull_points(file, file.stat().st_mtime_ns)


@functools.lru_cache(256)
def _hull_points(file: Path, changed_at: int) -> np.ndarray:
    vertices = np.asarray(read_mesh(file).vertices)
    turns = np.arange(_HULL_DIRECTIONS) * np.pi * (3 - np.sqrt(5))  # A Fibonacci sphere.
    heights = np.linspace(-1, 1, _HULL_DIRECTIONS)
    radii = np.sqrt(1 - heights**2)
    spread = np.stack([radii * np.cos(turns), radii * np.sin(turns), heights], 1)
    directions = [*spread, *np.eye(3), *-np.eye(3)]
    return vertices[np.unique([np.argmax(vertices @ direction) for direction in directions])]
