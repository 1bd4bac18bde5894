"""The hard cases, sized for a robot."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from configs import Config
from envs.legged.controller.data import STAND, Command, Controller
from envs.legged.robot.body import Scale
from envs.legged.tasks.tracking import settling_seconds
from envs.vector.group import EnvRecipe

Route = list[list[float]]
AXES = ("forward", "left", "turn")
TRAINED_SECONDS, FULL_STICK_SECONDS, STRETCH_SECONDS = 10.0, 3.0, 2.0
DELAYS = (0.02, 0.04)  # Seconds.
PAYLOAD_SHARES = (0.15, 0.3)  # Of the robot's mass.
PUSH_SPEED, PUSH_INTERVAL = 1.0, (1.0, 2.0)  # In the robot's units of speed, and in seconds.
CLIP_PUSH_SPEED = 0.3  # A robot in a trick is not free to step where it must.
LOW_FRICTION = 0.3
CLIMBING_SECONDS, GETTING_UP_SECONDS = 20.0, 5.0
STAIR_SHARES = (2 / 3, 1, 1.2)  # Of the height that it has learned.
_SIDES = {"back": 180, "left side": -90, "right side": 90, "feet": 0}  # Degrees of roll.

# Shares of the largest command.
_STILL = 0, 0, 0
_COURSE = (0.8, 0, 0), (0.5, 0, 0.8), (-0.4, 0.6, 0)
_DIRECTIONS = {
    "forward": (1, 0, 0),
    "backward": (-1, 0, 0),
    "left": (0, 1, 0),
    "right": (0, -1, 0),
    "left turn": (0, 0, 1),
    "right turn": (0, 0, -1),
}


class Motor(NamedTuple):
    joint: str
    torque_limit: float
    speed_limit: float


class Robot(NamedTuple):
    kilograms: float
    scale: Scale
    max_command: Command
    period: float
    motors: list[Motor]
    controller: Controller
    stair_height: float  # In leg lengths. Zero unless it has learned to climb.
    arguments: Any  # The task's, completed.
    clip_seconds: float = 0.0  # With the ways into the clip and out of it.

    @classmethod
    def of(cls, config: Config) -> Self:
        with EnvRecipe(config.env, config.env_args, config.max_length).opened() as env:
            body, given, controller = map(env.get_wrapper_attr, ("body", "arguments", "controller"))
            motion = env.get_wrapper_attr("motion") if controller.performs else None
        limits = (given.per_joint(each).tolist() for each in ("torque_limit", "speed_limit"))
        return cls(
            body.whole.kilograms,
            Scale.of(given.leg_length, body.weight),
            controller.max_command if controller.walks else STAND,
            controller.period,
            list(map(Motor, body.joint_names, *limits)),
            controller,
            given.stair_height if given.steered else 0.0,
            given,
            motion.last * motion.period if motion else 0.0,
        )


@dataclasses.dataclass(frozen=True)
class Case:
    group: str
    name: str
    route: Sequence[Sequence[float]] = ()  # Without one, the run's commands and pushes stay.
    changes: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # Of the task's arguments.
    errors_from: float | None = 0.0  # The second from which errors count, if they do.
    skipped: str = ""  # Why the robot cannot do it.
    length: float = TRAINED_SECONDS  # Without a route.

    @property
    def seconds(self) -> float:
        return sum(row[0] for row in self.route) or self.length

    def overrides(self, config: Config, period: float, physics: str) -> dict[str, Any]:
        steps = round(self.seconds / period)
        changes: dict[str, Any] = {"physics": physics, "max_episode_steps": steps}
        if physics != "mujoco" and config.env_args.get("mjcf"):
            changes["mjcf"] = None
        if self.route:
            changes |= {"commands": self.route, "push_speed": 0}
            if config.env_args.get("steered"):  # The stairs have cases of their own.
                changes |= {"terrains": ["flat"], "steered": 0}
        named = {f"env_args.{key}": value for key, value in {**changes, **self.changes}.items()}
        return {"max_length": steps, **named}


def hard_cases(robot: Robot) -> Iterator[Case]:
    if not robot.controller.walks:
        yield from _getting_up_cases(robot) if robot.controller.getting_up else _clip_cases(robot)
        return
    yield from _walking_cases(robot)
    yield from _style_cases(robot)
    yield from _stair_cases(robot)


def _route(robot: Robot, *sticks: Sequence[float], seconds: float = STRETCH_SECONDS) -> Route:
    seconds = round(seconds + _slowness(robot), 3)
    return [[seconds, *(np.multiply(s, robot.max_command) + 0.0).tolist()] for s in sticks]


def _slowness(robot: Robot) -> float:
    """The seconds that a long ramp adds to the usual second in which a command settles."""
    return max(round(settling_seconds(robot.controller) - 1, 3), 0.0)


def _burdens(robot: Robot) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The group, the name and the arguments of each."""
    for delay in DELAYS:
        yield "Delays", f"Delay of {1000 * delay:g} ms", {"latency": delay}
    for share in PAYLOAD_SHARES:
        payload = float(f"{share * robot.kilograms:.2g}")
        yield "Payloads", f"Payload of {payload:g} kg", {"payload": payload, "trunk_mass": 1}
    yield "Low friction", f"Friction of {LOW_FRICTION:g}", {"friction": LOW_FRICTION}


def _getting_up_cases(robot: Robot) -> Iterator[Case]:
    case = functools.partial(Case, length=GETTING_UP_SECONDS)
    yield case("Getting up", "As trained")
    for side, roll in _SIDES.items():
        yield case("Getting up", f"Dropped on its {side}", changes={"start_roll": roll})
    for group, name, changes in _burdens(robot):
        yield case(group, name, changes=changes | {"start_roll": _SIDES["back"]})


def _clip_cases(robot: Robot) -> Iterator[Case]:
    case = functools.partial(Case, length=robot.clip_seconds)
    yield case("Ordinary use", "As trained")
    for group, name, changes in _burdens(robot):
        yield case(group, name, changes=changes)
    speed = float(f"{CLIP_PUSH_SPEED * robot.scale.speed:.2g}")
    pushed = {"push_speed": speed, "push_interval": list(PUSH_INTERVAL)}
    yield case("Pushes", f"Pushes of up to {speed:g} m/s", changes=pushed)


def _style_cases(robot: Robot) -> Iterator[Case]:
    if not (styles := robot.controller.styles):
        return
    course, usual = _route(robot, *_COURSE), next(iter(styles.gaits))
    rows = {gait.capitalize(): [gait, 0, 0] for gait in styles.gaits}
    for word, frequency in zip(("Slowest", "Quickest"), styles.frequencies, strict=True):
        rows[f"{word} stride"] = [usual, frequency, 0]
    for word, height in zip(("Lowest", "Highest"), styles.heights, strict=True):
        rows[f"{word} trunk"] = [usual, 0, height]
    for name, row in rows.items():
        yield Case("Styles", name, course, {"styles": [[1, *row]]})
    changes = [
        [1.0, gait, 0, 0] for pair in itertools.combinations(styles.gaits, 2) for gait in pair
    ]
    if changes:
        moving = _route(robot, _COURSE[0], seconds=len(changes))
        yield Case("Styles", "A new gait every second", moving, {"styles": changes})


def _stair_cases(robot: Robot) -> Iterator[Case]:
    if not robot.stair_height:
        return
    for share in STAIR_SHARES:
        height = min(round(share * robot.stair_height, 3), 1)
        stairs = {
            "terrains": ["stairs"],
            "steered": 1,
            "stair_height": height,
            "commands": "random",
        }
        name = f"Stairs of {100 * height * robot.scale.length:.3g} cm"
        yield Case("Stairs", name, (), stairs, None, length=CLIMBING_SECONDS)
    if robot.controller.scan:
        yield Case("Stairs", "Flat ground without heights", _route(robot, *_COURSE), {"dropout": 1})


def _walking_cases(robot: Robot) -> Iterator[Case]:
    route, stretch = functools.partial(_route, robot), STRETCH_SECONDS + _slowness(robot)

    def lacking(stick: Sequence[float]) -> str:
        axis = np.flatnonzero(stick)[0]
        return "" if robot.max_command[axis] else f"max_command is 0 for {AXES[axis]}"

    course = route(*_COURSE, _STILL)
    length = CLIMBING_SECONDS if robot.stair_height else TRAINED_SECONDS
    yield Case("Ordinary use", "As trained", length=length)
    yield Case("Ordinary use", "Standing", route(_STILL, seconds=FULL_STICK_SECONDS))

    for name, stick in _DIRECTIONS.items():
        held = route(stick, seconds=FULL_STICK_SECONDS)
        yield Case("Full stick", f"Full {name}", held, skipped=lacking(stick))
    too_few = "max_command leaves only one axis" * int(np.count_nonzero(robot.max_command) < 2)
    held = route((1, 1, 1), seconds=FULL_STICK_SECONDS)
    yield Case("Full stick", "Full on all axes", held, skipped=too_few)

    for name in ("forward", "backward", "left", "left turn"):
        stick = _DIRECTIONS[name]
        stop = route(stick, _STILL)
        yield Case("Sudden stops", f"Stop from {name}", stop, {}, stretch, lacking(stick))
    for one, other in (("forward", "backward"), ("left", "right"), ("left turn", "right turn")):
        stick, name = _DIRECTIONS[one], f"{one.capitalize()} to {other}"
        reversal = route(stick) + route(_DIRECTIONS[other], seconds=FULL_STICK_SECONDS)
        # It is twice the change of a start or a stop, and gets longer to settle.
        yield Case("Reversals", name, reversal, {}, stretch + 1.5, lacking(stick))

    for group, name, changes in _burdens(robot):
        yield Case(group, name, course, changes)
    speed = float(f"{PUSH_SPEED * robot.scale.speed:.2g}")
    pushed = {"push_speed": speed, "push_interval": list(PUSH_INTERVAL)}
    for name, rows in (("standing", route(_STILL, _STILL, _STILL)), ("walking", course)):
        yield Case("Pushes", f"Pushes of up to {speed:g} m/s, {name}", rows, pushed, None)
