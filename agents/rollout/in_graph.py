"""Agents that act inside the graph, and remember their steps there."""

from typing import Any

import tensorflow.compat.v1 as tf

from agents.model.actor_critic import ActorCritic
from agents.model.exploration import make_noise
from agents.model.graph import variable
from agents.rollout.collectors import COLLECTORS
from agents.rollout.rollout import Transition
from configs.sections import ActionSettings, CollectSettings


class InGraphAgents:
    """Call the methods where operations run in order: `perform`, then `transition`, each step."""

    def __init__(
        self,
        model: ActorCritic,
        acting: ActionSettings,
        collecting: CollectSettings,
        count: int,
        max_length: int,
        seed: int,
    ) -> None:
        self._model, self._temperature = model, acting.temperature
        with tf.device(model.device):
            self._noise = make_noise(acting, model, count, seed)
        frames = tf.TensorSpec([model.input_size], model.frame_dtype)
        template = Transition(
            observ=frames,
            state=tf.TensorSpec([model.state_size]),
            sample=model.action_head.sample_spec,
            params=tf.TensorSpec([model.action_head.params_size]),
            reward=tf.TensorSpec([]),
            ending=tf.TensorSpec([], tf.int32),
            next_observ=frames,
        )
        self.collector = COLLECTORS[collecting.collect](collecting, template, count, max_length)

        def per_agent(name: str, spec: tf.TensorSpec) -> tf.Variable:
            return variable(f"ppo_temporary/{name}", tf.zeros([count, *spec.shape], spec.dtype))

        self._history = per_agent("history", tf.TensorSpec([model.history_size], frames.dtype))
        self._state = per_agent("state", template.state)
        self._next_state = per_agent("next_state", template.state)
        self._sample = per_agent("sample", template.sample)
        self._params = per_agent("params", template.params)

    def begin_episode(self, agents: tf.Tensor) -> None:
        for remembered in (self._history, self._state):
            if remembered.shape[1]:
                tf.scatter_update(remembered, agents, tf.zeros((), remembered.dtype))
        self.collector.begin_episode(agents)

    def perform(self, observ: tf.Tensor, tick: tf.Tensor, explore: Any) -> tf.Tensor:
        """The actions. `tick` counts the batch's steps, and seeds the noise."""
        model, head = self._model, self._model.action_head
        inputs = model.observ_filter.transform(model.stack(self._history, self._flat(observ))[0])
        with tf.device(model.device):
            features, state = model.step(inputs, self._state)
            params = head.params(features, self._temperature)
            sample = head.sample(params, self._noise(features, tick))
            if explore is not True:
                sample = tf.where_v2(explore, sample, head.mode(params))
            action = head.action(sample)
        self._sample.assign(sample)
        self._params.assign(params)
        if model.state_size:
            self._next_state.assign(state)
        return action

    def transition(
        self, observ: tf.Tensor, reward: tf.Tensor, ending: tf.Tensor, nextob: tf.Tensor
    ) -> Transition:
        """The step that `perform` began. The agents' memories move on to the next."""
        model = self._model
        frames, history = model.stack(self._history, self._flat(observ))
        next_frames = model.stack(history, self._flat(nextob))[0]
        state, sample, params = map(tf.identity, (self._state, self._sample, self._params))
        if model.history_size:
            self._history.assign(history)
        if model.state_size:
            self._state.assign(self._next_state)
        return Transition(frames, state, sample, params, reward, ending, next_frames)

    def _flat(self, observ: tf.Tensor) -> tf.Tensor:
        observ = tf.cast(observ, self._model.frame_dtype)
        return (
            observ if observ.shape.rank == 2 else tf.reshape(observ, [-1, self._model.observ_size])
        )
