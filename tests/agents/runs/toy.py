"""A tiny environment that fails on request, and settings that train on it in no time."""

import ctypes
import os
import sys
import time
from pathlib import Path
from typing import ClassVar

import gymnasium
import numpy as np

import configs
from tests.processes import TINY

ENV = f"{__file__}:Toy"


def config(*overrides):
    return configs.load("pendulum", [f"env={ENV}", *TINY, *overrides])


def arm(trigger, fault):
    """Makes the environments that watch `trigger` fail; only one if `fault` ends in "once"."""
    trigger.with_suffix(".new").write_text(fault)
    trigger.with_suffix(".new").replace(trigger)


class Toy(gymnasium.Env):
    """The reward is the action, and the observation is noise."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 100}
    action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, trigger=None, size=2, render_mode=None):
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (size,))
        self.render_mode = render_mode
        self._trigger = trigger and Path(trigger)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        assert "tensorflow" not in sys.modules, "A worker has imported TensorFlow."
        return self._observe(), {}

    def step(self, action):
        observ, reward = self._observe(), float(action[0])
        match self._fault():
            case "raise":
                raise ValueError("the motor is on fire")
            case "exit":
                os._exit(3)
            case "slow":
                time.sleep(0.01)
            case "hang":
                time.sleep(1000)
            case "hang in C":  # As in PyBullet's calls, no other Python thread runs meanwhile.
                self._trigger.with_suffix(".hanging").touch()
                ctypes.PyDLL(None).sleep(1000)
            case "nan observation":
                observ[1] = np.nan
            case "infinite reward":
                reward = np.inf
            case "huge reward":
                reward = 1e9
        return observ, reward, False, False, {}

    def render(self):
        return np.full((31, 45, 3), self.np_random.integers(256), np.uint8)

    def _observe(self):
        return self.np_random.normal(size=self.observation_space.shape).astype(np.float32)

    def _fault(self):
        if not self._trigger:
            return None
        try:
            fault = self._trigger.read_text()
            if fault.endswith(" once"):
                self._trigger.unlink()
        except FileNotFoundError:
            return None
        return fault.removesuffix(" once")
