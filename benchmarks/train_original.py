"""Trains Hopper with PyBullet's own agent, and prints the step and score of each episode.

It runs on Python 3.7 with TensorFlow 1.15; docs/speed.md has the command that installs them.
Usage: train_original.py SEED SETTINGS_AS_JSON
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

    def reset(self):
        self.score = 0.0
        return self.env.reset()

    def step(self, action):
        observation, reward, done, info = self.env.step(action)
        self.score += reward
        step = next(self.steps)
        if done:
            print("\nepisode", step, self.score, flush=True)
        return observation, reward, done, info


def main(seed, settings):
    mend_imports()
    tools, configs, train = (
        importlib.import_module(PACKAGE + name)
        for name in ("tools", "scripts.configs", "scripts.train")
    )
    env_seeds = itertools.count(1000 * int(seed))

    def hopper():
        # The agent has no seed, and makes its graph just before its environments.
        tensorflow.set_random_seed(int(seed))
        env = gym.make("HopperBulletEnv-v0")
        env.seed(next(env_seeds))
        return Reported(env)

    config = tools.AttrDict(configs.default(), env=hopper, **json.loads(settings))
    list(train.train(config, env_processes=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
