"""Builds the training graph and drives it: logging, evaluating and saving on the way."""

import collections
import concurrent.futures
import contextlib
import dataclasses
import time
from collections.abc import Iterator

import numpy as np
import tensorflow.compat.v1 as tf
from absl import logging

from agents.evaluation.actor import Actor, load
from agents.model import graph
from agents.ppo.algorithm import PPOAlgorithm
from agents.ppo.learner import NOT_FINITE
from agents.rollout.simulate import simulate_many
from agents.runs import metrics
from agents.runs.checkpoints import Checkpoint
from agents.runs.errors import RunError
from agents.runs.folder import RunFolder
from agents.training import events
from agents.training.evaluation import Evaluation
from agents.training.loop import Advance, Loop
from agents.training.pacing import next_run
from agents.training.progress import Progress
from configs import Config
from envs.vector.batch import BatchEnv
from envs.vector.in_graph import InGraphBatchEnv
from envs.vector.pool import StoppedError, WorkerPool

_DIVERGED = "These weights were not saved. Lower learning rates or reward_scale may help."


class DivergedError(RunError):
    """The policy or a loss is no longer finite."""


class Trainer:
    """Trains from `start`, if given. Variables that it lacks, such as Adam's, begin anew."""

    def __init__(
        self, config: Config, pool: WorkerPool, folder: RunFolder, start: Checkpoint | None
    ) -> None:
        self._config, self._pool, self._folder = config, pool, folder
        self._first_step = self.saved_step = start.step if start else 0
        self._earlier_seconds = start.seconds if start else 0.0
        self._start_time = self._saved_time = time.monotonic()
        self._latest: dict[str, float] = {}
        self._runner = concurrent.futures.ThreadPoolExecutor(1)
        with tf.Graph().as_default(), tf.device(graph.CPU):
            seed = [config.seed, self._first_step, 1]  # Evaluation's seeds are shorter.
            self._env = InGraphBatchEnv(BatchEnv(pool, config.num_agents, seed))
            step = graph.variable("global_step", tf.constant(self._first_step, tf.int64))
            self._log = tf.placeholder(tf.bool, (), "should_log")
            self._steps_per_run = tf.placeholder(tf.int32, (), "steps_per_run")
            self.algorithm = PPOAlgorithm(self._env, step, True, self._log, config)
            self.algorithm.update.between_epochs = self._raise_if_stopped
            self._loop = Loop(folder.path, step, self._log)
            simulation = simulate_many(self._env, self.algorithm, self._log, self._steps_per_run)
            self._loop.add_phase("train", *simulation, steps=2 * config.steps + config.num_agents)
            self.sess = tf.Session(config=graph.session_config(config.use_gpu))
            self.sess.run(tf.global_variables_initializer())
            if start:
                self._restore(start)
            actor = Actor(self.algorithm.model, self.sess)
        self._evaluation = Evaluation(config, actor, pool, self._first_step)

    def run(self) -> Iterator[Progress]:
        """Trains to `config.steps`, or until the pool's `stop` is set, and saves."""
        try:
            with self._plain_errors():
                yield from self._train()
        except StoppedError:
            self._save()
            yield Progress(self.saved_step)
        except DivergedError:
            raise  # Resuming from the weights that did this would only do it again.
        except BaseException as error:
            try:
                self._save()
            except RunError as unsaved:
                if not isinstance(error, RunError):  # One full disk needs one message.
                    logging.warning("%s", unsaved)
            raise
        finally:
            self._runner.shutdown()
            self.sess.close()

    def checkpoint(self) -> Checkpoint:
        arrays = self.sess.run(self.algorithm.variables)
        return Checkpoint(int(arrays["ppo/steps"]), arrays, self._pool.spaces, self._seconds())

    def _train(self) -> Iterator[Progress]:
        config, progress = self._config, Progress(self._first_step)
        self._describe_run()
        self._start_time = self._saved_time = time.monotonic()
        logged = timed = progress.step, self._start_time
        scores: collections.deque[float] = collections.deque(maxlen=config.num_agents)
        yield progress
        if progress.step >= config.steps:  # Only the last evaluation was missing.
            yield Progress(progress.step, eval_score=self._evaluate(progress.step), evaluated=True)
        while progress.step < config.steps:
            steps, log = next_run(config, progress.step, logged[0])
            first = progress.step == self._first_step  # Short, so that progress shows at once.
            feed = {self._log: log, self._steps_per_run: 1 if first else steps}
            advance = self._advance(feed)
            scalars = events.read_scalars(advance.summary)
            self._latest |= {tag.rpartition("/")[2]: value for tag, value in scalars.items()}
            scores.extend(advance.scores)
            now = time.monotonic()
            if log:
                speed = (advance.step - logged[0]) / (now - logged[1])
                self._log_training(advance.step, speed, "simulate/mean_score" in scalars)
                logged = advance.step, now
            speed = (advance.step - timed[0]) / (now - timed[1])
            if first:  # It included preparing the graph, which says nothing of the speed.
                logged, timed = (logged[0], now), (advance.step, now)
            score = float(np.mean(scores)) if scores else None
            progress = Progress(advance.step, speed, score, progress.eval_score)
            finished = progress.step >= config.steps
            if finished or now - self._saved_time >= config.checkpoint_seconds:
                self._save()
            known = "mean_length" in self._latest and not config.train_length
            length = self._latest["mean_length"] if known else config.max_length
            due = self._evaluation.is_due(progress.step, now - self._start_time, length, speed)
            if due or (finished and config.eval_episodes):
                score = self._evaluate(progress.step)
                progress = dataclasses.replace(progress, eval_score=score, evaluated=True)
            yield progress

    def _advance(self, feed: dict[tf.Tensor, int]) -> Advance:
        # Python handles signals in the main thread only, so that must not be inside TensorFlow.
        running = self._runner.submit(self._loop.advance, self.sess, feed)
        try:
            return running.result()
        except KeyboardInterrupt:
            self._pool.stop.set()
            concurrent.futures.wait([running])
            raise

    def _log_training(self, step: int, speed: float, has_score: bool) -> None:
        self._writer("train").add_summary(
            events.scalar_summary({"simulate/steps_per_second": speed}), step
        )
        if has_score:
            self._write_row(step, "train", self._latest | {"steps_per_second": speed})

    def _evaluate(self, step: int) -> float:
        result = self._evaluation.run(step, self._writer("eval"))
        self._write_row(step, "eval", result)
        self._folder.save_if_best(
            dataclasses.replace(self.checkpoint(), score=result["mean_score"])
        )
        return result["mean_score"]

    def _write_row(self, step: int, phase: str, values: dict[str, float]) -> None:
        row = {"step": step, "seconds": f"{self._seconds():.1f}", "phase": phase}
        metrics.append(self._folder.path, row | values)

    def _describe_run(self) -> None:
        self._writer("eval")  # Opening it discards evaluations that came after the checkpoint.
        for summary in events.config_summaries(self._config, self._folder.path.name):
            self._writer("").add_summary(summary, self._first_step)
        if not self._earlier_seconds:
            self._writer("train").add_graph(self.sess.graph)

    def _writer(self, name: str) -> events.EventWriter:
        writer = self._loop.writer(name, self._first_step + 1)
        assert writer
        return writer

    def _restore(self, start: Checkpoint) -> None:
        arrays = start.arrays | {"ppo/steps": np.array(start.step)}
        wanted = {
            name: variable
            for name, variable in self.algorithm.variables.items()
            if variable.trainable or name in arrays
        }
        load(self.sess, wanted, arrays)

    def _save(self) -> None:
        checkpoint = self.checkpoint()
        if checkpoint.step > self.saved_step:
            self._folder.save(checkpoint, self._config.keep_checkpoints)
            self.saved_step = checkpoint.step
        self._saved_time = time.monotonic()

    def _seconds(self) -> float:
        return self._earlier_seconds + time.monotonic() - self._start_time

    def _raise_if_stopped(self) -> None:
        if self._pool.stop.is_set():
            raise StoppedError

    @contextlib.contextmanager
    def _plain_errors(self) -> Iterator[None]:
        """Raises the cause of one of TensorFlow's errors in its place."""
        try:
            yield
        except tf.errors.OpError as error:
            self._raise_if_stopped()
            failure = self._env.failure
            if isinstance(failure, FloatingPointError):
                raise DivergedError(f"{failure} {_DIVERGED}") from None
            if failure:
                raise failure from None
            if NOT_FINITE in error.message:
                names = error.message.partition(NOT_FINITE)[2].partition("]")[0]
                raise DivergedError(f"{NOT_FINITE}{names}. {_DIVERGED}") from None
            if error.op is None and "tfevents" in error.message:
                raise RunError(f"Cannot write to {error.message.partition(' [Op')[0]}.") from None
            raise
