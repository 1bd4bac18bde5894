"""Checks an export, and moves its files into place only once all of them are written."""

import contextlib
import filecmp
import json
import os
import tempfile
from pathlib import Path
from typing import Any

from absl import logging

from agents.export.interface import interface_of
from agents.legacy.export import write_original
from agents.runs.checkpoints import Checkpoint
from agents.runs.errors import RunError, writing_to
from agents.runs.fitting import fitted_spaces
from agents.runs.opening import SavedRun
from configs import Config
from envs.errors import EnvError
from envs.labels import Labels
from envs.quiet import silenced
from envs.spaces import Spaces
from envs.vector.group import EnvRecipe

_DESCRIBED_NETWORKS = ("linear", "forward", "recurrent")  # What `NumpyPolicy` can compute.
_DESCRIBED_FORMATS = {"json": "JSON", "onnx": "The ONNX export", "c": "The C export"}
_MAIN_FILES = {
    "savedmodel": ["saved_model"],
    "tflite": ["policy.tflite"],
    "json": ["policy.json"],
    "onnx": ["policy.onnx"],
    "c": ["policy.c", "policy.h"],
}


def needs_environment(run: SavedRun, config: Config) -> bool:
    """Whether the ranges have to come from the environment, the checkpoint having none for it."""
    return run.is_original or (config.env, config.env_args) != (run.config.env, run.config.env_args)


def export(
    run: SavedRun,
    config: Config,
    checkpoint: Checkpoint,
    format: str,
    outdir: Path,
    trusts_environment: bool = True,
) -> list[Path]:
    """Returns what it wrote. The caller has checked that the code that it needs is trusted."""
    if format in _DESCRIBED_FORMATS and config.network not in _DESCRIBED_NETWORKS:
        raise RunError(
            f"{_DESCRIBED_FORMATS[format]} holds only the built-in networks, not {config.network}. "
            "Use --format=savedmodel or --format=tflite."
        )
    for name in _MAIN_FILES.get(format, ()):
        _refuse_existing(outdir / name)
    if format == "original" and any(outdir.glob("*")):
        raise RunError(f"{outdir} is not empty, and this format is a run folder of its own.")
    recipe, spaces = EnvRecipe(config.env, config.env_args, config.max_length), checkpoint.spaces
    if not spaces or needs_environment(run, config):
        spaces = fitted_spaces(checkpoint, config, recipe.probe())
    spaces = spaces.scaled_by(config.scale_observ)
    if format == "original":  # Its config records the folder, so it is written in place.
        write_original(config, checkpoint, spaces, outdir.absolute())
        return [outdir]
    # Beside the destination, so that moving the files is a matter of renaming them.
    nearest_folder = next(each for each in (outdir, *outdir.absolute().parents) if each.exists())
    with writing_to(outdir), tempfile.TemporaryDirectory(".partial", ".", nearest_folder) as name:
        interface = interface_of(spaces, _labels(recipe, trusts_environment))
        _write(format, config, checkpoint, spaces, interface, Path(name).absolute())
        moves = {path: outdir / path.name for path in sorted(Path(name).iterdir())}
        for source, target in moves.items():
            if not (target.is_file() and filecmp.cmp(source, target, shallow=False)):
                _refuse_existing(target)
        outdir.mkdir(parents=True, exist_ok=True)
        return [source.replace(target) for source, target in moves.items()]


def _refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise RunError(f"{path} exists already. Remove it, or choose another --outdir.")


def _labels(recipe: EnvRecipe, trusts_environment: bool) -> Labels:
    """From the environment. The policy is whole without them, so their absence is no error."""
    remedy = "Pass --trust_config to let the environment say."
    if trusts_environment:
        try:
            with contextlib.closing(recipe.make()) as env:
                return Labels.of(env)
        except EnvError as error:
            remedy = str(error)
    logging.warning(
        "The export states no control period or names, which the checkpoint lacks. %s", remedy
    )
    return Labels()


def _write(
    format: str,
    config: Config,
    checkpoint: Checkpoint,
    spaces: Spaces,
    interface: dict[str, Any],
    folder: Path,
) -> None:
    with silenced():  # These load TensorFlow and ONNX, which the checks should not wait for.
        from agents.export import c_format, json_format, onnx_format, tensorflow_formats
    if format == "savedmodel":
        tensorflow_formats.write_savedmodel(config, checkpoint, spaces, interface, folder)
    elif format == "tflite":
        tensorflow_formats.write_tflite(config, checkpoint, spaces, interface, folder)
    elif format == "json":
        json_format.write_json(config, checkpoint, spaces, folder)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            json_format.write_json(config, checkpoint, spaces, Path(scratch))
            description = json.loads(Path(scratch, "policy.json").read_bytes())
        write = {"onnx": onnx_format.write_onnx, "c": c_format.write_c}[format]
        write(description | {"interface": interface}, folder)
