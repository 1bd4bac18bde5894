"""What the page can do to a robot that follows commands."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from agents.export.numpy_controller import NumpyController
from agents.viewing.web.server import Press
from envs.legged import QuadrupedEnv
from envs.legged.controller.data import STAND, USUAL, Controller, GaitCommand
from envs.legged.controller.modes import Mode, Status
from envs.legged.robot.body import GRAVITY
from envs.legged.tasks.commands import from_sticks

YOU, AUTOPILOT = "you", "autopilot"  # The autopilot gives the task's own `commands`.
_CHASE_SECONDS = 1.0  # The cameras lag by so much, or no turn would show.
_MODES = {mode.name.lower(): mode for mode in Mode}
_AGAIN = "Choose passive and then stand, or press Reset."
_STATUSES = {
    Status.PASSIVE: "The motors are limp, and only damp the joints.",
    Status.RISING: "The robot is standing up.",
    Status.STAND: "The robot stands, and takes no commands.",
    Status.WALK: "The robot follows the commands.",
    Status.PERFORMING: "The robot stops, performs its trick, and then goes on.",
    Status.TILTED: "The robot fell, so the motors went limp. Press Reset to put it on its feet.",
    Status.BAD_INPUT: f"The motors went limp, since an input made no sense. {_AGAIN}",
    Status.STALLED: f"The motors went limp, since a joint did not follow. {_AGAIN}",
}


class Driver:
    """An episode begins as in training. Another mode hands it over to the exported controller.

    With tricks, that controller has it from the start.
    """

    def __init__(
        self,
        task: QuadrupedEnv,
        export: Callable[[], NumpyController] | None,
        prefers_autopilot: bool,
        tricks: Sequence[str] = (),
    ) -> None:
        """`export` is None for a run that can have no such controller."""
        self._task, self._export, self._random = task, export, np.random.default_rng()
        has_route = not task.arguments.commands == task.arguments.styles == "random"
        self._pilot = AUTOPILOT if has_route or prefers_autopilot else YOU
        self._hardest_push = math.sqrt(GRAVITY * task.arguments.leg_length)
        task.steering, self._style = STAND, USUAL
        self._tricks, self._asked, self._trick = list(tricks), 0, ""
        self._styles = _style_choices(task.controller)
        self._chosen = {name: next(iter(among)) for name, among in self._styles.items()}

    def begin_episode(self) -> None:
        self.view_heading = self._task.heading
        self.exported: NumpyController | None = None
        self._mode, self._status = Mode.WALK, Status.WALK
        if self._tricks and self._export:
            self.exported = self._export()

    def steer(self, sticks: Sequence[Sequence[float]]) -> None:
        """Comes before each step, with a stick for each page. Without a page, the robot stands."""
        task = self._task
        command = from_sticks(sticks, task.controller.max_command)
        if command != STAND:
            self._pilot = YOU
        task.steering = None if sticks and self._pilot == AUTOPILOT else command
        task.styling = None if task.steering is None else self._style
        lag = math.remainder(task.heading - self.view_heading, math.tau)
        self.view_heading += lag * task.control_period / _CHASE_SECONDS

    def press(self, press: Press) -> str:
        """Returns what to tell of it, if the page would not show it otherwise."""
        if press.name == "push":
            speed, angle = press.strength * self._hardest_push, self._random.uniform(0, math.tau)
            self._task.push(speed * math.cos(angle), speed * math.sin(angle))
            return f"The robot was pushed at {speed:.1f} m/s."
        if press.name == "Steered by" and press.choice in (YOU, AUTOPILOT):
            self._pilot = press.choice
        elif press.choice in self._styles.get(press.name, ()):
            self._pilot, self._chosen[press.name] = YOU, press.choice
            self._style = GaitCommand(
                *(self._styles[name][each] for name, each in self._chosen.items())
            )
        elif press.name == "Mode" and press.choice in _MODES and self._export:
            self._mode = _MODES[press.choice]
            if self._mode != Mode.WALK and not self.exported:
                self.exported = self._export()
        elif press.name == "Trick" and press.choice in self._tricks:
            if self._status not in (Status.STAND, Status.WALK):
                return "A trick begins only while the robot stands or walks."
            self._asked, self._trick = self._tricks.index(press.choice) + 1, press.choice
        return ""

    def step_exported(self) -> dict[str, Any]:
        """Takes a step under the exported controller, and returns the task's metrics."""
        assert self.exported
        command, _ = self._task.command_and_motion()
        inputs = self._task.readings() | ({"trick": self._asked} if self._tricks else {})
        *orders, status = self.exported.step(self._mode, command=command, **inputs)
        self._status, self._asked = Status(status), 0
        return self._task.step_motors(*(np.asarray(each).tolist() for each in orders))

    def status(self) -> dict[str, Any]:
        command, motion = self._task.command_and_motion()
        choices = [{"name": "Steered by", "among": [YOU, AUTOPILOT], "chosen": self._pilot}]
        for name, among in self._styles.items():
            chosen = self._chosen[name] if self._pilot == YOU else ""  # The autopilot has its own.
            if len(among) > 1:
                choices += [{"name": name, "among": list(among), "chosen": chosen}]
        if self._export:
            choices += [{"name": "Mode", "among": list(_MODES), "chosen": self._mode.name.lower()}]
        if self._tricks:
            chosen = self._trick if self._status == Status.PERFORMING else ""
            choices += [{"name": "Trick", "among": self._tricks, "chosen": chosen}]
        doing = _STATUSES[self._status] if self.exported else ""
        return {
            "command": command,
            "motion": motion,
            "largest": self._task.controller.max_command,
            "hardest_push": self._hardest_push,
            "choices": choices,
            "controller": doing,
        }


def _style_choices(controller: Controller) -> dict[str, dict[str, Any]]:
    """The values of each part of a `GaitCommand`, by their names on the page, the usual first."""
    if not (styles := controller.styles):
        return {}
    *_, frequency, height = controller.gait_parameters(USUAL)

    def ends(names: Sequence[str], values: Sequence[float], usual: float) -> dict[str, float]:
        pairs = zip(names, values, strict=True)
        return {"usual": 0.0} | {name: each for name, each in pairs if abs(each - usual) > 1e-6}

    return {
        "Gait": {name: number for number, name in enumerate(styles.gaits)},
        "Stride": ends(("slow", "quick"), styles.frequencies, frequency),
        "Height": ends(("low", "high"), styles.heights, height),
    }
