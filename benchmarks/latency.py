"""Workers whose messages take as long as they would across a slow network."""

import contextlib
import queue
import threading
import time
from typing import Any

from envs.spaces import Spaces
from envs.vector.group import EnvRecipe
from envs.vector.workers import Heartbeat, Job, Worker, WorkerFactory, raising


def delayed(start_worker: WorkerFactory, seconds: float) -> WorkerFactory:
    def start(recipe: EnvRecipe, spaces: Spaces) -> Worker:
        return _Delayed(start_worker(recipe, spaces), seconds)

    return start


class _Delayed:
    """Every message, in either direction, arrives `seconds` after it was sent."""

    def __init__(self, worker: Worker, seconds: float) -> None:
        self._worker, self._seconds = worker, seconds
        self._arrived: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def send(self, job: Job, *args: Any) -> None:
        threading.Thread(target=self._exchange, args=(job, *args), daemon=True).start()

    def receive(self, seconds: float) -> Any:
        try:
            return raising(self._arrived.get(timeout=seconds))
        except queue.Empty:
            raise TimeoutError from None

    def close(self) -> None:
        self._worker.close()

    def _exchange(self, job: Job, *args: Any) -> None:
        time.sleep(self._seconds)
        self._worker.send(job, *args)
        reply: Any = Heartbeat(0)
        while isinstance(reply, Heartbeat):
            with contextlib.suppress(TimeoutError):
                reply = self._worker.receive(1)
                threading.Timer(self._seconds, self._arrived.put, [reply]).start()
