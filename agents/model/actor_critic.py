"""All that a trained policy consists of: the observation normalizer, the network and its heads."""

from typing import NamedTuple

import tensorflow.compat.v1 as tf

from agents.model.action_heads import ActionHead, action_head_class
from agents.model.graph import CPU, name_of
from agents.model.layers import Layers
from agents.model.networks import network_class
from agents.model.normalize import StreamingNormalize
from agents.model.value_heads import VALUE_HEADS
from configs import Config

OBSERV_CLIP = 5


class Sequences(NamedTuple):
    """Where packed steps lie in their sequences. Each field has one entry per step."""

    time: tf.Tensor  # Counts from 0 in each sequence.
    state: tf.Tensor  # The recurrent state when the step was taken.
    first: tf.Tensor  # Whether it starts an episode, in which case the state is zero.

    @property
    def row(self) -> tf.Tensor:
        return tf.cumsum(tf.cast(tf.equal(self.time, 0), tf.int32)) - 1


class ActorCritic:
    """Observations are [batch, observ_size] on the network's side of the range map."""

    def __init__(
        self, config: Config, observ_size: int, action_size: int, discrete: bool, device: str = CPU
    ) -> None:
        self.observ_size = observ_size
        self.input_size = observ_size * config.frame_stack
        self.history_size = self.input_size - observ_size
        self.device = device
        template = tf.TensorSpec([self.input_size])
        self.observ_filter = StreamingNormalize(template, clip=OBSERV_CLIP, name="normalize_observ")
        layers = Layers(config.seed)
        with tf.device(device):
            self.network = network_class(config.network)(config, self.input_size, layers)
            self.state_size = self.network.state_size
            # One pass shows the features' sizes, and which variables policy and value depend on.
            inputs, state = tf.zeros([1, self.input_size]), tf.zeros([1, self.state_size])
            with tf.GradientTape() as policy_tape:
                features = self.step(inputs, state)[0]
                head = action_head_class(config, discrete)
                self.action_head: ActionHead = head(config, features.shape[1], action_size, layers)
                self.action_head.params(features, 1.0)
            with tf.GradientTape() as value_tape:
                features = self.network.value(inputs)
                self.value_head = VALUE_HEADS[config.value_loss](config, features.shape[1], layers)
                self.value_head.value(features)
        self.weights = layers.variables
        self.policy_weights = list(policy_tape.watched_variables())
        self.value_weights = list(value_tape.watched_variables())

    @property
    def policy_variables(self) -> dict[str, tf.Variable]:
        """What acting needs, by name."""
        return {name_of(each): each for each in self.policy_weights + self.observ_filter.variables}

    def stack(self, history: tf.Tensor, observ: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The latest frames, oldest first, and the history for the next step."""
        if not self.history_size:
            return observ, history
        frames = tf.concat([history, observ], 1)
        return frames, frames[:, self.observ_size :]

    def step(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The policy's features and next state, for normalised frames."""
        features = self.network.policy(inputs)
        if not self.state_size:
            return features, state
        state = self.network.recur(features, state)
        return state, state

    def unroll(self, inputs: tf.Tensor, sequences: Sequences) -> tf.Tensor:
        """The policy's features for packed steps. Only the recurrent layer ever sees padding."""
        features = self.network.policy(inputs)
        if not self.state_size:
            return features
        positions = tf.stack([sequences.time, sequences.row], 1)
        grid = tf.reduce_max(positions, 0) + 1

        def padded(values: tf.Tensor) -> tf.Tensor:
            width = values.shape[1]
            result = tf.scatter_nd(positions, values, tf.concat([grid, [width]], 0))
            return tf.ensure_shape(result, [None, None, width])

        carried = padded(1 - tf.cast(sequences.first, tf.float32)[:, None])
        states = tf.scan(
            lambda state, step: self.network.recur(step[0], state * step[1]),
            (padded(features), carried),
            padded(sequences.state)[0],
        )
        return tf.ensure_shape(tf.gather_nd(states, positions), [None, self.state_size])

    def value(self, inputs: tf.Tensor) -> tf.Tensor:
        return self.value_head.value(self.network.value(inputs))

    def play(
        self,
        observ: tf.Tensor,
        memory: tf.Tensor,
        temperature: tf.Tensor | float = 1.0,
        noise: tf.Tensor | None = None,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """An action, and the next `memory`: the frame history, then the recurrent state.

        Without `noise` the action is the most likely one. An episode's first memory is zero.
        """
        frames, history = self.stack(memory[:, : self.history_size], observ)
        inputs = self.observ_filter.transform(frames)
        head = self.action_head
        with tf.device(self.device):
            features, state = self.step(inputs, memory[:, self.history_size :])
            params = head.params(features, temperature)
            sample = head.mode(params) if noise is None else head.sample(params, noise)
            return head.action(sample), tf.concat([history, state], 1)
