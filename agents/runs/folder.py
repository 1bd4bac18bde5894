"""A run's folder, held by one trainer at a time."""

import contextlib
import dataclasses
import importlib.metadata
import itertools
import json
import math
import platform
import re
import shutil
from pathlib import Path
from typing import Any, Self

import filelock
from absl import logging

from agents.runs import checkpoints, event_files, keeping, metrics
from agents.runs.checkpoints import Checkpoint
from agents.runs.errors import RunError, writing_to
from agents.runs.files import PARTIAL_SUFFIX, free_name, keep_copy, write_text
from configs import Config, ConfigError, idle, kept_files
from configs.loading import dump_stored, load_stored

CONFIG_NAME = "config.yaml"
ABANDONED = "abandoned"  # The folder for what came after the step from which a run resumed.
_LOCK = ".lock"
_LOCK_SECONDS = 0.5  # A trainer outwaits the moment for which `has_trainer` holds it.
_PACKAGES = ("minitaur-ppo", "tensorflow", "numpy", "pybullet", "mujoco", "gymnasium")


def plain_name(folder: Path) -> str:
    """A run's name without its timestamp."""
    return re.sub(r"^\d{8}T\d{6}-", "", folder.name)


def has_trainer(folder: Path) -> bool:
    try:
        if (folder / _LOCK).exists():
            with filelock.FileLock(folder / _LOCK, timeout=0):
                pass
    except OSError as error:  # Another user's folder does not tell.
        return isinstance(error, filelock.Timeout)
    return False


class RunFolder:
    """A context that makes and locks the folder. A new one that got no checkpoint is removed."""

    def __init__(self, path: Path, must_be_new: bool = False) -> None:
        self.path = path
        self._must_be_new = must_be_new
        self._made: list[Path] = []
        self._best_score: float | None = None
        self._task: dict[str, Any] | None = None
        self._first_step = 0

    def __enter__(self) -> Self:
        if not self._must_be_new:
            metrics.read(self.path)  # If it cannot be continued, that is said before any work.
        with writing_to(self.path):
            try:
                self._make()
                self._lock = filelock.FileLock(self.path / _LOCK, _LOCK_SECONDS, thread_local=False)
                self._lock.acquire()
            except filelock.Timeout:
                raise RunError(f"Another trainer is already running in {self.path}.") from None
            except OSError:
                self._remove_empty_folders()
                raise
        return self

    def __exit__(self, *_: object) -> None:
        if self.path in self._made and not any(self.path.glob("*.npz")):
            shutil.rmtree(self.path, ignore_errors=True)
            self._remove_empty_folders()
        self._lock.release()

    def begin(self, config: Config, step: int, given: Config | None = None) -> None:
        """Records the settings, and clears away what a killed trainer left after `step`.

        `given` is the config before the task completed its arguments.
        """
        given = given or config
        self._task, self._first_step = keeping.task_of(config), step
        metrics.rewind(self.path, step, self.path / ABANDONED)
        with writing_to(self.path):
            for partial in self.path.glob(f".*{PARTIAL_SUFFIX}"):
                partial.unlink()
            for later, path in checkpoints.numbered(self.path).items():
                if later > step:
                    path.rename(path.with_suffix(".damaged"))
            event_files.rewind(self.path, step)
            self._rewind_best(step)
            if stored := self._stored():
                # Completing the arguments changes nothing, nor does the same robot from elsewhere.
                differs = kept_files.differing(stored.env_args, config.env_args)
                self._note_changes(stored, given if differs else config, step)
        write_text(self.path / CONFIG_NAME, dump_stored(config))
        if any(map(kept_files.is_kept, config.env_args.values())):
            keeping.record_given(self.path, stored, given)
        self._record_versions(step)

    def save(self, checkpoint: Checkpoint, keep: int) -> None:
        checkpoints.write(self._stamped(checkpoint), self.path / f"{checkpoint.name}.npz")
        with writing_to(self.path):
            for old in list(checkpoints.numbered(self.path).values())[:-keep]:
                old.unlink()

    def save_if_best(self, checkpoint: Checkpoint) -> None:
        assert checkpoint.score is not None
        if self._best_score is None or checkpoint.score > self._best_score:
            checkpoints.write(self._stamped(checkpoint), self.path / f"{checkpoints.BEST}.npz")
            self._best_score = checkpoint.score

    def _stored(self) -> Config | None:
        if not (self.path / CONFIG_NAME).is_file():
            return None
        try:
            return load_stored(self.path / CONFIG_NAME)
        except ConfigError:  # Such as the one that a program of the original has saved.
            logging.info("%s is kept as %s.", CONFIG_NAME, keep_copy(self.path / CONFIG_NAME).name)
            return None

    def _stamped(self, checkpoint: Checkpoint) -> Checkpoint:
        """One that has taken no step since the run began or resumed keeps the task that it had."""
        is_new = checkpoint.step > self._first_step
        return dataclasses.replace(checkpoint, task=self._task) if is_new else checkpoint

    def _note_changes(self, stored: Config, config: Config, step: int) -> None:
        if step:
            idle.warn_on_resume(stored, config)
        before, now = (
            dict(each) | {f"env_args.{name}": value for name, value in each.env_args.items()}
            for each in (stored, config)
        )
        of_task = keeping.task_changes(stored, config)
        for key in before | now:
            is_news = key in of_task if key.startswith("env_args") else before[key] != now[key]
            if is_news:
                logging.info("%s was %r, and is now %r.", key, before.get(key), now.get(key))
        if of_task or stored.eval_temperature != config.eval_temperature:
            self._record_task_where_missing(stored)
            if self._best_score is not None:
                self._retire_best(step)

    def _record_task_where_missing(self, stored: Config) -> None:
        """Checkpoints of formats 1 and 2 go by the run's config, which is about to change."""
        since = checkpoints.task_changed_at(self.path)
        for path in [*self.path.glob("*.npz"), *self.path.glob(f"{ABANDONED}/*.npz")]:
            with contextlib.suppress(checkpoints.DamagedCheckpointError):
                old = checkpoints.read(path)
                if not old.task and old.step > since:
                    checkpoints.write(dataclasses.replace(old, task=keeping.task_of(stored)), path)

    def _retire_best(self, step: int) -> None:
        """Its score is of another task, so new scores cannot be held against it."""
        path, self._best_score = self.path / f"{checkpoints.BEST}.npz", None
        if (best := checkpoints.read(path)).step == step:  # It may be all that the run has left.
            checkpoints.write(best, self.path / f"{best.name}.npz")
        kept = path.rename(free_name(self.path / f"{checkpoints.FORMER_BEST}{step}.npz"))
        logging.warning(
            "The task has changed, so the next evaluation gives a new best checkpoint. The one "
            "that scored %.4g on the earlier task is now %s.",
            best.score,
            kept.name,
        )

    def _rewind_best(self, step: int) -> None:
        path, self._best_score = self.path / f"{checkpoints.BEST}.npz", None
        if not path.is_file():
            return
        try:
            best = checkpoints.read(path)
        except checkpoints.DamagedCheckpointError as error:
            logging.warning("%s", error)
            path.rename(path.with_suffix(".damaged"))
        else:
            if best.step <= step:
                self._best_score = best.score
                return
            (self.path / ABANDONED).mkdir(exist_ok=True)
            moved = path.rename(free_name(self.path / ABANDONED / f"{best.name}.npz"))
            logging.warning("The best checkpoint came after step %d. It is now %s.", step, moved)
        since = checkpoints.task_changed_at(self.path)
        remaining = {at: file for at, file in checkpoints.numbered(self.path).items() if at > since}
        for row in metrics.rows(self.path):
            score, file = float(row.get("mean_score", "nan")), remaining.get(int(row["step"]))
            if row["phase"] == "eval" and file and math.isfinite(score):
                with contextlib.suppress(checkpoints.DamagedCheckpointError):
                    self.save_if_best(dataclasses.replace(checkpoints.read(file), score=score))

    def _make(self) -> None:
        name = self.path.name
        # Several seeds started in the same second would otherwise meet in one folder.
        for number in itertools.count(2):
            self._made = [each for each in (self.path, *self.path.parents) if not each.exists()]
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                return self.path.mkdir(exist_ok=not self._must_be_new)
            except FileExistsError:
                if not self._must_be_new:
                    raise
                self.path = self.path.with_name(f"{name}-{number}")

    def _remove_empty_folders(self) -> None:
        for folder in self._made:
            with contextlib.suppress(OSError):
                folder.rmdir()

    def _record_versions(self, step: int) -> None:
        versions: dict[str, object] = {"from_step": step, "python": platform.python_version()}
        for package in _PACKAGES:
            with contextlib.suppress(importlib.metadata.PackageNotFoundError):
                versions[package] = importlib.metadata.version(package)
        path = self.path / "versions.jsonl"
        with writing_to(path), path.open("a", encoding="utf-8") as file:
            print(json.dumps(versions), file=file)
