"""Judges from the size of an update's work how TensorFlow should run it."""

from agents.model.actor_critic import ActorCritic
from configs import Config
from configs.built_in import NETWORKS
from envs.machine import usable_cores

# Compiling takes about as long as it saves on this many small gradient steps.
_STEPS_WORTH_COMPILING = 4000
# Multiplications in a gradient step's forward pass. Beyond these, the matrix products dominate.
_MOST_WORK_TO_COMPILE = 4e7
_LEAST_WORK_PER_THREAD = 2e7


def is_worth_compiling(config: Config, model: ActorCritic) -> bool:
    """Whether to fuse each epoch with XLA, which needs batches that all have one shape."""
    one_shape = config.collect == "rollouts" and config.network in NETWORKS and not model.state_size
    batch = _batch_size(config)
    gradient_steps = config.steps * config.update_epochs_policy / batch
    if config.simulator:
        simulated = config.simulator_updates * config.steps_per_update
        gradient_steps *= simulated / (config.num_agents * config.rollout_length)
    small = batch * _weight_count(model) <= _MOST_WORK_TO_COMPILE
    # XLA's convolutions are slower than TensorFlow's.
    return one_shape and small and not model.vision and gradient_steps >= _STEPS_WORTH_COMPILING


def threads_per_operation(config: Config, model: ActorCritic) -> int:
    """Small products are done sooner than threads can be woken to share them."""
    convolved = model.vision.multiplications if model.vision else 0
    work = _batch_size(config) * (_weight_count(model) + convolved)
    side_by_side = 1 if config.shared_optimizer else 2
    return max(min(int(work / _LEAST_WORK_PER_THREAD), usable_cores() // side_by_side), 1)


def _batch_size(config: Config) -> int:
    return config.minibatch_size or config.steps_per_update


def _weight_count(model: ActorCritic) -> int:
    return sum(each.shape.num_elements() for each in model.weights)
