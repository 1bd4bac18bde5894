"""Ours against the environments of the installed `pybullet` package."""

import contextlib
import functools

import numpy as np
import pytest
from pybullet_envs import gym_locomotion_envs
from pybullet_utils import bullet_client

from envs import walkers
from envs.bullet import pybullet

STEPS = 50
TOLERANCE = 1e-4


@pytest.fixture(params=walkers.__all__)
def pair(request, monkeypatch):
    """Our environment and the stock one, whose next episode is its second."""
    # Left to itself, the stock client joins any physics server that runs on the machine.
    direct = functools.partial(bullet_client.BulletClient, pybullet.DIRECT)
    monkeypatch.setattr(bullet_client, "BulletClient", direct)
    with (
        contextlib.closing(getattr(walkers, request.param)()) as ours,
        contextlib.closing(getattr(gym_locomotion_envs, request.param)()) as stock,
    ):
        stock.reset()
        yield ours, stock


def assert_same_episode(ours, stock, seed, actions, past_the_end=False):
    stock.robot.np_random = np.random.default_rng(seed)
    np.testing.assert_allclose(ours.reset(seed=seed)[0], stock.reset(), rtol=0, atol=TOLERANCE)
    for action in actions:
        observation, reward, terminated, truncated, _ = ours.step(action)
        stock_observation, stock_reward, stock_done, _ = stock.step(action)
        np.testing.assert_allclose(observation, stock_observation, rtol=0, atol=TOLERANCE)
        assert reward == pytest.approx(stock_reward, abs=TOLERANCE)
        assert (terminated, truncated) == (stock_done, False)
        if terminated and not past_the_end:
            break


def random_actions(env, seed, steps, scale):
    return np.random.default_rng(seed).uniform(-scale, scale, (steps, *env.action_space.shape))


def test_spaces_match(pair):
    ours, stock = pair
    for name in ("observation_space", "action_space"):
        space, stock_space = getattr(ours, name), getattr(stock, name)
        assert space.dtype == stock_space.dtype
        np.testing.assert_array_equal(space.low, stock_space.low)
        np.testing.assert_array_equal(space.high, stock_space.high)


@pytest.mark.parametrize(
    ("seed", "scale", "dtype"),
    [(0, 1.0, np.float32), (1, 0.1, np.float32), (2, 2.0, np.float32), (3, 1.5, np.float64)],
)
def test_episode_matches(pair, seed, scale, dtype):
    ours, stock = pair
    actions = random_actions(ours, 100 + seed, STEPS, scale).astype(dtype)
    assert_same_episode(ours, stock, seed, actions)


@pytest.mark.parametrize("pair", ["HopperBulletEnv", "HalfCheetahBulletEnv"], indirect=True)
def test_somersaulting_robot_matches(pair):
    """Upside down, roll is π or -π, depending on how far the torso has turned."""
    ours, stock = pair
    still = np.zeros(ours.action_space.shape)
    for turn in np.arange(-13, 13, 0.25):
        assert_same_episode(ours, stock, 0, [])
        for client in (ours.client, stock._p._client):
            body = 1 if client == ours.client else stock.robot.objects[0]
            pybullet.resetJointState(body, 1, 3.0, 0.0, client)
            pybullet.resetJointState(body, 2, turn, 2.0, client)
        np.testing.assert_allclose(ours.step(still)[0], stock.step(still)[0], atol=TOLERANCE)


def test_fallen_robot_matches(pair):
    """On the floor, every link meets it and the Humanoid's limbs meet each other."""
    ours, stock = pair
    # A robot with fewer links rounds differently, and chaos makes that count after 100 steps.
    steps = 4 * STEPS if ours.model.self_collision else 2 * STEPS
    actions = random_actions(ours, 104, steps, 1.0).astype(np.float32)
    assert_same_episode(ours, stock, 4, actions, past_the_end=True)
