"""Chooses how to run a saved policy."""

from agents.evaluation.episodes import AnyActor
from agents.model.numpy_actor import NumpyActor
from agents.runs.checkpoints import Checkpoint
from configs import Config
from configs.built_in import NETWORKS
from envs.quiet import silenced
from envs.spaces import Spaces


def restore_actor(config: Config, checkpoint: Checkpoint, spaces: Spaces) -> AnyActor:
    """A built-in network runs in NumPy. Only a user's own needs TensorFlow."""
    if config.network in NETWORKS:
        return NumpyActor(config, checkpoint.arrays, spaces)
    with silenced():
        from agents.evaluation.actor import Actor
    return Actor.restore(config, checkpoint, spaces)
