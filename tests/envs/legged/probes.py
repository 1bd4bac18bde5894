"""Ways to run a part of the legged task alone, and to look into it."""

from unittest import mock

import mujoco
import numpy as np

from envs.legged.controller.data import STAND, USUAL
from envs.legged.controller.performing import skill_of
from envs.legged.physics import Placement


class Alone:
    """A controller's skill without a robot or a network."""

    def __init__(self, controller, **memory):
        self.skill = skill_of(controller, None)
        zeros = {name: np.zeros(size) for name, size in self.skill.memory_sizes.items()}
        self.memory = zeros | {name: np.atleast_1d(each) for name, each in memory.items()}

    def step(self, command=STAND, style=USUAL, action=0.0, **readings):
        """Returns the targets. `now` then has what the skill made of the inputs."""
        given = {"command": command, "gyro": (0, 0, 0), "gravity": (0, 0, -1)}
        given |= style._asdict() | readings
        given = {name: np.array(each, float, ndmin=1) for name, each in given.items()}
        self.now = self.skill.before(self.memory, given)
        self.memory, targets = self.skill.after(self.now, 0 * self.memory["action"] + action)
        return targets


def step_with_targets(env, action):
    """What `step` returns, and the targets that the motors were sent."""
    motors = env.unwrapped.batch.motors
    with mock.patch.object(
        type(motors), "delay", autospec=True, side_effect=type(motors).delay
    ) as sent:
        results = env.step(action)
    return results, sent.call_args.args[1][0]


def put(env, position, turn=(0, 0, 0), angles=None):
    """Moves the robot within its episode, by default into its pose. Returns its state."""
    angles = env.body.pose if angles is None else angles
    env.batch.place(0, Placement(position, turn, angles))
    return env.situation()[0]


def solved(env):
    """The robot's own MuJoCo model, and data for its present state with all forces worked out."""
    physics = env.batch.physics
    model, data = physics.models[0], mujoco.MjData(physics.models[0])
    for name in ("qpos", "qvel", "qfrc_applied"):
        getattr(data, name)[:] = physics.batch.bind(name)[0]
    mujoco.mj_forward(model, data)
    return model, data
