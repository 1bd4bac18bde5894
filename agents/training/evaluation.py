"""Scores the policy during training, in environments that training does not use."""

import time
from collections.abc import Sequence

import numpy as np

from agents.evaluation.actor import Actor
from agents.evaluation.episodes import Episode, play
from agents.evaluation.video import GIF_FPS, Filming, Sink
from agents.training import events
from configs import Config
from envs.vector.pool import WorkerPool

_VIDEO_FRAMES = 5 * GIF_FPS
_SLOTS_PER_WORKER = 2


def evaluation_slots(config: Config, workers: int) -> range:
    count = min(config.eval_episodes, config.num_agents, max(4, _SLOTS_PER_WORKER * workers))
    return range(config.num_agents, config.num_agents + count)


class Evaluation:
    """Since it disturbs nothing, when it runs has no bearing on the weights."""

    def __init__(self, config: Config, actor: Actor, pool: WorkerPool, step: int) -> None:
        self._config, self._actor, self._pool = config, actor, pool
        self._slots = evaluation_slots(config, pool.size)
        self._last_step = step
        self._seconds_spent = 0.0
        self._seconds_per_step: float | None = None
        self._mean_length = 0.0

    def is_due(self, step: int, seconds: float, train_length: float, train_speed: float) -> bool:
        """`seconds` have passed; training has episodes of `train_length` and `train_speed`."""
        config = self._config
        if not config.eval_episodes:
            return False
        if config.eval_every:
            return step // config.eval_every > self._last_step // config.eval_every
        steps = config.eval_episodes * max(train_length, self._mean_length)
        expected = steps * (self._seconds_per_step or 1 / train_speed)
        return self._seconds_spent + expected <= config.eval_share * seconds

    def run(self, step: int, writer: events.EventWriter) -> dict[str, float]:
        config, start = self._config, time.monotonic()
        self._last_step = step
        frames: list[np.ndarray] = []
        rates: list[float] = []

        def keep_frames(number: int, fps: float) -> Sink:
            frames.clear()
            rates.append(fps)
            while True:
                frames.append((yield))

        filming = Filming(self._pool, GIF_FPS, keep_frames)

        def watch(episodes: Sequence[Episode]) -> None:
            if config.eval_video and len(frames) < _VIDEO_FRAMES:
                filming([episode for episode in episodes if episode.number == 0])

        seed, temperature = [config.seed], config.eval_temperature
        episodes = play(
            self._actor, self._pool, self._slots, config.eval_episodes, seed, temperature, watch
        )
        self._mean_length = float(np.mean([episode.length for episode in episodes]))
        result = {
            "mean_score": float(np.mean([episode.score for episode in episodes])),
            "mean_length": self._mean_length,
        }
        tagged = {f"simulate/{name}": value for name, value in result.items()}
        writer.add_summary(events.scalar_summary(tagged), step)
        if frames:
            writer.add_summary(events.video_summary(frames, rates[0]), step)
        seconds = time.monotonic() - start
        self._seconds_spent += seconds
        self._seconds_per_step = seconds / sum(episode.length for episode in episodes)
        return result
