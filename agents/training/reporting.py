"""The edge at which a run's named values become summaries, rows of metrics.csv and warnings."""

import collections
import textwrap
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf
from absl import logging
from tensorboard.plugins.text.summary_v2 import text_pb

from agents.model.summaries import Metrics
from agents.ppo.learner import UpdateMetrics
from agents.runs import metrics
from agents.training.events import EventWriter, write_hparams
from agents.training.graph_view import as_drawn
from configs import Config
from configs.loading import dump_stored
from envs.vector.tally import Tally, complete_truths, task_metrics

_LOG_STEPS = 5000
_LOGS_OF_A_SHORT_RUN = 20
_DETAIL_SECONDS = 15
MAX_TASK_METRICS = 200


class Reporter:
    def __init__(self, config: Config, folder: Path, step: int, earlier_seconds: float) -> None:
        self._config, self._folder = config, folder
        self._writers = {name: EventWriter(folder / name, step + 1) for name in ("train", "eval")}
        # Indented, it is a Markdown code block, in which nothing is read as markup.
        text = text_pb("config", textwrap.indent(dump_stored(config), "    "))
        EventWriter(folder, step + 1).write(step=step, summary=text)
        write_hparams(folder, config)
        self._earlier_seconds, self._started = earlier_seconds, time.monotonic()
        self._logged = step, self._started
        self._detailed: tuple[int, float] | None = None
        self._episodes: list[Tally] = []
        self._recent: collections.deque[Tally] = collections.deque(maxlen=config.num_agents)
        self._columns: dict[str, float] = {}
        self._task_names: set[str] = set()
        self._truth_names: set[str] = set()
        self._has_too_many_names = False
        self._has_seen_leap = False
        self.dropped_episodes = 0
        self.recent: dict[str, float] = {}  # The latest episodes' score, length and falls.

    @property
    def seconds(self) -> float:
        """Of training so far, before this start too."""
        return self._earlier_seconds + time.monotonic() - self._started

    def add_episodes(self, episodes: Sequence[Tally]) -> None:
        self._episodes += episodes
        self._recent += episodes
        if episodes:
            self.recent["score"] = float(np.mean([each.score for each in self._recent]))
            self.recent["length"] = float(np.mean([each.length for each in self._recent]))
        # The first episodes to end are those that fell, and would make it 100%.
        is_full = len(self._recent) == self._recent.maxlen
        if is_full and ("falls" in self.recent or any("fell" in e.truths for e in self._recent)):
            self.recent["falls"] = float(np.mean([e.truths.get("fell", 0) for e in self._recent]))
        for episode in episodes:
            if episode.leap and not self._has_seen_leap:
                self._has_seen_leap = True
                logging.warning(
                    "%s. If such numbers are rare, the normalizer shrinks the usual ones to almost "
                    "nothing. Clip them in the environment, and start the run again.",
                    episode.leap,
                )

    def wants_details(self, step: int) -> bool:
        """Histograms cost a pass over the whole batch, so a fast run seldom gets them."""
        if not self._detailed:
            return True
        steps, seconds = step - self._detailed[0], time.monotonic() - self._detailed[1]
        waited = seconds >= _DETAIL_SECONDS and steps >= self._interval(step)
        return waited or steps >= self._config.steps / _LOGS_OF_A_SHORT_RUN

    def add_update(self, step: int, update: UpdateMetrics, detailed: bool) -> None:
        details = update.details if detailed else Metrics({}, {})
        self._writers["train"].add(step, update.scalars | details.scalars, details.histograms)
        named = {name.rpartition("/")[2]: float(value) for name, value in update.scalars.items()}
        self._columns = {name: named[name] for name in metrics.COLUMNS if name in named}
        self._columns |= {
            name: float(value) for name, value in update.scalars.items() if "simulator/" in name
        }
        if detailed:
            self._detailed = step, time.monotonic()

    def is_due(self, step: int) -> bool:
        return step >= min(self._logged[0] + self._interval(self._logged[0]), self._config.steps)

    def log(self, step: int, statistics: Metrics, levels: Sequence[float]) -> None:
        """Writes how the run stands, and what the episodes since the last call gave."""
        now = time.monotonic()
        values = {"steps_per_second": (step - self._logged[0]) / (now - self._logged[1])}
        if levels:
            values["curriculum_level"] = float(np.mean(levels))
        self._write(step, "train", self._episodes, values, self._columns)
        self._writers["train"].add(step, *statistics)
        self._episodes, self._logged = [], (step, now)
        dropped = int(statistics.scalars.get("experience/dropped_episodes", 0))
        if dropped and not self.dropped_episodes:
            logging.warning(
                "%d finished episodes found no room in an update and were dropped, as in the "
                "original. surplus_episodes=keep saves such episodes for the next update.",
                dropped,
            )
        self.dropped_episodes = dropped

    def add_evaluation(self, step: int, episodes: Sequence[Tally]) -> None:
        self._write(step, "eval", episodes, {}, {})

    def add_video(self, step: int, frames: Sequence[np.ndarray], fps: float) -> None:
        self._writers["eval"].add_frames(step, "video", frames, fps)

    def add_pictures(self, step: int, pictures: Mapping[str, np.ndarray]) -> None:
        for name, picture in pictures.items():
            self._writers["train"].add_frames(step, name, [picture])

    def add_graph(self, graph: tf.Graph) -> None:
        self._writers["train"].write(graph_def=as_drawn(graph).SerializeToString())

    def _write(
        self,
        step: int,
        phase: str,
        episodes: Sequence[Tally],
        values: dict[str, float],
        columns: Mapping[str, float],
    ) -> None:
        if episodes:
            values["mean_score"] = float(np.mean([each.score for each in episodes]))
            values["mean_length"] = float(np.mean([each.length for each in episodes]))
        complete_truths(episodes, self._truth_names)
        task = {
            f"task/{name}": v for name, v in task_metrics(episodes).items() if self._admits(name)
        }
        self._truth_names &= self._task_names
        scalars = {f"simulate/{name}": value for name, value in values.items()} | task
        if episodes:  # HParams opens with the first few tags in sorted order, so this is a capital.
            scalars["Score"] = values["mean_score"]
        self._writers[phase].add(step, scalars)
        if episodes:
            row = {"step": step, "seconds": f"{self.seconds:.1f}", "phase": phase}
            metrics.append(self._folder, {**row, **columns, **values, **task})

    def _admits(self, name: str) -> bool:
        if len(self._task_names) < MAX_TASK_METRICS:
            self._task_names.add(name)
        elif name not in self._task_names and not self._has_too_many_names:
            self._has_too_many_names = True
            logging.warning(
                "The environment's info has over %d numbers. %r and any later ones are not logged.",
                MAX_TASK_METRICS,
                name,
            )
        return name in self._task_names

    def _interval(self, step: int) -> int:
        # It grows with the run, which keeps the event files of long runs small.
        return max(min(_LOG_STEPS, self._config.steps // _LOGS_OF_A_SHORT_RUN), step // 100)
