"""Chooses with which settings and by what means a saved policy runs."""

import numpy as np

from agents.evaluation.episodes import AnyActor
from agents.model.numpy_actor import NumpyActor
from agents.runs.checkpoints import Checkpoint
from agents.runs.opening import SavedRun
from configs import Config, idle, loading
from configs.built_in import NETWORKS
from configs.overrides import Overrides
from configs.validation import with_given
from envs.quiet import silenced
from envs.spaces import Range, Spaces


def playing_config(
    run: SavedRun, overrides: Overrides, trust_config: bool, in_python: bool = False
) -> Config:
    """The run's config with `overrides`. Code that they name is trusted, since the user gave it."""
    config = loading.override(with_given(run.config, ()), overrides)
    run.require_same_structure(config)
    idle.warn_in_playback(config)
    if not trust_config:
        run.require_trust(config, loading.code_in(overrides), in_python)
    return config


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
        from agents.model.tensorflow_mode import current_shapes_and_control_flow
    with current_shapes_and_control_flow():
        return Actor.restore(config, checkpoint, spaces)


def require_fitting_arrays(config: Config, checkpoint: Checkpoint) -> None:
    """Says which variable of a built-in network the checkpoint cannot fill, without TensorFlow."""
    spaces = checkpoint.spaces
    if not spaces:  # Only the sizes matter.
        observ = np.ones(checkpoint.observ_size(config.frame_stack))
        action = np.ones(checkpoint.action_size)
        box = None if checkpoint.discrete else Range(-action, action)
        spaces = Spaces(Range(-observ, observ), box, action.size)
    NumpyActor(config, checkpoint.arrays, spaces)
