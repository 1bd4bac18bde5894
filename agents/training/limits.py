"""Refuses settings that cannot work with an environment's spaces, or on this machine."""

import itertools
from pathlib import Path

import psutil
from absl import logging

from configs import Config, ConfigError
from configs.errors import nearest
from envs.spaces import Spaces

_FLOAT_BYTES = 4
_GIB = 2**30


def require_feasible(config: Config, spaces: Spaces) -> None:
    # Importing the file would load TensorFlow, so only the slip that needs none is caught here.
    file = config.network.rpartition(":")[0]
    if file.endswith(".py") and not Path(file).is_file():
        siblings = map(str, Path(file).parent.glob("*.py"))
        raise ConfigError(f"There is no file {file}.{nearest(file, siblings)}")
    if spaces.action is None:
        continuous_only = {
            "action_squash: sample": config.action_squash == "sample",
            "sde_every": config.sde_every,
        }
        for setting, given in continuous_only.items():
            if given:
                raise ConfigError(
                    f"{setting} needs continuous actions; {config.env} has discrete ones."
                )
    needed, available = _buffer_bytes(config, spaces), psutil.virtual_memory().total
    if needed > available:
        raise ConfigError(
            f"These settings need {needed / _GIB:,.1f} GiB of buffers, and the limit is this "
            f"machine's {available / _GIB:.1f} GiB. Lower max_length, num_agents, the layer sizes "
            "or the steps per update."
        )
    if config.collect == "episodes" and config.update_every < config.num_agents:
        logging.warning(
            "update_every is below num_agents. When more episodes end in one step than an update "
            "has room for, the rest are not learned from."
        )


def _buffer_bytes(config: Config, spaces: Spaces) -> int:
    """A lower bound: the stored steps, one batch's activations, and the weights with Adam's."""
    inputs = spaces.observ_size * config.frame_stack
    running = config.num_agents * config.max_length
    stored, learned = {
        "episodes": (running, config.update_every * config.max_length),
        "steps": (2 * running, config.update_steps),
        "rollouts": (0, config.num_agents * config.rollout_length),
    }[config.collect]
    stacks = [
        [inputs, *config.policy_layers, config.gru_units or 1, spaces.action_size],
        [
            inputs,
            *config.value_layers,
            config.value_buckets if config.value_loss == "buckets" else 1,
        ],
    ]
    weights = sum(rows * columns for sizes in stacks for rows, columns in itertools.pairwise(sizes))
    activations = max(learned, config.minibatch_size or 0) * max(sum(sizes) for sizes in stacks)
    steps = (stored + 2 * learned) * (2 * inputs + 3 * spaces.action_size)
    return _FLOAT_BYTES * (steps + activations + 4 * weights + 3 * (config.gru_units or 0) ** 2)
