"""Spreads environments over workers, and replaces the workers that die or hang."""

import contextlib
import threading
import time
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from absl import logging

from envs.errors import EnvCrashError
from envs.spaces import Spaces
from envs.vector.group import Ending, EnvRecipe, StepResults
from envs.vector.workers import ProcessWorker, WorkerFactory, WorkerLostError

MAX_LOSSES = 5
_LOSS_WINDOW_SECONDS = 600
_EXTRA_SECONDS_TO_START = 300
_POLL_SECONDS = 0.2
_LOST = object()


class StoppedError(Exception):
    """The work was cut short because `stop` was set."""


class WorkerPool:
    """Environments by slot number. Slot `i` lives in worker `i % size`.

    Observations and actions are on the network's side of the range maps. What an environment
    does depends on the seeds that it is given, never on the worker that holds it.
    """

    def __init__(
        self,
        recipe: EnvRecipe,
        spaces: Spaces,
        size: int,
        start_worker: WorkerFactory = ProcessWorker,
        timeout: float = 60.0,
        stop: threading.Event | None = None,
    ) -> None:
        self.spaces = spaces
        self.size = size
        self.stop = stop or threading.Event()
        self._start_worker = lambda: start_worker(recipe, spaces)
        self._timeout = timeout
        self._workers = [self._start_worker() for _ in range(size)]
        self._opening: set[int] = set()
        self._running: set[int] = set()
        self._loss_times: list[float] = []
        blank = np.zeros((1, spaces.observ_size))
        self._dropped = StepResults(blank, np.zeros(1), np.array([Ending.DROPPED]), blank).pack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        closing = [threading.Thread(target=worker.close) for worker in self._workers]
        for thread in closing:
            thread.start()
        for thread in closing:
            thread.join()

    def open(self, slots: Sequence[int]) -> None:
        """Starts to make the slots' environments, and returns without waiting for them."""
        for number, indices in self._shares(slots).items():
            self._workers[number].send("open", [slots[index] for index in indices])
            self._opening.add(number)

    def reset(self, slots: Sequence[int], seeds: Sequence[int]) -> np.ndarray:
        observ = np.zeros((len(slots), *self.spaces.observ.low.shape), np.float32)
        pending = list(range(len(slots)))
        while pending:
            asked = [slots[index] for index in pending]
            answers = self._call("reset", asked, [seeds[index] for index in pending])
            for indices, answer in answers:
                observ[[pending[index] for index in indices]] = answer
                self._running.update(asked[index] for index in indices)
            answered = {pending[index] for indices, _ in answers for index in indices}
            pending = [index for index in pending if index not in answered]
        return observ

    def step(
        self, slots: Sequence[int], actions: np.ndarray, next_seeds: Sequence[int] | None = None
    ) -> StepResults:
        """Steps the slots. Those whose worker was lost since their reset end as `DROPPED`."""
        table = self._dropped.repeat(len(slots), 0)
        columns = [actions] if next_seeds is None else [actions, next_seeds]
        for indices, answer in self._call("step", slots, *columns):
            table[indices] = answer
        return StepResults.unpack(table, self.spaces.observ.low.shape)

    def ask(self, method: str, slots: Sequence[int]) -> dict[int, Any]:
        """By slot, the answers of an `EnvGroup` method such as `render`."""
        return {
            slots[index]: value
            for indices, answer in self._call(method, slots)
            for index, value in zip(indices, answer, strict=True)
        }

    def _shares(self, slots: Sequence[int], running_only: bool = False) -> dict[int, list[int]]:
        shares: dict[int, list[int]] = {}
        for index, slot in enumerate(slots):
            if not running_only or slot in self._running:
                shares.setdefault(slot % self.size, []).append(index)
        return shares

    def _call(
        self, method: str, slots: Sequence[int], *columns: Any
    ) -> list[tuple[list[int], Any]]:
        """Calls all workers at once, each with its rows. Returns the rows and answer of each."""
        while self._opening:
            self._receive(self._opening.pop(), self._timeout + _EXTRA_SECONDS_TO_START)
        shares = self._shares(slots, running_only=method != "reset")
        for number, indices in shares.items():
            rows = [
                column[indices] if isinstance(column, np.ndarray) else [column[i] for i in indices]
                for column in (slots, *columns)
            ]
            self._workers[number].send(method, *rows)
        seconds = self._timeout
        if method == "reset" and not self._running.issuperset(slots):
            seconds += _EXTRA_SECONDS_TO_START
        answers = [(indices, self._receive(number, seconds)) for number, indices in shares.items()]
        return [(indices, answer) for indices, answer in answers if answer is not _LOST]

    def _receive(self, number: int, seconds: float) -> Any:
        try:
            # Counting polls rather than reading a clock forgives a job that was suspended.
            for _ in range(int(seconds / _POLL_SECONDS) + 1):
                if self.stop.is_set():
                    raise StoppedError
                with contextlib.suppress(TimeoutError):
                    return self._workers[number].receive(_POLL_SECONDS)
            self._replace(number, f"hung for {seconds:g} s")
        except WorkerLostError as error:
            self._replace(number, str(error))
        return _LOST

    def _replace(self, number: int, fate: str) -> None:
        self._workers[number].close()
        now = time.monotonic()
        window = max(_LOSS_WINDOW_SECONDS, 2 * MAX_LOSSES * self._timeout)
        self._loss_times = [then for then in self._loss_times if now - then < window] + [now]
        # One lost machine takes many workers with it, so a large pool may lose each once.
        if len(self._loss_times) >= max(MAX_LOSSES, self.size + 1):
            raise EnvCrashError(
                f"Workers keep failing: {len(self._loss_times)} were lost in a short time. "
                f"The last one {fate}."
            )
        logging.warning("Worker %d %s. Replacing it and dropping its episodes.", number, fate)
        self._workers[number] = self._start_worker()
        self._running = {slot for slot in self._running if slot % self.size != number}
