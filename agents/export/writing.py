"""Checks an export, and moves its files into place only once all of them are written."""

import filecmp
import tempfile
from collections.abc import Callable
from pathlib import Path

from agents.legacy.export import write_original
from agents.runs.checkpoints import Checkpoint
from agents.runs.errors import RunError, writing_to
from agents.runs.opening import SavedRun, require_matching_sizes
from configs import Config
from envs.quiet import silenced
from envs.spaces import Spaces
from envs.vector.group import EnvRecipe

Writer = Callable[[Config, Checkpoint, Spaces, Path], None]
_JSON_NETWORKS = ("linear", "forward", "recurrent")  # What `NumpyPolicy` can compute.
_MAIN_FILES = {"savedmodel": "saved_model", "tflite": "policy.tflite", "json": "policy.json"}


def needs_environment(run: SavedRun, config: Config) -> bool:
    """Whether the ranges have to come from the environment, the checkpoint having none for it."""
    return run.is_original or (config.env, config.env_args) != (run.config.env, run.config.env_args)


def export(
    run: SavedRun, config: Config, checkpoint: Checkpoint, format: str, outdir: Path
) -> list[Path]:
    """Returns what it wrote. The caller has checked that the code in `config` is trusted."""
    if format == "json" and config.network not in _JSON_NETWORKS:
        raise RunError(
            f"JSON holds only the built-in networks, not {config.network}. "
            "Use --format=savedmodel or --format=tflite."
        )
    if format in _MAIN_FILES:
        _refuse_existing(outdir / _MAIN_FILES[format])
    elif any(outdir.glob("*")):
        raise RunError(f"{outdir} is not empty, and this format is a run folder of its own.")
    spaces = checkpoint.spaces
    if not spaces or needs_environment(run, config):
        spaces = EnvRecipe(config.env, config.env_args, config.max_length).probe()
        require_matching_sizes(checkpoint, config, spaces)
    if format == "original":  # Its config records the folder, so it is written in place.
        write_original(config, checkpoint, spaces, outdir.absolute())
        return [outdir]
    # Beside the destination, so that moving the files is a matter of renaming them.
    nearest_folder = next(each for each in (outdir, *outdir.absolute().parents) if each.exists())
    with writing_to(outdir), tempfile.TemporaryDirectory(".partial", ".", nearest_folder) as name:
        _writer(format)(config, checkpoint, spaces, Path(name).absolute())
        moves = {path: outdir / path.name for path in sorted(Path(name).iterdir())}
        for source, target in moves.items():
            if not (target.is_file() and filecmp.cmp(source, target, shallow=False)):
                _refuse_existing(target)
        outdir.mkdir(parents=True, exist_ok=True)
        return [source.replace(target) for source, target in moves.items()]


def _refuse_existing(path: Path) -> None:
    if path.exists():
        raise RunError(f"{path} exists already. Remove it, or choose another --outdir.")


def _writer(format: str) -> Writer:
    with silenced():  # These load TensorFlow.
        from agents.export.json_format import write_json
        from agents.export.tensorflow_formats import write_savedmodel, write_tflite
    return {"savedmodel": write_savedmodel, "tflite": write_tflite, "json": write_json}[format]
