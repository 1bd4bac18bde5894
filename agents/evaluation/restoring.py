"""Chooses how to run a saved policy."""

import numpy as np

from agents.evaluation.episodes import AnyActor
from agents.model.numpy_actor import NumpyActor
from agents.runs.checkpoints import Checkpoint
from configs import Config
from configs.built_in import NETWORKS
from envs.quiet import silenced
from envs.spaces import Range, Spaces


def restore_actor(config: Config, checkpoint: Checkpoint, spaces: Spaces) -> AnyActor:
    """A built-in network runs in NumPy. Only a user's own needs TensorFlow."""
    if config.network in NETWORKS:
        return NumpyActor(config, checkpoint.arrays, spaces)
    return restore_graph_actor(config, checkpoint, spaces)


def restore_graph_actor(
    config: Config, checkpoint: Checkpoint, spaces: Spaces | None = None
) -> AnyActor:
    with silenced():
        from agents.evaluation.actor import Actor
        from agents.legacy.tensorflow_mode import current_shapes_and_control_flow
    with current_shapes_and_control_flow():
        return Actor.restore(config, checkpoint, spaces)


def require_fitting_arrays(config: Config, checkpoint: Checkpoint) -> None:
    """Says which variable of a built-in network the checkpoint cannot fill, without TensorFlow."""
    spaces = checkpoint.spaces
    if not spaces:  # Only the sizes matter.
        observ = np.ones(checkpoint.input_size // config.frame_stack)
        action = np.ones(checkpoint.action_size)
        box = None if checkpoint.discrete else Range(-action, action)
        spaces = Spaces(Range(-observ, observ), box, action.size)
    NumpyActor(config, checkpoint.arrays, spaces)
