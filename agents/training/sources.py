"""The ways to feed the learner, each with its graph and its session."""

import abc
import concurrent.futures
import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from agents.evaluation.actor import Actor, load
from agents.legacy.tensorflow_mode import current_shapes_and_control_flow
from agents.model import graph
from agents.model.actor_critic import ActorCritic
from agents.model.numpy_actor import NumpyActor
from agents.model.summaries import Metrics
from agents.ppo.algorithm import PPOAlgorithm
from agents.ppo.learner import NOT_FINITE, Learner, UpdateMetrics
from agents.ppo.workload import threads_per_operation
from agents.rollout import acting
from agents.rollout.rollout import Rollout, Transition
from agents.rollout.simulate import simulate_many
from agents.training import sight
from agents.training.loop import Loop
from configs import Config
from configs.built_in import NETWORKS
from configs.sections import ActionSettings
from envs.symmetry import Symmetry
from envs.vector.batch import BatchEnv
from envs.vector.in_graph import InGraphBatchEnv
from envs.vector.pool import StoppedError, WorkerPool
from envs.vector.tally import Tally

_MOST_STEPS_PER_RUN = 64


class Source(abc.ABC):
    """Collects until a rollout is full, and hands it to the learner. `step` counts the steps."""

    learner: Learner

    def __init__(
        self, config: Config, pool: WorkerPool, step: int, mirror: Symmetry | None
    ) -> None:
        self.step = step
        self._config, self._pool = config, pool
        self._runner = concurrent.futures.ThreadPoolExecutor(1)
        self._graph = tf.Graph()
        with self._building():
            self._detailed = tf.placeholder(tf.bool, (), "detailed")
            self._build(mirror)
            self.learner.between_epochs = self._raise_if_stopped
            threads = threads_per_operation(config, self.learner.model)
            self.sess = tf.Session(config=graph.session_config(config.use_gpu, threads))
            self._statistics = self._build_statistics()
            self.sess.run(tf.global_variables_initializer())

    @abc.abstractmethod
    def collect(self, most: int) -> Iterator[int]:
        """Takes up to `most` steps per agent. Meanwhile it yields how many are under way."""

    @abc.abstractmethod
    def take_episodes(self) -> list[Tally]:
        """The episodes that have ended since the last call."""

    @abc.abstractmethod
    def is_full(self) -> bool: ...

    @abc.abstractmethod
    def update(self, detailed: bool) -> UpdateMetrics: ...

    @abc.abstractmethod
    def latest_frames(self) -> np.ndarray:
        """Each agent's latest observation, as the network takes it."""

    def pictures(self) -> dict[str, np.ndarray]:
        """RGB pictures for TensorBoard, by name."""
        packing = self._pool.spaces.packing
        return sight.pictures(packing, self.latest_frames()) if packing else {}

    def finish(self) -> None:  # noqa: B027
        """Called after the run's last step."""

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Variables that `arrays` lacks, such as Adam's, begin anew."""
        arrays = {**arrays, "ppo/steps": np.array(self.step)}  # The original's checkpoints lack it.
        variables = self.learner.variables.items()
        wanted = {name: each for name, each in variables if each.trainable or name in arrays}
        load(self.sess, wanted, arrays)

    def arrays(self) -> dict[str, np.ndarray]:
        return self.sess.run(self.learner.variables) | {"ppo/steps": np.array(self.step)}

    def statistics(self) -> Metrics:
        return self.sess.run(self._statistics)

    def actor(self) -> Actor | NumpyActor:
        """The policy as it stands."""
        if self._config.network not in NETWORKS:
            return self._graph_actor
        arrays = self.sess.run(self.learner.model.policy_variables)
        return NumpyActor(self._config, arrays, self._pool.spaces)

    def close(self) -> None:
        self._runner.shutdown()
        self.sess.close()

    @abc.abstractmethod
    def _build(self, mirror: Symmetry | None) -> None: ...

    def _build_statistics(self) -> Metrics:
        return self.learner.statistics()

    @functools.cached_property
    def _graph_actor(self) -> Actor:
        with self._building():
            return Actor(self.learner.model, self.sess)

    @contextlib.contextmanager
    def _building(self) -> Iterator[None]:
        with current_shapes_and_control_flow(), self._graph.as_default(), tf.device(graph.CPU):
            yield

    def _run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        # Python handles signals in the main thread only, so that must not be inside TensorFlow.
        running = self._runner.submit(function, *arguments)
        try:
            return running.result()
        except KeyboardInterrupt:
            self._pool.stop.set()
            concurrent.futures.wait([running])
            raise
        except tf.errors.OpError as error:
            self._raise_if_stopped()
            raise self._cause(error) from None

    def _cause(self, error: tf.errors.OpError) -> Exception:
        if NOT_FINITE not in error.message:
            return error
        names = error.message.partition(NOT_FINITE)[2].partition("]")[0]
        return FloatingPointError(f"{NOT_FINITE}{names}.")

    def _raise_if_stopped(self) -> None:
        if self._pool.stop.is_set():
            raise StoppedError

    @property
    def _seed(self) -> list[int]:
        return [self._config.seed, self.step, 1]  # Evaluation's seeds are shorter.

    @property
    def _progress(self) -> float:
        return min(self.step / self._config.steps, 1.0)


class _PausingAlgorithm(PPOAlgorithm):
    """Leaves its updates to the trainer, which wants their metrics as values."""

    _learns_by_itself = False

    def update(self, detailed: tf.Tensor) -> UpdateMetrics:
        return graph.in_order(self._learn)(detailed)


class InGraphSource(Source):
    """The original's loop: the graph acts, and the workers only step their environments."""

    _has_run = False
    _begins_rollout = True
    _loop: Loop
    _steps_per_run: tf.Tensor

    def collect(self, most: int) -> Iterator[int]:
        if self._begins_rollout:
            self._pool.set_progress(range(self._config.num_agents), self._progress)
            self._begins_rollout = False
        # The first run is short, so that progress shows at once.
        steps = min(most, _MOST_STEPS_PER_RUN) if self._has_run else 1
        self._has_run = True
        try:
            self._run(self._loop.advance, self.sess, {self._steps_per_run: steps})
        finally:
            self.step = int(self.sess.run(self.learner.steps))
        yield from ()

    def take_episodes(self) -> list[Tally]:
        finished, self._batch.finished = self._batch.finished, []
        return finished

    def is_full(self) -> bool:
        return bool(self.sess.run(self._is_full))

    def update(self, detailed: bool) -> UpdateMetrics:
        self._begins_rollout = True
        return self._run(self.sess.run, self._update, {self._detailed: detailed})

    def latest_frames(self) -> np.ndarray:
        return self.sess.run(self._env.observ)

    def _build(self, mirror: Symmetry | None) -> None:
        config = self._config
        self._batch = BatchEnv(self._pool, config.num_agents, self._seed, mirror)
        self._env = InGraphBatchEnv(self._batch)
        step = graph.variable("global_step", tf.constant(self.step, tf.int64))
        self._algorithm = algorithm = _PausingAlgorithm(self._env, step, True, False, config)
        self.learner, self._is_full = algorithm.learner, algorithm.collector.is_full()
        self._steps_per_run = tf.placeholder(tf.int32, (), "steps_per_run")
        steps = simulate_many(
            self._env, algorithm, self._steps_per_run, algorithm.collector.is_full
        )
        self._loop = Loop(None, step)
        self._loop.add_phase("train", *steps, "", steps=2 * config.steps + config.num_agents)

    def _build_statistics(self) -> Metrics:
        scalars, histograms = self.learner.statistics()
        return Metrics(scalars | self._algorithm.collector.scalars(), histograms)

    @functools.cached_property
    def _update(self) -> UpdateMetrics:
        with self._building():
            return self._algorithm.update(self._detailed)

    def _cause(self, error: tf.errors.OpError) -> Exception:
        return self._env.failure or super()._cause(error)


class WorkerSource(Source):
    """The workers run the policy themselves, and the graph only learns."""

    _parts: list[Rollout]  # Several, if an evaluation was due in the middle of the rollout.
    _finished: list[Tally]
    _intakes: dict[int, tuple[Rollout, Transition]]  # Placeholders and results, by length.

    def collect(self, most: int) -> Iterator[int]:
        config = self._config
        order = acting.Order(
            NumpyActor(config, self.sess.run(self._policy_variables), self._pool.spaces),
            ActionSettings.of(config),
            min(most, config.rollout_length - self._length()),
            self._seed,
            None if self._parts else self._progress,
        )
        rollout = yield from acting.collect(self._pool, config.num_agents, order)
        self._parts.append(rollout)
        self._finished += rollout.episodes
        self.step += len(rollout.time)
        self._note(rollout, order.actor)

    def latest_frames(self) -> np.ndarray:
        return self._latest_frames

    def take_episodes(self) -> list[Tally]:
        finished, self._finished = self._finished, []
        return finished

    def is_full(self) -> bool:
        return self._length() >= self._config.rollout_length

    def update(self, detailed: bool) -> UpdateMetrics:
        placeholders, metrics = self._update
        feed = self._feed(placeholders) | {self._detailed: detailed}
        return self._run(self.sess.run, metrics, feed)

    def finish(self) -> None:
        """Steps that fill no rollout still count in the normalizers, as in the in-graph loop."""
        if self._parts:
            self._take_in()

    def _note(self, rollout: Rollout, actor: NumpyActor) -> None:
        length = len(rollout.time) // self._config.num_agents
        last_steps = rollout.steps.next_observ[length - 1 :: length]
        self._latest_frames = last_steps[:, -actor.observ_size :].copy()

    def _take_in(self) -> None:
        """Passes the collected steps through the learner's normalizers, without an update."""
        if (length := self._length()) not in self._intakes:
            with self._building():
                given = self._placeholders(length)
                self._intakes[length] = given, graph.in_order(self.learner.take_in)(given.steps)
        given, taken_in = self._intakes[length]
        self.sess.run(taken_in.reward, self._feed(given))

    def _build(self, mirror: Symmetry | None) -> None:
        config = self._config
        self._parts, self._finished, self._intakes = [], [], {}
        model = ActorCritic.for_spaces(
            config, self._pool.spaces, graph.learner_device(config.use_gpu)
        )
        self.learner = Learner(config, model, config.num_agents, mirror)
        self._policy_variables = model.policy_variables

    @functools.cached_property
    def _update(self) -> tuple[Rollout, UpdateMetrics]:
        def learn(steps: Transition, time: tf.Tensor, detailed: tf.Tensor) -> UpdateMetrics:
            return self.learner.update(Rollout(self.learner.take_in(steps), time), detailed)

        with self._building():
            given = self._placeholders(self._config.rollout_length)
            return given, graph.in_order(learn)(given.steps, given.time, self._detailed)

    def _placeholders(self, length: int) -> Rollout:
        def like(values: np.ndarray | None) -> tf.Tensor | None:
            if values is None:
                return None
            return tf.placeholder(
                values.dtype, [length * self._config.num_agents, *values.shape[1:]]
            )

        return Rollout(Transition(*map(like, self._parts[0].steps)), like(self._parts[0].time))

    def _feed(self, placeholders: Rollout) -> dict[tf.Tensor, Any]:
        rollout, self._parts = acting.joined(self._parts, self._config.num_agents), []
        pairs = zip(
            (*placeholders.steps, placeholders.time), (*rollout.steps, rollout.time), strict=True
        )
        return {placeholder: values for placeholder, values in pairs if values is not None}

    def _length(self) -> int:
        return sum(len(part.time) for part in self._parts) // self._config.num_agents
