"""Finds the robot of a legged run, or why it can have no controller."""

import gymnasium
import numpy as np
from absl import logging

from configs import Config, ConfigError
from configs.built_in import NETWORKS
from envs.compat.user_code import names_code
from envs.legged.controller.data import Controller
from envs.legged.controller.deployment import Deployment
from envs.legged.controller.observations import sensor_terms
from envs.legged.tasks.arguments import RewardArguments
from envs.spaces.labels import attribute
from envs.vector.group import EnvRecipe


def obstacle(env: gymnasium.Env, config: Config) -> str | None:
    """Why a policy of this config and task can have no controller, if it cannot."""
    if config.network not in NETWORKS:
        return f"The network {config.network} is not a built-in one."
    if list(config.policy_inputs or ()) != ["sensors"]:
        return "The policy reads what only a simulator knows. Train with policy_inputs: [sensors]."
    body, controller = attribute(env, "body"), attribute(env, "controller")
    terms = sensor_terms(body, controller) if isinstance(controller, Controller) else []
    size, space = sum(len(term.entries.names) for term in terms), env.observation_space
    if not isinstance(space, gymnasium.spaces.Dict) or space["sensors"].shape != (size,):
        return f"{config.env} has other sensors than our legged tasks have."
    return None


def robot_of(config: Config, trusts_environment: bool, is_trick: bool = False) -> Deployment:
    """The robot of a legged run. Raises an error if its policy can have no controller."""
    is_own_task = names_code(config.env)
    if is_own_task and not trusts_environment:
        raise ConfigError(f"That needs {config.env}. If you trust it, pass --trust_config.")
    # The controller does not depend on the rewards, whose file is code that would need trust.
    rewards = RewardArguments.__annotations__
    given = {key: each for key, each in config.env_args.items() if key not in rewards}
    with EnvRecipe(config.env, given, config.max_length).opened() as env:
        if reason := obstacle(env, config):
            raise ConfigError(reason)
        robot = Deployment.of(env, config)
    if robot.motion and not is_trick:
        raise ConfigError(
            "A clip is performed from standing, as a trick beside a policy that walks. Export "
            "that policy's run, and name this one with --trick."
        )
    if not np.array_equal(robot.target_limits, (robot.controller.lower, robot.controller.upper)):
        logging.warning(
            "The exported controller keeps its targets within the joints' limits, which this run "
            "did not. To see how it walks then, evaluate it with --set env_args.limit_targets=true."
        )
    if is_own_task:
        logging.warning(
            "The exported controller is the legged task's own. If %s changes observations or "
            "actions on their way, the controller lacks that.",
            config.env,
        )
    return robot
