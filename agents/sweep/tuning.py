"""Runs trials through Ray Tune. Their run folders are the only state: Tune just schedules."""

import contextlib
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ray
from ray import tune

from agents.runs.errors import RunError
from agents.sweep.plan import Trial
from agents.training.launch import Launch, train
from agents.training.progress import Progress
from configs import ConfigError
from envs.errors import EnvCrashError, EnvError

_RETRIES = 3
_SECONDS_PER_REPORT = 2
_TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # The runs have their own TensorBoard files.
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "RAY_AIR_NEW_OUTPUT": "0",  # Only the old output is silent when asked to be.
}

Listener = Callable[[Trial, Progress], None]


def run_trials(
    trials: Sequence[Trial], workers: int | None, stop: threading.Event, listener: Listener
) -> dict[Path, str]:
    """Trains on the connected cluster until all is done or `stop` is set.

    Returns why trials failed, by folder. One whose process or node is lost resumes by itself.
    """
    os.environ.update(_TUNE_SETTINGS)
    workers = _workers_per_trial(workers, len(trials))
    wants_gpu = any(trial.config.use_gpu for trial in trials) and "GPU" in ray.cluster_resources()
    launches = [Launch(trial.config, trial.folder, workers=workers) for trial in trials]
    trainable = tune.with_parameters(_Trainable, launches=launches, cwd=Path.cwd())
    watcher = _Watcher(trials, stop, listener)
    with tempfile.TemporaryDirectory(prefix=".tune-", dir=trials[0].folder.parent) as storage:
        tuner = tune.Tuner(
            tune.with_resources(trainable, {"cpu": workers, "gpu": int(wants_gpu)}),
            param_space={"index": tune.grid_search(range(len(trials)))},
            run_config=tune.RunConfig(
                name="sweep",
                storage_path=storage,
                verbose=0,
                callbacks=[watcher],
                failure_config=tune.FailureConfig(max_failures=_RETRIES),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        results: Any = tuner.fit()
    return {
        trials[result.config["index"]].folder: failure
        for result in results
        if result.config and (failure := _failure(result))
    }


def _workers_per_trial(wanted: int | None, trials: int) -> int:
    nodes = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
    if (wanted or 1) > max(nodes):  # Tune would wait for such a node for ever.
        raise RunError(f"A trial needs {wanted or 1} cores, and no node has over {max(nodes)}.")
    return wanted or min(max(sum(nodes) // trials, 1), max(nodes))


def _failure(result: tune.Result) -> str | None:
    if result.error:
        return str(result.error).strip().splitlines()[-1]
    return (result.metrics or {}).get("failure")


class _Trainable(tune.Trainable):
    def setup(  # type: ignore[override]
        self, config: dict[str, Any], launches: Sequence[Launch], cwd: Path
    ) -> None:
        with contextlib.suppress(OSError):
            os.chdir(cwd)  # Where relative paths among the environment's arguments start.
        launch = launches[config["index"]]
        self._sweep_folder = launch.folder.parent
        self._updates = train(launch)

    def step(self) -> dict[str, Any]:
        if not self._sweep_folder.is_dir():
            return {"done": True, "failure": f"{self._sweep_folder} is not shared with its node."}
        deadline, latest = time.monotonic() + _SECONDS_PER_REPORT, {}
        try:
            for progress in self._updates:
                latest = {"progress": progress}
                if time.monotonic() > deadline:
                    return latest
        except (RunError, ConfigError, EnvError, EnvCrashError) as error:
            return {"done": True, "failure": str(error)}  # A second try would end the same way.
        return {"done": True, **latest}

    def cleanup(self) -> None:
        self._updates.close()  # Which saves.


class _Watcher(tune.Callback):
    def __init__(self, trials: Sequence[Trial], stop: threading.Event, listener: Listener) -> None:
        self._trials, self._stop, self._listener = trials, stop, listener
        self._stopping = False

    def on_step_end(self, iteration: int, trials: list[Any], **info: Any) -> None:
        if self._stop.is_set() and not self._stopping:
            self._stopping = True
            signal.raise_signal(signal.SIGUSR1)  # Tune's own signal for stopping in good order.

    def on_trial_result(
        self, iteration: int, trials: list[Any], trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        if "progress" in result:
            self._listener(self._trials[trial.config["index"]], result["progress"])

    def __reduce__(self) -> Any:
        return tune.Callback, ()  # Tune pickles its callbacks for a resume that we never ask for.
