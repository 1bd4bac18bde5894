"""Reads the run folders of PyBullet's two agents and of their forks."""

from pathlib import Path

from configs import yaml_files


def is_original_config(path: Path) -> bool:
    root = yaml_files.compose(yaml_files.read_source(path), path)
    return root is not None and "python/" in str(root.tag)
