"""The train command as a process."""

import os
import re
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from agents.cli import train
from agents.runs import checkpoints, metrics
from configs.loading import load_stored
from tests.agents.runs import toy
from tests.processes import Forked, wait_until_ended


def arguments(folder, *overrides):
    flags = ["--config=pendulum", f"--logdir={folder}", "--timestamp=t", "--num_workers=2"]
    settings = [*toy.TINY, f"env_args.trigger={folder}/fault", "steps=1e9", *overrides]
    return [*flags, f"--env={toy.ENV}", "--set", *settings]


@pytest.mark.slow
def test_a_run_is_quiet_outlives_a_worker_keeps_others_out_and_saves_on_sigterm(
    tmp_path, pytestconfig
):
    flags = [*arguments(tmp_path, "eval_every=200"), "--seed=5"]
    command = [sys.executable, pytestconfig.rootpath / "train.py", *flags]
    run = tmp_path / "t-pendulum"
    variables = {key: value for key, value in os.environ.items() if not key.startswith("TF_")}
    trainer = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=variables
    )
    try:
        assert trainer.stdout.readline() == f"Training in {run}\n"
        assert trainer.stdout.readline().startswith("The policy acts in the in-graph loop")
        second = subprocess.run(command, capture_output=True, text=True, timeout=100)
        assert second.returncode == 1
        assert second.stderr == f"Error: Another trainer is already running in {run}.\n"

        lines = [trainer.stdout.readline()]
        psutil.Process(trainer.pid).children()[0].kill()
        rows = len(metrics.read(run))
        while len(metrics.read(run)) < rows + 3:
            assert trainer.poll() is None
            time.sleep(0.05)

        workers = psutil.Process(trainer.pid).children()
        for process in [*workers, trainer]:  # As a job scheduler does.
            process.terminate()
        *lines, farewell = lines + trainer.stdout.readlines()
        assert trainer.wait() == 128 + signal.SIGTERM
    finally:
        trainer.kill()
    assert len(workers) == 2
    wait_until_ended(workers)
    progress = r"step [\d,]+, [\d,]+ steps/s(, (score|eval|evaluating) -?[\d.]+%?)*, [\d:]+ left\n"
    (warning,) = (line for line in lines if not re.fullmatch(progress, line))
    assert re.fullmatch(r"Warning: Worker \d died \(Killed.*\)\. Replacing it .*\n", warning)
    step = checkpoints.read_latest(run).step
    assert farewell == f"Saved at step {step:,}. Continue with --resume={run} --trust_config\n"
    assert load_stored(run / "config.yaml").seed == 5


@pytest.mark.slow
def test_ctrl_c_saves_in_the_middle_of_an_endless_update(tmp_path):
    run = tmp_path / "t-pendulum"
    flags = arguments(tmp_path, "update_epochs=2e9", "checkpoint_seconds=1e-6")
    with Forked(train.main, flags, tmp_path / "output") as trainer:
        trainer.wait_for(lambda: checkpoints.numbered(run))
        process = psutil.Process(trainer.process.pid)
        # The 36 steps up to the update take a small part of this.
        busy_until = process.cpu_times().user + 2
        trainer.wait_for(lambda: process.cpu_times().user > busy_until)
        workers = process.children()
        os.killpg(process.pid, signal.SIGINT)
        assert trainer.wait() == 128 + signal.SIGINT
    wait_until_ended(workers)
    assert checkpoints.read_latest(run).step == 40
    assert trainer.output.splitlines()[-1].startswith("Saved at step 40.")
    assert "Traceback" not in trainer.output


def test_ctrl_c_while_starting_leaves_nothing(tmp_path):
    with Forked(train.main, arguments(tmp_path / "runs"), tmp_path / "output") as trainer:
        process = psutil.Process(trainer.process.pid)
        trainer.wait_for(lambda: len(process.children()) == 2)
        workers = process.children()
        time.sleep(0.2)
        os.killpg(process.pid, signal.SIGINT)
        assert trainer.wait() == 128 + signal.SIGINT
    wait_until_ended(workers)
    assert trainer.output == ""
    assert not (tmp_path / "runs").exists()


@pytest.mark.slow
def test_an_environment_that_fails_stops_the_run_with_a_clean_checkpoint(tmp_path):
    run = tmp_path / "t-pendulum"
    with Forked(train.main, arguments(tmp_path, "eval_every=40"), tmp_path / "output") as trainer:
        trainer.wait_for((run / "model.ckpt-best.npz").exists)
        toy.arm(tmp_path / "fault", "nan observation")
        assert trainer.wait() == 1
    saved = checkpoints.read_latest(run)
    assert saved.arrays["normalize_observ/count"] == saved.step
    assert all(np.isfinite(array).all() for array in saved.arrays.values())
    *_, farewell, error = trainer.output.splitlines()
    assert farewell.startswith(f"Saved at step {saved.step:,}.")
    assert error.startswith(f"Error: The observation[1] from {toy.ENV} is nan")
