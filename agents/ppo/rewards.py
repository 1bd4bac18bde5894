"""Shifts and scales the rewards that an update sees."""

import tensorflow.compat.v1 as tf

from agents.model.graph import variable
from agents.model.normalize import StreamingNormalize
from configs import Config

REWARD_CLIP = 10


class RewardFilter:
    """Applies `reward_shift`, `normalize_reward` and `reward_scale`, in that order."""

    def __init__(self, config: Config, agents: int) -> None:
        self._config = config
        scaled = config.normalize_reward != "none"
        self._normalize = StreamingNormalize(
            tf.TensorSpec([]), False, scaled, REWARD_CLIP if scaled else None, "normalize_reward"
        )
        self._return = variable("ppo_temporary/running_return", tf.zeros(agents))
        self.variables = self._normalize.variables
        self.summary = self._normalize.summary

    def update(self, reward: tf.Tensor, ending: tf.Tensor) -> None:
        """Takes in one step of every agent. Call it where operations run in order."""
        reward += self._config.reward_shift
        if self._config.normalize_reward == "return":
            reward += self._config.discount * self._return
            self._return.assign(tf.where_v2(tf.cast(ending, tf.bool), 0.0, reward))
        self._normalize.update(reward)

    def transform(self, reward: tf.Tensor) -> tf.Tensor:
        reward += self._config.reward_shift
        return self._normalize.transform(reward) * self._config.reward_scale
