"""An algorithm for tests."""

from typing import Any

import tensorflow.compat.v1 as tf


class MockAlgorithm:
    """Acts uniformly at random and learns nothing."""

    def __init__(self, envs: Any) -> None:
        self._agents, self._space = len(envs), envs[0].action_space

    def begin_episode(self, agent_indices: tf.Tensor) -> tf.Tensor:
        return tf.constant("")

    def perform(self, observ: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        space = self._space
        action = tf.random.uniform([self._agents, *space.shape], space.low, space.high)
        return action, tf.constant("")

    def experience(self, *transition: tf.Tensor) -> tf.Tensor:
        return tf.constant("")

    def end_episode(self, agent_indices: tf.Tensor) -> tf.Tensor:
        return tf.constant("")
