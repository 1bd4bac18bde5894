"""The normalizers and the memory."""

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from agents import EpisodeMemory, StreamingNormalize
from agents.model.actor_critic import ActorCritic
from agents.ppo.rewards import RewardFilter
from configs import Config
from envs.vector.steppers import Ending


def test_normalizer_agrees_with_numpy_on_values_of_any_shape():
    values = np.random.default_rng(0).normal(3, 2, (50, 2, 3)).astype("f")
    normalize = StreamingNormalize(tf.zeros([2, 3]), clip=1.5)
    np.testing.assert_allclose(normalize.transform(values[0]), values[0].clip(-1.5, 1.5))
    for batch in (values[0], values[1:20], values[20:]):
        normalize.update(batch)
    expected = (values - values.mean(0)) / np.sqrt(values.var(0, ddof=1) + 1e-4)
    np.testing.assert_allclose(normalize.transform(values), expected.clip(-1.5, 1.5), atol=1e-5)


def test_normalizer_still_moves_past_two_to_the_31_steps():
    normalize, seen = StreamingNormalize(tf.zeros([])), 2**31 - 10
    for variable, value in zip(normalize.variables, (seen, 1.0, 4.0 * seen), strict=True):
        variable.assign(value)
    for _ in range(10):
        normalize.update(tf.fill([10], 3.0))
    assert normalize.count.numpy() == seen + 100
    assert normalize.mean.numpy() - 1 == pytest.approx(200 / (seen + 100), rel=1e-6)
    assert normalize.var_sum.numpy() - 4 * seen == pytest.approx(400, rel=1e-4)


def test_rewards_are_scaled_by_the_running_returns_deviation():
    config = Config(env="none", normalize_reward="return", discount=0.5, reward_scale=3)
    rewards = RewardFilter(config, agents=1)
    for reward, ending in [(1, 0), (2, 1), (4, 0), (1, 0)]:
        rewards.take_in(tf.constant([reward], tf.float32), tf.constant([ending]))
    expected = 3 / np.std([1, 2.5, 4, 3], ddof=1)
    assert rewards.transform(tf.ones([])).numpy() == pytest.approx(expected, rel=1e-3)


def test_rewards_are_shifted_before_they_are_scaled():
    config = Config(env="none", normalize_reward="return", discount=0.5, reward_shift=-1)
    rewards = RewardFilter(config, agents=1)
    for reward in [2, 3, 5]:
        rewards.take_in(tf.constant([reward], tf.float32), tf.constant([0]))
    expected = (7 - 1) / np.std([1, 2.5, 5.25], ddof=1)
    assert rewards.transform(tf.constant(7.0)).numpy() == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("progress", "grown"), [(0.0, 0), (0.25, 0.5), (0.5, 1), (0.9, 1)])
def test_only_a_fall_has_a_cost_which_grows_over_half_the_run_and_is_not_clipped(progress, grown):
    rewards = RewardFilter(Config(env="none", fall_cost=100, reward_scale=3), agents=3)
    rewards.take_in(tf.constant([0.0, 2.0, 4.0]), tf.zeros(3, tf.int32))
    endings = tf.constant([int(each) for each in Ending])
    expected = [grown * 100 / 2 * 3 * (each == Ending.TERMINATED) for each in Ending]
    assert rewards.fall_costs(endings, progress).numpy() == pytest.approx(expected, rel=1e-3)


def test_frames_are_stacked_oldest_first_after_zeros():
    model = ActorCritic(Config(env="none", frame_stack=3), 1, 1, discrete=False)
    history, stacks = tf.zeros([1, 2]), []
    for frame in (1.0, 2.0, 3.0, 4.0):
        frames, history = model.stack(history, tf.constant([[frame]]))
        stacks.append(frames.numpy()[0].tolist())
    assert stacks == [[0, 0, 1], [0, 1, 2], [1, 2, 3], [2, 3, 4]]


def test_memory_appends_packs_clears_and_refuses_a_full_row():
    with tf.Graph().as_default(), tf.Session() as sess:
        memory = EpisodeMemory([tf.zeros([])], capacity=3, max_length=2, scope="memory")
        sess.run(tf.global_variables_initializer())
        sess.run(memory.append([tf.constant([1.0, 2, 3])]))
        sess.run(memory.append([tf.constant([4.0])], tf.constant([2])))
        sess.run(memory.clear(tf.constant([1])))
        (steps,), time = sess.run(memory.packed())
        assert (steps.tolist(), time.tolist()) == ([1, 3, 4], [0, 0, 1])
        (rows,), length = sess.run(memory.data(tf.constant([2])))
        assert (rows.tolist(), length.tolist()) == ([[3, 4]], [2])
        with pytest.raises(tf.errors.InvalidArgumentError):
            sess.run(memory.append([tf.constant([5.0])], tf.constant([2])))


@pytest.mark.parametrize(("progress", "share"), [(0.3, 0), (0.6, 0), (0.7, 0.5), (0.8, 1), (1, 1)])
def test_a_late_fall_cost_grows_over_half_of_what_is_left(progress, share):
    config = Config(env="none", fall_cost=8, fall_cost_from=0.6, normalize_reward="none")
    costs = RewardFilter(config, agents=1).fall_costs(np.int32([1]), np.float32(progress))
    assert costs.numpy() == pytest.approx([8 * share], abs=1e-5)
