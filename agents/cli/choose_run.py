"""Works out from the train command's flags which config runs in which folder, from which start."""

import dataclasses
from pathlib import Path

from absl import logging

from agents.cli.command import UsageError
from agents.runs.folder import CONFIG_NAME, plain_name
from agents.runs.opening import SavedRun, open_run
from agents.training.fine_tuning import starting_from
from agents.training.launch import Launch
from configs import loading
from configs.request import Change


@dataclasses.dataclass(frozen=True)
class Request:
    logdir: Path
    timestamp: str
    overrides: list[str]
    trust_config: bool
    init_from: str | None = None
    checkpoint: str | None = None  # Of `init_from`.
    skill: str | None = None
    suffix: str | None = None  # Of the run's name.


def configured(request: Request, name: str, may_resume: bool) -> Launch:
    """The run for `--config`. If its folder exists, the stored config holds, as in the original."""
    folder = request.logdir / f"{request.timestamp}-{loading.run_name(name, request.suffix)}"
    if may_resume and (folder / CONFIG_NAME).is_file():
        run = open_run(folder)
        if request.init_from:
            logging.warning("--init_from has no effect, since %s is resumed.", folder)
        changes = loading.requested(name, request.overrides, request.skill)
        launch = _continued(request, run, changes, folder)
        config = run.without_repeats(launch.config, trusted_env=launch.config.env)
        return dataclasses.replace(launch, config=config)
    config, initial = loading.load(name, request.overrides, request.skill), None
    if request.init_from:
        config, initial = starting_from(request.init_from, request.checkpoint, config)
    return Launch(config, folder, initial, must_be_new=not may_resume)


def resumed(request: Request, path: str) -> Launch:
    run = open_run(path)
    name = plain_name(run.folder.resolve())
    changes = loading.requested(None, request.overrides)
    return _continued(request, run, changes, request.logdir / f"{request.timestamp}-{name}")


def _continued(request: Request, run: SavedRun, changes: list[Change], new_folder: Path) -> Launch:
    """Continues `run` where it lies or, if it is the original's, in `new_folder`."""
    config = run.resumed(changes)
    if not request.trust_config:
        run.require_trust(config, loading.named_code(changes))
    if not run.is_original:
        return Launch(config, run.folder)
    if new_folder.resolve() == run.folder.resolve():
        new_folder = new_folder.with_name(f"{new_folder.name}-continued")
    if new_folder.resolve().is_relative_to(run.folder.resolve()):
        raise UsageError(f"{run.folder} is never written to. Choose a --logdir outside it.")
    if (new_folder / CONFIG_NAME).is_file():
        return _continued(request, open_run(new_folder), changes, new_folder)
    logging.info("This run of the original continues in a new folder.")
    return Launch(config, new_folder, run.checkpoint())
