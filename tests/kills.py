"""Kills a trainer again and again with SIGKILL, and checks that the run loses nothing."""

import collections
import dataclasses
import random
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import psutil
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from agents.runs import checkpoints, metrics
from agents.runs.files import PARTIAL_SUFFIX
from tests.processes import TINY, Forked, wait_until_ended

# Updates, evaluations and log entries come every few steps, and saves as often as they can.
SETTINGS = [*TINY, "eval_every=200", "checkpoint_seconds=1e-6", "keep_checkpoints=3"]
_RESTORED = "restored.npz"


@dataclasses.dataclass(frozen=True)
class Kill:
    moment: str
    step: int  # Of the checkpoint that survived.
    left_partial_file: bool
    seconds_until_workers_ended: float


def kill_repeatedly(logdir: Path, moments: Sequence[str], seed: int) -> Iterator[Kill]:
    """Kills one run at each of `moments`, then lets it finish. Asserts that nothing is lost."""
    chance = random.Random(seed)
    run, step, start_up_seconds = logdir / "killed-pendulum", 0, 1.0
    for moment in moments:
        started = time.monotonic()
        with _start(logdir, steps=10**9) as trainer:
            if moment == "start-up":
                time.sleep(chance.uniform(0, start_up_seconds))
            else:
                goal = step + chance.randrange(100, 500)
                trainer.wait_for(lambda: _newest_step(run) >= goal)  # noqa: B023
                start_up_seconds = time.monotonic() - started
                time.sleep(chance.uniform(0, 0.05))
            process = psutil.Process(trainer.process.pid)
            workers = process.children()
            if moment == "save":
                _freeze_in_a_save(trainer, run, chance)
            assert trainer.process.is_alive(), trainer.output
            process.kill()
        seconds = wait_until_ended(workers)
        assert len(workers) == 2 or moment == "start-up"
        assert "Warning" not in trainer.output, trainer.output
        _check_restored(logdir, step)
        step = _check_checkpoints(run, step, logdir)
        check_curves(run)
        yield Kill(moment, step, _is_saving(run), seconds)
    with _start(logdir, steps=step + 400) as trainer:
        assert trainer.wait() == 0, trainer.output
    _check_restored(logdir, step)
    assert _check_checkpoints(run, step, logdir) == step + 400
    assert not _is_saving(run)
    assert check_curves(run)["eval"][-1] == step + 400


def check_curves(run: Path) -> dict[str, list[int]]:
    """Asserts that steps only rise, in metrics.csv and TensorBoard. Returns the former's."""
    curves: dict[str, list[int]] = collections.defaultdict(list)
    for row in metrics.read(run):
        curves[row["phase"]].append(int(row["step"]))
    shown = {}
    for folder in filter(Path.is_dir, (run / "train", run / "eval")):
        events = EventAccumulator(str(folder), tensor_size_guidance={"scalars": 0}).Reload()
        for tag in events.Tags()["tensors"]:
            shown[f"{folder.name}/{tag}"] = [event.step for event in events.Tensors(tag)]
    for name, steps in (curves | shown).items():
        assert steps == sorted(set(steps)), f"{name} has doubled steps: {steps}"
    for phase, steps in curves.items():
        assert set(steps) <= set(shown[f"{phase}/simulate/mean_score"]), f"{phase} has gaps"
    return curves


def _start(logdir: Path, steps: int) -> Forked:
    arguments = ["--config=pendulum", f"--logdir={logdir}", "--timestamp=killed", "--num_workers=2"]
    arguments += ["--set", *SETTINGS, f"steps={steps}"]
    return Forked(_train_and_record_start, arguments, logdir / "output.txt")


def _train_and_record_start() -> None:
    """The train command, which also writes down what its graph holds before the first step."""
    from agents.cli import train
    from agents.training import reporting, trainer

    run = trainer.Trainer.run

    def recording(self: trainer.Trainer) -> Any:
        checkpoints.write(self.checkpoint(), Path(train.FLAGS.logdir) / _RESTORED)
        return run(self)

    # Dense curves, so that most kills leave entries that are newer than the checkpoint.
    with mock.patch.object(reporting, "_LOG_STEPS", 40):
        mock.patch.object(trainer.Trainer, "run", recording).start()
        train.main()


def _freeze_in_a_save(trainer: Forked, run: Path, chance: random.Random) -> None:
    process = psutil.Process(trainer.process.pid)
    while True:
        trainer.wait_for(lambda: _is_saving(run), interval=0.001)
        time.sleep(chance.uniform(0, 0.003))
        process.suspend()
        trainer.wait_for(lambda: process.status() == psutil.STATUS_STOPPED, interval=0.001)
        if _is_saving(run):
            return
        process.resume()


def _check_restored(logdir: Path, step: int) -> None:
    """The trainer, if it got that far, began with every variable of the last checkpoint."""
    if not (logdir / _RESTORED).exists():
        return
    restored = checkpoints.read(logdir / _RESTORED)
    (logdir / _RESTORED).unlink()
    assert restored.step == step, f"Resumed from step {restored.step}, not {step}"
    if step:
        np.testing.assert_equal(restored.arrays, checkpoints.read(logdir / "survivor.npz").arrays)


def _check_checkpoints(run: Path, earlier_step: int, logdir: Path) -> int:
    """Every checkpoint is whole. Keeps a copy of the newest, and returns its step."""
    for path in run.glob("*.npz"):
        checkpoint = checkpoints.read(path)
        arrays = checkpoint.arrays
        assert arrays["normalize_observ/count"] == checkpoint.step
        assert arrays["normalize_reward/count"] == checkpoint.step
        assert arrays["ppo/penalty"] > 0
        assert 0 < arrays["policy_optimizer/beta2_power"] < 1
        assert arrays["network/value/output/weights/value_optimizer_1"].shape == (8, 1)
    step = _newest_step(run)
    assert step >= earlier_step, f"The run fell back from step {earlier_step} to {step}"
    if step:
        (logdir / "survivor.npz").write_bytes(checkpoints.numbered(run)[step].read_bytes())
    return step


def _newest_step(run: Path) -> int:
    return max(checkpoints.numbered(run), default=0)


def _is_saving(run: Path) -> bool:
    return any(run.glob(f".model.ckpt-*{PARTIAL_SUFFIX}"))
