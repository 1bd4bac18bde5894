"""Where the original's run folders are, and how to make a variation of one."""

import shutil
from pathlib import Path

import pybullet_data
import pytest

REPO = Path(__file__).parents[3]
RUNS = REPO / "tests" / "data" / "runs"
PUBLIC = REPO.parent / "shared" / "reference" / "public"
SHIPPED = Path(pybullet_data.getDataPath(), "policies", "ppo")
needs_public = pytest.mark.skipif(not PUBLIC.is_dir(), reason="needs ../shared")


def copy_of(name, folder, replacements=()):
    """A copy of a recorded run, with (old, new) replacements in the text of its config."""
    shutil.copytree(RUNS / name, folder, copy_function=shutil.copyfile)
    text = (folder / "config.yaml").read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    (folder / "config.yaml").write_text(text)
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
