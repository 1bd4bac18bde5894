import contextlib
import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pytest

from agents.runs import checkpoints, metrics
from agents.runs.checkpoints import Checkpoint
from agents.runs.errors import RunError
from agents.runs.folder import RunFolder
from configs import load
from configs.loading import load_stored

CONFIG = load("pendulum", ["seed=7"])
NOBODY = 65534


def checkpoint(step, score=None):
    return Checkpoint(step, {"weights": np.full(3, step)}, score=score)


@contextlib.contextmanager
def bound_by_permissions():
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


def test_a_run_records_its_settings_and_the_versions_of_each_start(tmp_path):
    for step in (0, 50):
        with RunFolder(tmp_path) as folder:
            folder.begin(CONFIG, step)
    assert load_stored(tmp_path / "config.yaml") == CONFIG
    starts = [json.loads(line) for line in (tmp_path / "versions.jsonl").read_text().splitlines()]
    assert [start["from_step"] for start in starts] == [0, 50]
    assert starts[0]["numpy"] == np.__version__
    assert {"python", "tensorflow", "pybullet"} <= starts[0].keys()


def test_the_best_stays_beside_the_latest_few_and_across_starts(tmp_path):
    for scores in ({10: -5.0, 20: -1.0}, {30: -2.0, 100: -3.0}):
        with RunFolder(tmp_path) as folder:
            folder.begin(CONFIG, min(scores) - 10)
            for step, score in scores.items():
                folder.save(checkpoint(step), keep=2)
                folder.save_if_best(checkpoint(step, score))
    assert list(checkpoints.numbered(tmp_path)) == [30, 100]
    assert checkpoints.read_named(tmp_path, "best").step == 20


def test_beginning_clears_what_came_after_the_checkpoint(tmp_path):
    with RunFolder(tmp_path) as folder:
        folder.begin(CONFIG, 0)
        for step in (10, 20):
            folder.save(checkpoint(step), keep=5)
            metrics.append(tmp_path, {"step": step, "phase": "train", "mean_score": 1 / 3})
        with (tmp_path / "metrics.csv").open("a") as file:
            file.write("3")  # The start of a row for step 30.
        (tmp_path / ".model.ckpt-30.npz.partial").touch()
        folder.begin(CONFIG, 10)
    metrics.append(tmp_path, {"step": 15, "phase": "eval"})
    rows = [(row["step"], row["phase"], row["mean_score"]) for row in metrics.read(tmp_path)]
    assert rows == [("10", "train", "0.333333"), ("15", "eval", "")]
    names = {path.name for path in tmp_path.glob("*ckpt*")}
    assert names == {"model.ckpt-10.npz", "model.ckpt-20.damaged"}


def test_a_folder_has_one_trainer_at_a_time(tmp_path):
    with RunFolder(tmp_path / "run") as first:
        first.save(checkpoint(1), keep=2)
        with pytest.raises(RunError, match="Another trainer"), RunFolder(tmp_path / "run"):
            pass
    with RunFolder(tmp_path / "run"):
        assert checkpoints.read_latest(tmp_path / "run").step == 1


def test_runs_started_in_the_same_second_get_their_own_folders(tmp_path):
    with contextlib.ExitStack() as stack:
        runs = [stack.enter_context(RunFolder(tmp_path / "run", True)) for _ in range(3)]
        assert [run.path.name for run in runs] == ["run", "run-2", "run-3"]


def test_only_a_new_folder_without_a_checkpoint_is_removed(tmp_path):
    with RunFolder(tmp_path / "a" / "b" / "run") as folder:
        folder.begin(CONFIG, 0)
    with pytest.raises(RunError, match="too long"), RunFolder(tmp_path / "a" / ("x" * 300)):
        pass
    assert not list(tmp_path.iterdir())
    (tmp_path / "notes.txt").touch()
    with RunFolder(tmp_path):
        pass
    assert (tmp_path / "notes.txt").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="Needs a device that is always full.")
def test_a_full_disk_leaves_the_earlier_checkpoints_whole(tmp_path):
    with RunFolder(tmp_path) as folder:
        for step in (1, 2):
            folder.save(checkpoint(step), keep=2)
        (tmp_path / ".model.ckpt-3.npz.partial").symlink_to("/dev/full")
        with pytest.raises(RunError, match=r"model\.ckpt-3\.npz: No space left on device"):
            folder.save(checkpoint(3), keep=2)
    assert [checkpoints.read(path).step for path in sorted(tmp_path.glob("*ckpt*"))] == [1, 2]


def test_a_read_only_folder_is_named():
    with tempfile.TemporaryDirectory() as name:  # Unlike tmp_path, within any user's reach.
        path = Path(name)
        with RunFolder(path) as folder:
            folder.save(checkpoint(1), keep=2)
            path.chmod(0o555)
            with bound_by_permissions(), pytest.raises(RunError, match="Permission denied"):
                folder.save(checkpoint(2), keep=2)
        refusal = pytest.raises(RunError, match=f"Cannot write to {path}/new: Permission denied")
        with bound_by_permissions(), refusal, RunFolder(path / "new"):
            pass
        assert checkpoints.read_latest(path).step == 1
