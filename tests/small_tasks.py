"""Tiny environments, each with one habit or ability, and settings that train on them at once."""

import subprocess

import gym
import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete

import configs

SETTINGS = {
    "max_length": 10,
    "steps": 512,
    "num_agents": 4,
    "rollout_length": 32,
    "minibatch_size": 64,
    "update_epochs": 4,
    "policy_layers": [16],
    "value_layers": [16],
    "eval_episodes": 2,
}
LEARNING = {"steps": 4096, "learning_rate": 0.01, "stop_kl": None, "eval_episodes": 10}


def config(task, **settings):
    return configs.load("clipped_hopper", {"env": f"{__name__}:{task}", **SETTINGS, **settings})


class Slider(gymnasium.Env):
    """The reward is the action, in its own units."""

    def __init__(self, reach=1.0, dtype="float32"):
        self.observation_space = Box(-np.inf, np.inf, (2,))
        self.action_space = Box(-reach, reach, (1,), np.dtype(dtype))

    def observe(self):
        return self.np_random.normal(size=2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.observe(), float(np.sum(action)), False, False, {}


class Wanderer(Slider):
    """Its observations and endings depend on its actions, and its info has all kinds of things."""

    def __init__(self, choices=None):
        super().__init__()
        if choices:
            self.action_space = (
                Discrete(choices) if np.isscalar(choices) else MultiDiscrete(choices)
            )

    def reset(self, **arguments):
        self.time = 0
        return super().reset(**arguments)

    def step(self, action):
        self.time += 1
        observ = self.observe() + np.sum(action)
        info = {"time": self.time, "half": np.float32(0.5), "late": self.time > 1, "note": "text"}
        return observ, float(observ[0]), bool(observ[1] > 1.2 and self.time > 1), False, info


class Cue(Slider):
    """Pays 1 for repeating the observed 0 or 1, which may lie in a very wide box."""

    def __init__(self, high=1.0, dtype="float32"):
        self.observation_space = Box(0, high, (1,), np.dtype(dtype))
        self.action_space = Discrete(2)

    def observe(self):
        self.cue = self.np_random.integers(2, size=self.observation_space.shape)
        return self.cue

    def step(self, action):
        reward = float(np.mean(action == self.cue))
        return self.observe(), reward, False, False, {}


class TwoCues(Cue):
    def __init__(self):
        self.observation_space = Box(0, 4, (2,))
        self.action_space = MultiDiscrete([2, 3], start=[0, -1])


class Keyed(Slider):
    """Pays for matching `secret`, of which `sensor` tells nothing."""

    def __init__(self, keys=("secret", "sensor")):
        super().__init__()
        self.observation_space = Dict([(key, Box(-1, 1, (1,))) for key in keys])

    def observe(self):
        self.latest = {
            key: self.np_random.uniform(-1, 1, 1) for key in sorted(self.observation_space)
        }
        return self.latest

    def step(self, action):
        secret = self.latest["secret"][0]
        reward = 2 * secret - abs(action[0] - secret)
        return self.observe(), reward, False, False, {}


class OneSided(Slider):
    """Pays for matching the cue, which in training is always to the right."""

    def observe(self):
        self.cue = self.np_random.uniform(0.5, 0.7)
        return np.array([self.cue, 1.0])

    def step(self, action):
        reward = -abs(float(action[0]) - self.cue)
        return self.observe(), reward, False, False, {}

    def mirror_observation(self, observ):
        return observ * [-1, 1]

    def mirror_action(self, action):
        return -action


class Climber(Slider):
    """Goes up a level with every episode that it finishes."""

    curriculum_level = 0
    progress = -1.0

    def set_progress(self, progress):
        self.progress = progress

    def reset(self, **arguments):
        self.time = 0
        return super().reset(**arguments)

    def step(self, action):
        self.time += 1
        info = {"level": self.curriculum_level, "progress": self.progress}
        self.curriculum_level += self.time == 8
        return self.observe(), 0.0, self.time == 8, False, info


class Scripted(Slider):
    """Gives the observations and rewards that it is told to."""

    def __init__(self, observs=(0,), rewards=(0,), bound=np.inf):
        super().__init__()
        self.observation_space = Box(-bound, bound, (2,), np.float64)
        self.observs, self.rewards = iter(observs), iter(rewards)

    def observe(self):
        return np.array([0.0, next(self.observs, 0)])

    def step(self, action):
        if isinstance(reward := next(self.rewards, 0), str):
            raise SystemExit
        return self.observe(), reward, False, False, {}


class Reversed(gym.Env):
    observation_space = gym.spaces.Box(-1, 1, (2,))
    action_space = gym.spaces.Box(np.float32([0.4, -1]), np.float32([-0.4, 3]))

    def reset(self):
        return np.zeros(2)

    def step(self, action):
        return np.array(action), 0.0, False, {}


class Supervisor(Slider):
    """Restarts a simulator's process at every reset."""

    child = None

    def reset(self, **arguments):
        self.close()
        self.child = subprocess.Popen(["sleep", "60"])
        return super().reset(**arguments)

    def close(self):
        if self.child:
            self.child.terminate()
            self.child.wait(10)
