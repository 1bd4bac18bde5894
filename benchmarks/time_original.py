"""Prints the training steps per second of each epoch of PyBullet's own Minitaur agent.

It runs on Python 3.7 with TensorFlow 1.15; docs/speed.md has the command that installs them.
Usage: time_original.py minitaur|ENV_ID EPOCHS
"""

import functools
import importlib
import sys
import time
import types

import tensorflow
from tensorflow.python.ops import array_ops

AGENTS, LENGTH = 25, 1000
PACKAGE = "pybullet_envs.minitaur.agents."


def mend_imports():
    """The agent imports a package `tf` that never existed, and misses one of its own modules."""
    stand_in = types.ModuleType("tf")
    stand_in.compat, stand_in.v1 = stand_in, tensorflow
    sys.modules.update({"tf": stand_in, "tf.compat": stand_in, "tf.compat.v1": tensorflow})
    importlib.import_module(PACKAGE + "tools.wrappers")
    # This shortcut multiplies symbolic shapes with NumPy, which NumPy 1.21 refuses.
    array_ops._constant_if_small = lambda *arguments: None


def main(task, epochs):
    mend_imports()
    tools, configs, train = (
        importlib.import_module(PACKAGE + name)
        for name in ("tools", "scripts.configs", "scripts.train")
    )
    if task == "minitaur":
        module = importlib.import_module("pybullet_envs.bullet.minitaur_gym_env")
        task = functools.partial(module.MinitaurBulletEnv, pd_control_enabled=True)
    settings = dict(configs.default(), env=task, max_length=LENGTH, num_agents=AGENTS)
    config = tools.AttrDict(settings, steps=AGENTS * LENGTH * int(epochs))
    run = tools.Loop.run

    def timed_run(*arguments):
        start = time.time()
        for score in run(*arguments):
            print("\nsteps/s", AGENTS * LENGTH / (time.time() - start), flush=True)
            start = time.time()
            yield score

    tools.Loop.run = timed_run
    list(train.train(config, env_processes=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
