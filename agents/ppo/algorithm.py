"""Proximal policy optimization as the four methods that `simulate` calls."""

import math
from typing import Any

import tensorflow.compat.v1 as tf

from agents.model import summaries
from agents.model.actor_critic import ActorCritic
from agents.model.exploration import make_noise
from agents.model.graph import CPU, in_order, learner_device, name_of, out_of_line, variable, when
from agents.ppo.learner import Update
from agents.ppo.rewards import RewardFilter
from agents.rollout.collectors import COLLECTORS, Transition
from configs import Config
from envs.vector.group import Ending
from envs.vector.in_graph import InGraphBatchEnv


class PPOAlgorithm:
    """Acts, remembers and updates inside the graph. Each method returns a summary.

    While `is_training` is false it takes the most likely actions and changes nothing. The first
    update after `should_log` was true adds histograms to its summary. `step` may count evaluation
    steps too, so schedules and random numbers follow a count of training steps kept here.
    """

    def __init__(
        self,
        batch_env: InGraphBatchEnv,
        step: Any,
        is_training: Any,
        should_log: Any,
        config: Config,
    ) -> None:
        self._batch_env, self._config = batch_env, config
        self._is_training, self._should_log = is_training, should_log
        agents = len(batch_env)
        discrete = batch_env.action.dtype.is_integer
        self.model = model = ActorCritic(
            config,
            observ_size=math.prod(batch_env.observ.shape[1:]),
            action_size=int(batch_env.action_space.n)
            if discrete
            else math.prod(batch_env.action.shape[1:]),
            discrete=discrete,
            device=learner_device(config.use_gpu),
        )
        self.reward_filter = RewardFilter(config, agents)
        self.update = Update(config, model)
        self.steps = variable("ppo/steps", tf.zeros((), tf.int64))
        with tf.device(model.device):
            self._noise = make_noise(config, model, agents)
        frames = tf.TensorSpec([model.input_size])
        template = Transition(
            observ=frames,
            state=tf.TensorSpec([model.state_size]),
            sample=model.action_head.sample_spec,
            params=tf.TensorSpec([model.action_head.params_size]),
            reward=tf.TensorSpec([]),
            ending=tf.TensorSpec([], tf.int32),
            next_observ=frames,
        )
        self.collector = COLLECTORS[config.collect](config, template, agents)

        def per_agent(name: str, spec: tf.TensorSpec) -> tf.Variable:
            return variable(f"ppo_temporary/{name}", tf.zeros([agents, *spec.shape], spec.dtype))

        self._history = per_agent("history", tf.TensorSpec([model.history_size]))
        self._state = per_agent("state", template.state)
        self._next_state = per_agent("next_state", template.state)
        self._sample = per_agent("sample", template.sample)
        self._params = per_agent("params", template.params)
        self._log_pending = variable("ppo_temporary/log_pending", False)
        self._learn = out_of_line(self._run_update)

    @property
    def variables(self) -> dict[str, tf.Variable]:
        """What a checkpoint holds, by name."""
        model = self.model
        normalizers = model.observ_filter.variables + self.reward_filter.variables
        everything = [*model.weights, *normalizers, *self.update.variables, self.steps]
        return {name_of(each): each for each in everything}

    def begin_episode(self, agent_indices: tf.Tensor) -> tf.Tensor:
        remembered = [each for each in (self._history, self._state) if each.shape[1]]
        cleared = [tf.scatter_update(each, agent_indices, 0.0) for each in remembered]
        with tf.control_dependencies([*cleared, self.collector.begin_episode(agent_indices)]):
            return tf.constant("")

    def perform(self, observ: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the actions and a summary."""
        return in_order(self._perform)(observ), tf.constant("")

    def experience(
        self,
        observ: tf.Tensor,
        action: tf.Tensor,
        reward: tf.Tensor,
        done: tf.Tensor,
        nextob: tf.Tensor,
    ) -> tf.Tensor:
        arguments = [tf.convert_to_tensor(each) for each in (observ, reward, nextob)]
        return in_order(self._experience)(*arguments)

    def end_episode(self, agent_indices: tf.Tensor) -> tf.Tensor:
        return in_order(self._end_episode)(agent_indices)

    def _perform(self, observ: tf.Tensor) -> tf.Tensor:
        model, head = self.model, self.model.action_head
        inputs = model.observ_filter.transform(model.stack(self._history, _flat(observ))[0])
        with tf.device(model.device):
            features, state = model.step(inputs, self._state)
            params = head.params(features, self._config.temperature)
            noise = self._noise(features, self.steps // len(self._batch_env) + 1)
            sample = head.sample(params, noise)
            if self._is_training is not True:
                sample = tf.where_v2(self._is_training, sample, head.mode(params))
            action = head.action(sample)
        self._sample.assign(sample)
        self._params.assign(params)
        if model.state_size:
            self._next_state.assign(state)
        return tf.reshape(action, self._batch_env.action.shape)

    def _experience(self, observ: tf.Tensor, reward: tf.Tensor, nextob: tf.Tensor) -> tf.Tensor:
        frames, history = self.model.stack(self._history, _flat(observ))
        next_frames = self.model.stack(history, _flat(nextob))[0]
        summary = when(self._is_training, lambda: self._remember(frames, reward, next_frames))
        if self.model.history_size:
            self._history.assign(history)
        if self.model.state_size:
            self._state.assign(self._next_state)
        return summary

    def _remember(self, frames: tf.Tensor, reward: tf.Tensor, next_frames: tf.Tensor) -> tf.Tensor:
        observ_filter, ending = self.model.observ_filter, self._batch_env.ending.read_value()
        transition = Transition(
            frames, self._state, self._sample, self._params, reward, ending, next_frames
        )
        transition = self._normalized(transition, "when_acting")
        observ_filter.update(frames)
        self.reward_filter.update(reward, ending)
        self.steps.assign_add(len(self._batch_env))
        logged = when(self._should_log, out_of_line(self._log))
        return summaries.merge([logged, self.collector.add(transition, self._learn)])

    def _log(self) -> tf.Tensor:
        self._log_pending.assign(True)
        size = summaries.scalars({"experience/memory_size": self.collector.size})
        return summaries.merge(
            [size, self.model.observ_filter.summary(), self.reward_filter.summary()]
        )

    def _end_episode(self, agents: tf.Tensor) -> tf.Tensor:
        kept = tf.not_equal(tf.gather(self._batch_env.ending, agents), int(Ending.DROPPED))
        agents = tf.boolean_mask(agents, kept)
        return when(self._is_training, lambda: self.collector.end_episode(agents, self._learn))

    def _run_update(self) -> tf.Tensor:
        with tf.device(CPU):
            steps, time = self.collector.take()
            steps = self._normalized(steps, "at_update")
            steps = steps._replace(reward=self.reward_filter.transform(steps.reward))
            detailed = self._log_pending.read_value()
            self._log_pending.assign(False)
            return self.update(steps, time, self.steps.read_value(), detailed)

    def _normalized(self, steps: Transition, moment: str) -> Transition:
        if moment != self._config.normalize_observ:
            return steps
        transform = self.model.observ_filter.transform
        return steps._replace(
            observ=transform(steps.observ), next_observ=transform(steps.next_observ)
        )


def _flat(observ: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tf.cast(observ, tf.float32), [-1, math.prod(observ.shape[1:])])
