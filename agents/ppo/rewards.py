"""Shifts and scales the rewards that an update sees."""

import tensorflow.compat.v1 as tf

from agents.model.graph import variable
from agents.model.normalize import StreamingNormalize
from agents.ppo.returns import mixed_return
from configs.sections import ReturnSettings
from envs.vector.steppers import Ending

REWARD_CLIP = 10
_FALL_COST_GROWS_UNTIL = 0.5  # Of its steps. The rest is needed to adapt, while rates are high.


class RewardFilter:
    """Applies `reward_shift`, `normalize_reward` and `reward_scale`, in that order."""

    def __init__(self, settings: ReturnSettings, agents: int) -> None:
        self._settings, self._agents = settings, agents
        scaled = settings.normalize_reward != "none"
        self._normalize = StreamingNormalize(
            tf.TensorSpec([]), False, scaled, REWARD_CLIP if scaled else None, "normalize_reward"
        )
        self._return = variable("ppo_temporary/running_return", tf.zeros(agents))
        self.variables = self._normalize.variables
        self.statistics = self._normalize.statistics

    def begin_episode(self, agents: tf.Tensor) -> None:
        if self._settings.normalize_reward == "return":
            tf.scatter_update(self._return, agents, 0.0)

    def take_in(self, reward: tf.Tensor, ending: tf.Tensor) -> None:
        """Takes equally many steps of each agent, packed. Call it where operations run in order."""
        reward += self._settings.reward_shift
        if self._settings.normalize_reward == "return":
            reward = self._running_returns(reward, ending)
        self._normalize.take_in(reward)

    def transform(self, reward: tf.Tensor) -> tf.Tensor:
        reward += self._settings.reward_shift
        return self._normalize.transform(reward) * self._settings.reward_scale

    def fall_costs(self, ending: tf.Tensor, progress: tf.Tensor) -> tf.Tensor:
        """What to take from each transformed reward at this share of the run.

        A fall is rare and may cost as much as hundreds of steps earn, so it is never clipped.
        """
        settings = self._settings
        since = (progress - settings.fall_cost_from) / (1 - settings.fall_cost_from)
        cost = settings.fall_cost * tf.clip_by_value(since / _FALL_COST_GROWS_UNTIL, 0.0, 1.0)
        if settings.normalize_reward != "none":
            cost /= self._normalize.std()
        has_fallen = tf.equal(ending, int(Ending.TERMINATED))
        return tf.where_v2(has_fallen, cost * settings.reward_scale, 0.0)

    def _running_returns(self, reward: tf.Tensor, ending: tf.Tensor) -> tf.Tensor:
        """Rₜ = rₜ + discount · Rₜ₋₁, from zero at the start of each episode."""
        discount, running = self._settings.discount, tf.equal(ending, 0)
        if reward.shape[0] == self._agents:
            returns = reward + discount * self._return
            self._return.assign(tf.where_v2(running, returns, 0.0))
            return returns
        reward, running = (tf.reshape(each, [self._agents, -1]) for each in (reward, running))
        first = reward[:, :1] + discount * self._return[:, None]
        reward = tf.concat([first, reward[:, 1:]], 1)
        decay = discount * tf.cast(tf.roll(running, 1, 1), tf.float32)
        # It is a discounted return with time running backwards.
        returns = mixed_return(reward[:, ::-1], 0.0, decay[:, ::-1], 1.0)[:, ::-1]
        self._return.assign(tf.where_v2(running[:, -1], returns[:, -1], 0.0))
        return returns
