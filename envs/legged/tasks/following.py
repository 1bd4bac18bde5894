"""Robots follow forward, sideways and turning commands, until they fall.

The policy sees the gyro, gravity, the joints, its last action, the command and the gait's clock.
Its action corrects the gait's targets. The reward pays for keeping to the command and the clock.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from configs.errors import warn_once
from envs.errors import EnvError
from envs.legged import rewards
from envs.legged.controller.data import STAND, Command, Controller, GaitCommand
from envs.legged.controller.step import Walking
from envs.legged.physics.terrain import TOP_LEVEL, Stairs
from envs.legged.rewards import Step
from envs.legged.tasks import commands
from envs.legged.tasks.arguments import CommandArguments
from envs.legged.tasks.batch import LeggedBatch, Metrics, Verdict
from envs.legged.tasks.curriculum import LevelJudge
from envs.legged.tasks.definition import Definition
from envs.legged.tasks.sensors import HeightMap
from envs.legged.tasks.tracking import Tracking

FALLEN_UPRIGHTNESS = math.cos(math.radians(60))
FALLEN_HEIGHT, KNEELING_HEIGHT = 0.4, 0.7  # Of the standing height. A biped that kneels has fallen.
STEERED_HEADING = 0.5  # The most radians from the stairs' direction at the start of a climb.


class Following(LeggedBatch):
    steering: Command | None = None  # While it is set, it takes the place of `commands`.
    styling: GaitCommand | None = None  # While it is set, it takes the place of `styles`.

    def __init__(self, definition: Definition, count: int) -> None:
        super().__init__(definition, count)
        given, controller, body = self.arguments, self.controller, self.body
        self._route, self._gait_route = _route(given, controller), _gait_route(given, controller)
        self._commands, self._gait_commands = commands.Schedule(count), commands.Schedule(count)
        self._map = controller.scan and HeightMap(controller.scan, body, given, count)
        self.tracking = Tracking(controller, count)
        self._level_judge = LevelJudge(controller.period, definition.scale.speed, count)
        self._fallen_height = body.height * (KNEELING_HEIGHT if body.has_soles else FALLEN_HEIGHT)
        self._air_names = [f"air_{leg}" for leg in body.legs]
        self._is_on_terrain, self._has_crossed = np.zeros((2, count), bool)
        self._far_sides = np.full(count, np.nan)  # The last step's x, if steered to stairs.

    def _widest_heading(self, row: int) -> float:
        surface, given = self.terrain.surfaces[row], self.arguments
        steered, self._far_sides[row] = given.commands == "random" and given.steered, np.nan
        if steered and isinstance(surface, Stairs) and self.randoms[row].random() < steered:
            self._far_sides[row] = surface.far_side
            return STEERED_HEADING
        return math.pi

    def _begin_episodes(self, rows: list[int]) -> None:
        for row in rows:
            random = self.randoms[row]
            self._commands.begin(row, self._command_source(row))
            if self._gait_route:
                self._gait_commands.begin(row, commands.Timetable(self._gait_route))
            elif self.controller.styles:
                self._gait_commands.begin(row, commands.RandomGaits(self.controller.styles, random))
            if self._map:
                self._map.reset(row, not self.terrain.surfaces[row].level, random)
            self.tracking.reset(row)
            self._level_judge.begin_episode(row)
            self._is_on_terrain[row] = self.conditions[row].terrain != "flat"
            self._has_crossed[row] = False

    def _command_source(self, row: int) -> commands.Source:
        random, (forward, left, turn) = self.randoms[row], self.controller.max_command
        if self._route:
            return commands.Timetable(self._route)
        if not math.isnan(self._far_sides[row]):
            return commands.ClimbingCommands((forward, left, turn), random)
        stage = self.stages[row]
        grown = stage.forward_share * forward, left, turn
        return commands.RandomCommands(grown, self.arguments.full_stick, random, stage.corner_share)

    def _instruct(self) -> dict[str, Any]:
        wanted = self._commands.at(seconds := self.seconds)
        if self.arguments.steered:  # The stairs rise along x.
            most = self.controller.max_command[2]
            turn = (-commands.CLIMBING_TURN * self.state.heading).clip(-most, most)
            wanted[:, 2] = np.where(np.isnan(self._far_sides), wanted[:, 2], turn)
        if self.steering:
            wanted[:] = self.steering
        given = {"command": wanted}
        if self.controller.styles:
            asked = self._gait_commands.at(seconds)
            if self.styling:
                asked[:] = self.styling
            given |= dict(zip(GaitCommand._fields, asked.T[:, :, None], strict=True))
        if self._map:
            given["heights"] = self._map.read(self.state, self.terrain, self.steps, self.randoms)
        return given

    def _judge(self, step: Step, travel: np.ndarray) -> Verdict:
        is_low = (step.gravity[:, 2] > -FALLEN_UPRIGHTNESS) | (step.height < self._fallen_height)
        fell = self.state.is_trunk_down | is_low
        error, yaw_error = self.tracking.errors(self.given["command"], travel, step.gait.frequency)
        feet_down, is_walking = step.contacts.sum(1), self.now["amplitude"] == 1
        numbers = {
            "tracking_error": error,
            "yaw_error": yaw_error,
            "foot_slip": step.foot_slips.sum(1) / np.where(feet_down, feet_down, np.nan),
        }
        in_air = np.where(is_walking, ~step.contacts, np.nan)
        numbers.update(zip(self._air_names, in_air.T, strict=True))
        truths = {"fell": fell}
        if self.controller.styles:
            numbers |= self._judge_gait(step, is_walking[:, 0], error)
        if self.arguments.steered:
            self._has_crossed |= (step.feet[:, :, 0].min(1) > self._far_sides) & ~fell
            truths["crossed"] = np.where(np.isnan(self._far_sides), np.nan, self._has_crossed)
        if not self.terrain.is_flat:
            numbers["terrain_level"] = np.where(self._is_on_terrain, self.terrain_levels, np.nan)
            if not self.arguments.growth:
                changes = self._level_judge.changes(self._is_on_terrain, error, fell)
                self.levels = (self.levels + changes).clip(0, TOP_LEVEL)
        return Verdict(fell, numbers, truths)

    def _judge_gait(self, step: Step, is_walking: np.ndarray, error: np.ndarray) -> Metrics:
        """The gait's metrics count once the change to the gait that was asked for is complete."""
        is_changed = (self.now["gait_offsets"] == self.now["gait_goal"]).all(1)
        match = np.where(is_changed & is_walking, rewards.timing(step), np.nan)
        height_error = np.where(is_changed, abs(step.height - step.standing_height), np.nan)
        numbers = {"height_error": height_error, "gait_match": match}
        for number, name in enumerate(self.arguments.gaits):
            is_asked = is_changed & (self.given["gait"][:, 0] == number)
            numbers[f"gait_match_{name}"] = np.where(is_asked, match, np.nan)
            numbers[f"tracking_error_{name}"] = np.where(is_asked, error, np.nan)
        return numbers


def _route(given: CommandArguments, controller: Controller) -> Sequence[Sequence[float]]:
    """Rows of seconds and a command. There are none for random commands."""
    if isinstance(given.commands, str):
        if given.commands == "keyboard":  # The window's joystick steers.
            return [(1.0, *STAND)]
        return commands.tour(controller.max_command) if given.commands == "tour" else []
    walking = Walking(controller)
    for _, *command in given.commands:
        if (np.abs(command) > given.max_command).any():
            raise EnvError(f"The command {command} exceeds max_command, {list(given.max_command)}.")
        if any(command) and not walking.accepted(np.array(command))[1]:
            warn_once("The command %s is within dead_zone, so the robot will stand.", str(command))
    return given.commands


def _gait_route(given: CommandArguments, controller: Controller) -> list[Sequence[float]]:
    """Rows of seconds and a gait command. There are none for random ones."""
    rows: list[Sequence[float]] = []
    if not (styles := controller.styles) or isinstance(given.styles, str):
        return rows
    for seconds, gait, frequency, height in given.styles:
        if gait not in given.gaits:
            raise EnvError(f"styles has the gait {gait!r}, and gaits has {', '.join(given.gaits)}.")
        asked = GaitCommand(given.gaits.index(gait), frequency, height)
        *_, taken_frequency, taken_height = controller.gait_parameters(asked)
        if frequency not in (0, taken_frequency) or height != taken_height:
            raise EnvError(
                f"The style {[gait, frequency, height]} lies outside the frequencies "
                f"{list(styles.frequencies)} or the heights {list(styles.heights)}."
            )
        rows.append((seconds, *asked))
    return rows
