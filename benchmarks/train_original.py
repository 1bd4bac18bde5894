"""Trains a task with PyBullet's own agent, and prints the step and score of each episode.

It runs on Python 3.7 with TensorFlow 1.15; docs/speed.md has the command that installs them.
Usage: train_original.py ENV_ID SEED SETTINGS_AS_JSON
"""

import importlib
import itertools
import json
import sys

import gym
import tensorflow
from time_original import PACKAGE, mend_imports


class Reported(gym.Wrapper):
    """Its steps are counted together with those of the other environments."""

    steps = itertools.count(1)

    def __init__(self, env, max_length):
        super().__init__(env)
        self.max_length = max_length

    def reset(self):
        self.score, self.length = 0.0, 0
        return self.env.reset()

    def step(self, action):
        observation, reward, done, info = self.env.step(action)
        self.score, self.length = self.score + reward, self.length + 1
        step = next(self.steps)
        if done or self.length == self.max_length:
            print("\nepisode", step, self.score, flush=True)
        return observation, reward, done, info


def main(env_id, seed, settings):
    mend_imports()
    tools, configs, train = (
        importlib.import_module(PACKAGE + name)
        for name in ("tools", "scripts.configs", "scripts.train")
    )
    env_seeds = itertools.count(1000 * int(seed))

    def make_env():
        # The agent has no seed, and makes its graph just before its environments.
        tensorflow.set_random_seed(int(seed))
        env = gym.make(env_id)
        env.seed(next(env_seeds))
        return Reported(env, config.max_length)

    config = tools.AttrDict(configs.default(), env=make_env, **json.loads(settings))
    list(train.train(config, env_processes=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
