"""Makes the controller that `minitaur-export` would write, for the sake of its modes and tricks."""

import dataclasses
import tempfile
from collections.abc import Mapping
from pathlib import Path

from agents.evaluation.setup import PlayingRecipe
from agents.export.controller_program import controller_program, pilot_of, program_of
from agents.export.json_format import write_json_controller
from agents.export.numpy_controller import NumpyController
from agents.runs.checkpoints import Checkpoint
from configs import Config
from envs.legged.controller.deployment import Deployment
from envs.legged.controller.pilot import Pilot, Pilots
from envs.legged.controller.whole import WholeController
from envs.spaces import Spaces


def exported_controller(
    robot: Deployment,
    config: Config,
    checkpoint: Checkpoint,
    spaces: Spaces,
    tricks: Mapping[str, Pilot],
) -> NumpyController:
    main = pilot_of(robot, program_of(config, checkpoint, spaces))
    whole = WholeController(Pilots(main, tricks=tricks))
    with tempfile.TemporaryDirectory() as folder:
        write_json_controller(controller_program(whole), whole.deployment.interface(), Path(folder))
        return NumpyController.load(Path(folder, "controller.json"))


def with_motors_for(
    recipe: PlayingRecipe, robot: Deployment | None, tricks: Mapping[str, Pilot]
) -> PlayingRecipe:
    """A walking robot's task, in which the joints that the tricks move are not welded."""
    assert robot
    motors = robot.with_tricks({name: each.deployment for name, each in tricks.items()}).arguments
    extras = motors.model_dump(include={"extra_joints", "substeps"})
    return dataclasses.replace(recipe, env_args={**recipe.env_args, **extras})
