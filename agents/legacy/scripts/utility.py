"""The parts from which a program assembles a training graph of its own."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow.compat.v1 as tf
from absl import logging

from agents.legacy import tools
from agents.legacy.scripts.config_files import load_config as load_config
from agents.legacy.scripts.config_files import save_config as save_config
from agents.legacy.scripts.restoring import initialize_variables as initialize_variables
from agents.model.graph import variable
from envs.vector.in_graph import InGraphBatchEnv

_FLAGS = ("is_training", "should_log", "do_report", "force_reset")


def define_simulation_graph(
    batch_env: InGraphBatchEnv, algo_cls: Callable[..., Any], config: Any
) -> tools.AttrDict:
    """Returns `step`, `algo`, `done`, `score`, `summary` and the placeholders, by name."""
    graph = tools.AttrDict({name: tf.placeholder(tf.bool, (), name) for name in _FLAGS})
    step = variable("global_step", tf.zeros((), tf.int64))
    algo = algo_cls(batch_env, step, graph.is_training, graph.should_log, config)
    done, score, summary = tools.simulate(batch_env, algo, graph.should_log, graph.force_reset)
    graph.update(batch_env=batch_env, algo_cls=algo_cls, config=config, step=step, algo=algo)
    graph.update(done=done, score=score, summary=summary)
    return graph


def define_batch_env(
    constructor: Callable[[], Any], num_agents: int, env_processes: bool
) -> InGraphBatchEnv:
    envs = [
        tools.wrappers.ExternalProcess(constructor) if env_processes else constructor()
        for _ in range(num_agents)
    ]
    return InGraphBatchEnv(tools.BatchEnv(envs, blocking=not env_processes))


def define_saver(exclude: Iterable[str] | None = None) -> tf.train.Saver:
    """A saver of all variables whose names match none of the patterns in `exclude`."""
    patterns = list(exclude or ())
    kept = [
        each
        for each in tf.global_variables()
        if not any(re.match(pattern, each.name) for pattern in patterns)
    ]
    return tf.train.Saver(kept, keep_checkpoint_every_n_hours=5, save_relative_paths=True)


def define_network(constructor: Callable[..., Any], config: Any, action_size: int) -> Any:
    """An instance of one of the classes in `networks`."""
    first = {key: config[key] for key in ("init_mean_factor", "init_logstd") if key in config}
    return constructor(config.policy_layers, config.value_layers, action_size, **first)


def set_up_logging() -> None:
    """Shows the program's `tf.logging.info` messages, and ours."""
    tf.logging.set_verbosity(tf.logging.INFO)
    tf.get_logger().propagate = False
    logging.use_absl_handler()
    logging.set_verbosity(logging.INFO)
