"""Makes the controller that `minitaur-export` would write, for the sake of its modes."""

import tempfile
from pathlib import Path

from agents.export.controller_program import controller_program
from agents.export.json_format import write_json_controller
from agents.export.legged import Robot
from agents.export.numpy_controller import NumpyController
from agents.export.skill_programs import Skill
from agents.export.writing import program_of
from agents.runs.checkpoints import Checkpoint
from configs import Config
from envs.legged.tasks.base import LeggedEnv
from envs.spaces import Spaces


def exported_controller(
    task: LeggedEnv, config: Config, checkpoint: Checkpoint, spaces: Spaces
) -> NumpyController:
    robot = Robot.of(task)
    program = controller_program(Skill(robot, program_of(config, checkpoint, spaces)))
    with tempfile.TemporaryDirectory() as folder:
        write_json_controller(program, robot.interface(), Path(folder))
        return NumpyController.load(Path(folder, "controller.json"))
