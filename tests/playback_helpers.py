"""Runs that need no training, and commands that need no process of their own."""

import importlib
import sys
from unittest import mock

import numpy as np
import pytest
import tensorflow.compat.v1 as tf

from agents.cli import command
from agents.model.actor_critic import ActorCritic
from agents.model.graph import name_of
from agents.runs import checkpoints
from configs import Config
from configs.loading import dump_stored


def random_run(folder, spaces, statistics=None, **settings):
    """Writes a run whose weights, biases and normalizer are random, so that each of them counts.

    `statistics` gives the observations' means and deviations in place of random ones.
    """
    config = Config(**{"env": "Pendulum-v1", "policy_layers": (12, 8), **settings})
    with tf.Graph().as_default():
        model = ActorCritic.for_spaces(config, spaces)
    random = np.random.default_rng(0)
    variables = model.policy_variables | {name_of(each): each for each in model.weights}
    arrays = {
        name: random.normal(0, 0.3, variable.shape).astype(variable.dtype.as_numpy_dtype)
        for name, variable in variables.items()
    }
    arrays["normalize_observ/count"] = np.array(100)
    arrays["normalize_observ/var_sum"] = random.uniform(2, 50, model.observ_filter.mean.shape)
    if statistics:
        mean, std = np.tile(statistics, config.frame_stack)
        arrays |= {"normalize_observ/mean": mean, "normalize_observ/var_sum": 99 * std**2}
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(dump_stored(config))
    checkpoints.write(checkpoints.Checkpoint(100, arrays, spaces), folder / "model.ckpt-100.npz")
    return folder


def run_command(name, *arguments):
    """Runs `minitaur-NAME` with fresh flags, and returns its exit status."""
    module = importlib.reload(importlib.import_module(f"agents.cli.{name}"))
    with (
        mock.patch.object(sys, "argv", [name, *map(str, arguments)]),
        mock.patch.object(command, "_set_up_messages"),  # It would outlast the test.
        pytest.raises(SystemExit) as stopped,
    ):
        module.main()
    return stopped.value.code or 0
