import ctypes
import sys

import gymnasium
import numpy as np
import pytest

from envs.minitaur import (
    MinitaurBulletDuckEnv,
    MinitaurBulletEnv,
    MinitaurReactiveEnv,
    MinitaurTrottingEnv,
)

HEAP_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"


class HeapStatistics(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_size_t) for name in HEAP_FIELDS.split())


@pytest.mark.parametrize(
    ("task", "name", "value"),
    [
        (MinitaurBulletEnv, "action_repeat", 0),
        (MinitaurBulletEnv, "action_repeat", 1.5),
        (MinitaurBulletEnv, "energy_weight", "high"),
        (MinitaurBulletEnv, "on_rack", "false"),
        (MinitaurBulletEnv, "urdf_root", "no/such/folder"),
        (MinitaurBulletEnv, "env_randomizer", None),
        (MinitaurReactiveEnv, "urdf_version", "pinkie_pie"),
        (MinitaurReactiveEnv, "control_latency", -0.01),
        (MinitaurReactiveEnv, "log_path", "logs"),
        (MinitaurTrottingEnv, "step_frequency", 0),
        (MinitaurTrottingEnv, "render_mode", "ansi"),
    ],
)
def test_bad_arguments_are_refused_by_name(task, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        task(**{name: value})


def test_actions_may_round_past_the_bound_but_not_be_malformed():
    with MinitaurBulletEnv() as env:
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(np.zeros(8))
        env.reset()
        assert np.isfinite(env.step(np.full(8, 1 + 1e-6))[0]).all()
        for action in (np.zeros(7), np.zeros((1, 8)), np.full(8, np.nan), np.full(8, 1.5)):
            with pytest.raises(ValueError, match="An action must"):
                env.step(action)


def test_observation_noise_is_seeded_and_scales_with_the_bounds():
    def first_observation(stdev):
        with MinitaurBulletEnv(observation_noise_stdev=stdev) as env:
            return env.reset(seed=0)[0] / env.observation_space.high

    noisy = first_observation(0.1)
    np.testing.assert_array_equal(noisy, first_observation(0.1))
    assert np.std(noisy - first_observation(0.0)) == pytest.approx(0.1, rel=0.35)


def test_dropping_the_duck_ends_the_episode():
    with MinitaurBulletDuckEnv(on_rack=True, action_repeat=10) as env:  # The robot cannot fall.
        env.reset(seed=0)
        assert any(env.step(np.ones(8))[2] for _ in range(20))


def test_tilting_ends_a_sim_to_real_episode():
    with MinitaurReactiveEnv(urdf_version="rainbow_dash_v0") as env:
        env.reset()
        assert not env.step(np.zeros(8))[2]
        lean = np.array([0, 0, 0, 0, 1, 1, -1, -1.0])
        assert any(env.step(lean)[2] for _ in range(100))


@pytest.mark.parametrize(
    ("task", "quick_start"),
    [
        (MinitaurBulletEnv, {"torque_control_enabled": True}),
        (
            MinitaurTrottingEnv,
            {
                "urdf_version": "derpy_v0",
                "control_time_step": 0.06,
                "accurate_motor_model_enabled": False,
                "hard_reset": True,
            },
        ),
    ],
)
def test_resets_do_not_grow_memory(task, quick_start):
    # Freed pages would hide a leak from the resident size, so this asks the allocator.
    libc = ctypes.CDLL(None) if sys.platform == "linux" else None
    if not hasattr(libc, "mallinfo2"):
        pytest.skip("Needs glibc's mallinfo2.")
    libc.mallinfo2.restype = HeapStatistics

    def allocated_after(resets):
        for _ in range(resets):
            env.reset()
        heap = libc.mallinfo2()
        return heap.uordblks + heap.hblkhd

    with task(**quick_start) as env:
        warm = allocated_after(5)
        assert allocated_after(30) - warm < 30 * 2000
