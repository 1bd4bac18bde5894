"""What every environment of ours promises."""

import functools

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from envs import minitaur, walkers
from envs.bullet import FRAME_HEIGHT, FRAME_WIDTH

RANDOMIZED = {
    "base_mass": [0.8, 1.2],
    "foot_friction": [0.5, 1.5],
    "motor_strength": [0.8, 1.2],
    "control_latency": [0.0, 0.04],
    "push_force": [50, 100],
    "push_interval": [0.02, 0.05],
}
TASKS = {name: getattr(module, name) for module in (minitaur, walkers) for name in module.__all__}
TASKS["RandomizedTrotting"] = functools.partial(
    minitaur.MinitaurTrottingEnv, urdf_version="rainbow_dash_v0", randomize=RANDOMIZED
)

pytestmark = pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)


def play(env, seed, steps):
    """Returns an episode's start, with a row for each step, as bytes to compare exactly."""
    rows = [env.reset(seed=seed)[0]]
    env.action_space.seed(seed)
    for _ in range(steps):
        action = env.action_space.sample()
        untouched = action.copy()
        observation, reward, terminated, truncated, _ = env.step(action)
        np.testing.assert_array_equal(action, untouched)
        assert not truncated
        rows.append(np.append(observation, [reward, terminated]))
    return [row.tobytes() for row in rows]


@pytest.mark.filterwarnings("ignore:.*Box (observation|action) space")
def test_passes_gymnasiums_checks(task):
    with task() as env:
        check_env(env, skip_render_check=True)


def test_a_seed_fixes_everything_and_a_reset_leaves_nothing(task):
    with task() as new, task() as used:
        other_episode = play(used, seed=1, steps=60)
        episode = play(new, seed=0, steps=20)
        assert play(used, seed=0, steps=20) == episode
        assert other_episode[1] != episode[1]


def test_renders_the_same_episode(task):
    with task(render_mode="rgb_array") as shown, task() as unseen:
        assert play(shown, seed=0, steps=5) == play(unseen, seed=0, steps=5)
        frame = shown.render()
        assert unseen.render() is None
    assert (frame.shape, frame.dtype) == ((FRAME_HEIGHT, FRAME_WIDTH, 3), np.uint8)
    assert frame.std() > 10


def test_an_unknown_argument_is_refused_by_name(task):
    with pytest.raises((TypeError, ValueError), match="wingspan"):
        task(wingspan=2.0)
