"""Checks an export, and moves its files into place only once all of them are written."""

import dataclasses
import filecmp
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from absl import logging

from agents.export.additions import Additions
from agents.export.c_format import write_c, write_c_controller
from agents.export.controller_program import controller_program, pilot_of, program_of
from agents.export.json_format import (
    description_of,
    interface_of,
    write_json,
    write_json_controller,
)
from agents.export.legged import robot_of
from agents.export.onnx import write_onnx
from agents.export.original import write_original
from agents.export.policy_program import policy_program
from agents.export.programs import Recipe, write_sources
from agents.runs.checkpoints import Checkpoint
from agents.runs.errors import RunError, writing_to
from agents.runs.matching import matched_spaces
from agents.runs.opening import SavedRun
from agents.runs.verdict import warn_if_poor
from configs import Config, ConfigError
from configs.built_in import NETWORKS
from envs.errors import EnvError
from envs.legged.controller.pilot import Pilots
from envs.legged.controller.whole import WholeController
from envs.our_tasks import is_legged
from envs.quiet import silenced
from envs.spaces import Spaces
from envs.spaces.labels import Labels
from envs.vector.group import EnvRecipe

_NONE = Additions()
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
    additions: Additions = _NONE,
    with_controller: bool = True,
) -> list[Path]:
    """Returns what it wrote. The caller has checked that the code that it needs is trusted.

    If a legged robot's controller cannot be made, it writes the policy and then raises an error.
    """
    with_controller &= format in _DESCRIBED_FORMATS
    if additions.flag and not with_controller:
        raise RunError(
            f"{additions.flag} adds to the controller, which only c, onnx and json write, and not "
            "with --nocontroller."
        )
    if format in _DESCRIBED_FORMATS and config.network not in NETWORKS:
        raise RunError(
            f"{_DESCRIBED_FORMATS[format]} holds only the built-in networks, not {config.network}. "
            "Use --format=savedmodel or --format=tflite."
        )
    if format in ("json", "c") and config.network == "cnn":
        raise RunError(
            f"{_DESCRIBED_FORMATS[format]} cannot hold the convolutions of network: cnn. "
            "Use --format=onnx, --format=tflite or --format=savedmodel."
        )
    for name in _MAIN_FILES.get(format, ()):
        _refuse_existing(outdir / name)
    if format == "original" and any(outdir.glob("*")):
        raise RunError(f"{outdir} is not empty, and this format is a run folder of its own.")
    warn_if_poor(run.folder, run.config, checkpoint.step)
    recipe, spaces = EnvRecipe(config.env, config.env_args, config.max_length), checkpoint.spaces
    if not spaces or needs_environment(run, config):
        spaces = matched_spaces(checkpoint, config, recipe.probe())
    elif format != "original":
        spaces = _labelled(spaces, recipe, trusts_environment)
    unscaled, spaces = spaces, spaces.scaled_by(config.scale_observ)
    robot, obstacle = None, None
    if with_controller and is_legged(config.env_args):
        try:
            robot = robot_of(config, trusts_environment)
        except (EnvError, ConfigError) as error:
            if additions.flag:
                raise
            obstacle = error
    additions.require_walker(robot)

    def write(folder: Path) -> None:
        if format == "original":
            write_original(config, checkpoint, spaces, folder, outdir.absolute())
        else:
            _write(format, config, checkpoint, spaces, folder)
        if robot:
            main = pilot_of(robot, program_of(config, checkpoint, unscaled))
            _write_controller(format, WholeController(Pilots(main, *additions)), checkpoint, folder)

    written = _put_in_place(write, outdir)
    if obstacle:
        raise RunError(
            f"The export in {outdir} has the policy, but no controller. {obstacle}\n"
            "If you need only the policy, pass --nocontroller."
        )
    return written


def export_program(
    run: SavedRun,
    config: Config,
    checkpoint: Checkpoint,
    recipe: Recipe,
    outdir: Path,
    trusts_environment: bool = True,
    additions: Additions = _NONE,
) -> list[Path]:
    """Writes a legged robot's controller with a program that runs it, and returns what it wrote."""
    if not is_legged(config.env_args):
        raise RunError(f"--program needs the run of a legged robot, and this is of {config.env}.")
    warn_if_poor(run.folder, run.config, checkpoint.step)
    robot, spaces = robot_of(config, trusts_environment), checkpoint.spaces
    if not spaces or needs_environment(run, config):
        task = EnvRecipe(config.env, config.env_args, config.max_length)
        spaces = matched_spaces(checkpoint, config, task.probe())
    additions.require_walker(robot)
    main = pilot_of(robot, program_of(config, checkpoint, spaces))
    whole = WholeController(Pilots(main, *additions))

    def write(folder: Path) -> None:
        write_sources(recipe, whole.deployment, folder)
        (folder / recipe.CONTROLLER_FOLDER).mkdir(parents=True, exist_ok=True)
        _write_controller(recipe.FORMAT, whole, checkpoint, folder / recipe.CONTROLLER_FOLDER)

    return _put_in_place(write, outdir)


def _put_in_place(write: Callable[[Path], None], outdir: Path) -> list[Path]:
    # Beside the destination, so that moving the files is a matter of renaming them.
    nearest_folder = next(each for each in (outdir, *outdir.absolute().parents) if each.exists())
    with writing_to(outdir), tempfile.TemporaryDirectory(".partial", ".", nearest_folder) as name:
        write(Path(name).absolute())
        moves = {path: outdir / path.name for path in sorted(Path(name).iterdir())}
        for source, target in moves.items():
            if not (target.is_file() and filecmp.cmp(source, target, shallow=False)):
                _refuse_existing(target)
        outdir.mkdir(parents=True, exist_ok=True)
        return [source.replace(target) for source, target in moves.items()]


def _refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise RunError(f"{path} exists already. Remove it, or choose another --outdir.")


def _labelled(spaces: Spaces, recipe: EnvRecipe, trusts_environment: bool) -> Spaces:
    """Asks the environment for the labels that older checkpoints lack, if it can be made."""
    if spaces.labels != Labels():
        return spaces
    remedy = "If the environment has them, pass --trust_config."
    if trusts_environment:
        try:
            found = recipe.probe()
        except (EnvError, ConfigError) as error:  # The policy is whole without them.
            remedy = str(error)
        else:
            layout = spaces.observ_entries, spaces.observ_size
            if not spaces.entry_sizes and (found.observ_entries, found.observ_size) == layout:
                spaces = dataclasses.replace(spaces, entry_sizes=found.entry_sizes)
            return dataclasses.replace(spaces, labels=found.labels)
    logging.warning(
        "The export states no control period or names, since the checkpoint has none. %s", remedy
    )
    return spaces


def _write(
    format: str, config: Config, checkpoint: Checkpoint, spaces: Spaces, folder: Path
) -> None:
    interface = interface_of(spaces, config.policy_inputs)
    if format not in _DESCRIBED_FORMATS:
        with silenced():  # Only these formats need TensorFlow.
            from agents.export.tensorflow_formats import convert_to_tflite, write_savedmodel
        write_savedmodel(config, checkpoint, spaces, interface, folder)
        if format == "tflite":
            convert_to_tflite(folder)
        return
    description = description_of(config, checkpoint, spaces, interface)
    if format == "json":
        write_json(description, folder)
    elif format == "c":
        write_c(description, policy_program(description), folder)
    else:
        packing = spaces.for_policy(config.policy_inputs).packing
        write_onnx(policy_program(description, packing), interface, folder / "policy.onnx")


def _write_controller(
    format: str, whole: WholeController, checkpoint: Checkpoint, folder: Path
) -> None:
    robot, program = whole.deployment, controller_program(whole)
    if format == "json":
        write_json_controller(program, robot.interface(), folder)
    elif format == "c":
        write_c_controller(robot, program, checkpoint.step, folder)
    else:
        write_onnx(program, robot.interface(), folder / "controller.onnx")
