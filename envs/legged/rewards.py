"""The reward's terms. Each is a function of a `Step`, and is multiplied by its weight."""

import dataclasses
import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from configs.errors import nearest
from envs.compat.user_code import load_module
from envs.errors import EnvError
from envs.legged.controller.gaits import Gait
from envs.legged.controller.step import Array, righted
from envs.legged.robot.body import Body, Scale

GENTLE_SPEED = 7.0  # rad/s, for a robot of the A1's size.


@dataclasses.dataclass(slots=True)
class Step:
    """The true state after a step, in SI units and along the trunk's axes: forward, left, up.

    Feet are in the order of the task's `foot_names`, and joints in that of its `action_names`.
    A term that is marked `@batched` gets arrays with a row for each robot, and returns a number
    for each. Any other term is called once for each robot, with plain numbers and lists.
    """

    # All robots share the scale, the body and the step height.
    scale: Scale
    body: Body
    step_height: float
    gait: Any  # `gait.lift` turns sines into lifts from 0 to 1, which begin at `gait.lift_off`.
    pose: Array  # The joints' standing angles, at the height that is asked for.
    standing_height: Array  # The trunk's height in that pose.
    command: Array  # Forward, left and turn.
    motion: Array  # What the robot does of those three, smoothed over a quarter stride.
    sine: Array  # Of the clock. In a trot, it lifts the front left and hind right feet.
    sines: Array  # The clock's sine at each leg's own phase.
    standing: Array  # Whether the clock has stopped.
    velocity: Array
    spin: Array  # The angular velocity.
    gravity: Array  # A unit vector.
    height: Array  # Of the trunk, above the ground.
    belly_height: Array  # The least height of the trunk's length above the ground right under it.
    angles: Array
    speeds: Array  # The joints' velocities.
    torques: Array
    saturated: Array  # For each motor, whether it gave less torque than was asked of it.
    too_fast: Array  # For each joint, whether it is past its motor's speed limit.
    action: Array
    previous_action: Array
    contacts: Array
    foot_heights: Array
    foot_slips: Array  # The speed of each foot that stayed on the ground, else 0.
    ground_heights: Array  # Under each foot, less their mean.
    collisions: Array  # How many links touch the ground other than with a foot.
    feet: Array  # In the world.
    heading: Array  # The angle from the world's x axis to the trunk's.
    running: Array  # False for a robot that waits for an episode. Its reward is not used.

    def of_each_robot(self) -> list["Step"]:
        shared, count = (self.scale, self.body, self.step_height), len(self.height)
        stride = self.gait.phases, self.gait.duty, self.gait.frequency
        gaits = [
            Gait(dict(zip(self.body.legs, phases, strict=True)), duty, frequency)
            for phases, (duty,), (frequency,) in zip(
                *(np.broadcast_to(each, (count, each.shape[-1])).tolist() for each in stride),
                strict=True,
            )
        ]
        own = dataclasses.fields(self)[len(shared) + 1 :]
        columns = [getattr(self, field.name).tolist() for field in own]
        return [type(self)(*shared, *row) for row in zip(gaits, *columns, strict=True)]


Term = Callable[[Any], Array]  # It takes its task's kind of `Step`.
WEIGHTS: dict[Term, float] = {}


def batched(function: Term) -> Term:
    """Marks a term in a `reward_file` that takes all robots at once, which is much faster."""
    vars(function)["is_batched"] = True
    return function


def term(weight: float = 0.0, among: dict[Term, float] = WEIGHTS) -> Callable[[Term], Term]:
    """A new term has no weight, so that stored runs stay as they are. Configs give it one."""

    def register(function: Term) -> Term:
        among[function] = weight
        return batched(function)

    return register


def squares(rows: Array) -> Array:
    return np.vecdot(rows, rows)


def share(flags: Array) -> Array:
    return flags.sum(1) / flags.shape[1]


@term(1.5)
def velocity(step: Step) -> Array:
    error = squares((step.motion - step.command)[:, :2])
    return np.exp(error / -((0.3 * step.scale.speed) ** 2))


@term(0.8)
def turning(step: Step) -> Array:
    error = np.square(step.motion[:, 2] - step.command[:, 2])
    return np.exp(error / -((0.35 * step.scale.rate) ** 2))


@term(0.5)
def footfall(step: Step) -> Array:
    """The share of feet that are up or down as the clock says. Either will do near a change."""
    sines, lift_off = step.sines, step.gait.lift_off
    is_right = np.where(step.contacts, sines <= lift_off, sines >= -abs(lift_off))
    return share(np.where(step.standing[:, None], step.contacts, is_right))


@term(-0.4)
def clearance(step: Step) -> Array:
    """How far the swinging feet stay below their arc."""
    lifts = step.gait.lift(step.sines)
    below = np.maximum(0.8 * lifts - step.foot_heights / step.step_height, 0.0)
    return squares(np.where(lifts, below, 0.0))


@term(-0.2)
def slip(step: Step) -> Array:
    return step.foot_slips.sum(1) / step.scale.speed


@term(-1.0)
def bounce(step: Step) -> Array:
    return np.square(step.velocity[:, 2] / step.scale.speed)


@term(-0.03)
def wobble(step: Step) -> Array:
    return squares(step.spin[:, :2]) / step.scale.rate**2


@term(-4.0)
def tilt(step: Step) -> Array:
    return squares(step.gravity[:, :2])


@term(-5.0)
def height(step: Step) -> Array:
    return np.square((step.height - step.standing_height) / step.scale.length)


@term(-0.3)
def effort(step: Step) -> Array:
    return squares(step.torques) / step.scale.torque**2


@term(-0.03)
def action_size(step: Step) -> Array:
    return squares(step.action)


@term(-0.05)
def action_change(step: Step) -> Array:
    return squares(step.action - step.previous_action)


@term(-0.5)
def fidget(step: Step) -> Array:
    """How far the joints are from the pose while the robot is to stand."""
    return np.where(step.standing, squares(step.angles - step.pose), 0.0)


@term(-0.5)
def collision(step: Step) -> Array:
    return step.collisions


@term()
def alive(step: Step) -> Array:
    return np.ones(len(step.height))


@term()
def rest(step: Step) -> Array:
    """Without this, a robot with a `catch_rate` would be as glad to step on forever."""
    return step.standing


@term()
def twist(step: Step) -> Array:
    """How far the joints that roll or twist the legs are from the pose."""
    return squares((step.angles - step.pose).take(step.body.sideways_joints, 1))


@term()
def crowding(step: Step) -> Array:
    """Zero until the first two feet are 60% as far apart sideways as they stand, and 1 in line."""
    apart, standing = step.feet[:, 0] - step.feet[:, 1], step.body.feet
    gap = np.cos(step.heading) * apart[:, 1] - np.sin(step.heading) * apart[:, 0]
    return np.maximum(1 - gap / (0.6 * (standing[0, 1] - standing[1, 1])), 0.0)


@term()
def shortfall(step: Step) -> Array:
    """The error in the velocity, which still tells the way where `velocity` has faded to zero."""
    return np.sqrt(squares((step.motion - step.command)[:, :2])) / step.scale.speed


@term()
def turn_shortfall(step: Step) -> Array:
    """The error in the turn. Like `shortfall`, it pays for removing the last small error too."""
    return abs(step.motion[:, 2] - step.command[:, 2]) / step.scale.rate


@term()
def timing(step: Step) -> Array:
    """The share of feet that are up or down as the clock says, without any leeway."""
    return share(step.contacts != (step.sines > step.gait.lift_off))


@term()
def upright(step: Step) -> Array:
    return (1 - step.gravity[:, 2]) / 2


@term()
def rolled(step: Step) -> Array:
    """From 0 on the back to 1. Unlike `upright`, it pays well for the first few degrees."""
    return np.arctan2(abs(step.gravity[:, 1]), step.gravity[:, 2]) / np.pi


@term()
def risen(step: Step) -> Array:
    stretched = np.minimum(step.height / step.standing_height, 1.0)
    return righted(step.gravity)[:, 0] * np.square(stretched)


@term()
def posed(step: Step) -> Array:
    """Without its linear half, a robot that has rolled over stays splayed on its belly."""
    distance = np.sqrt(squares(step.angles - step.pose) / step.angles.shape[1])
    nearness = np.maximum(1 - distance, 0.0) + np.exp(-np.square(distance / 0.2))
    return righted(step.gravity)[:, 0] * nearness / 2


@term()
def planted(step: Step) -> Array:
    """The share of feet that are down, as far as the robot has risen, and is on nothing else."""
    return np.where(step.collisions, 0.0, risen(step) * share(step.contacts))


@term()
def pitch(step: Step) -> Array:
    """It makes a roll to the side cheaper than a headstand as a way off the back."""
    return np.square(step.gravity[:, 0])


@term()
def thrash(step: Step) -> Array:
    return squares(step.speeds) / step.scale.rate**2


@term()
def haste(step: Step) -> Array:
    """By how much the joints are faster than is gentle."""
    return np.maximum(abs(step.speeds) / step.scale.rate - GENTLE_SPEED, 0.0).sum(1)


@term()
def saturation(step: Step) -> Array:
    return step.saturated.sum(1)


@term()
def belly(step: Step) -> Array:
    """How near the trunk comes to a step's edge, which its height above the feet cannot tell."""
    return np.square(np.maximum(1 - step.belly_height / (0.65 * step.standing_height), 0.0))


@term()
def overspeed(step: Step) -> Array:
    return step.too_fast.sum(1)


class Reward:
    """The terms that have a weight. `file` adds terms, or replaces ours."""

    def __init__(
        self, weights: Mapping[str, float], file: str | None, usual: Mapping[Term, float] = WEIGHTS
    ) -> None:
        terms = {each.__name__: each for each in usual}
        chosen = {each.__name__: weight for each, weight in usual.items()} | dict(weights)
        own = {}
        if file:
            own = {name: each for name, each in vars(load_module(file)).items() if callable(each)}
            if not own.keys() & chosen.keys():
                raise EnvError(f"reward_weights gives a weight to none of the functions in {file}.")
            terms |= {name: _checked(name, own[name]) for name in own.keys() & chosen.keys()}
        for name in weights:
            if name not in terms:
                raise EnvError(
                    f"There is no reward term {name!r}.{nearest(name, [*terms, *own])} "
                    "A term of your own is a function of that name in reward_file."
                )
        self.weights = {name: weight for name, weight in chosen.items() if weight}
        self._terms = [terms[name] for name in self.weights]
        self._names = [f"reward_{name}" for name in self.weights]
        self._column = np.array(list(self.weights.values()))[:, None]

    def __call__(self, step: Step) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Each robot's reward, and each weighted term by its name as a metric."""
        values = np.array([each(step) for each in self._terms], float).reshape(-1, len(step.height))
        values *= self._column
        # NumPy's order of adding depends on the layout, which must be the same for one robot.
        total = np.ascontiguousarray(values.T).sum(1)
        # A negative reward would teach the robot to end its episodes by falling.
        return np.maximum(total, 0.0), dict(zip(self._names, values, strict=True))


def _checked(name: str, function: Term) -> Term:
    def of_all(step: Step) -> np.ndarray:
        values = np.asarray(function(step))
        is_numbers = values.dtype.kind in "biuf" and values.shape == step.height.shape
        if not (is_numbers and np.isfinite(values[step.running]).all()):
            raise EnvError(
                f"The reward term {name!r} gave {values!r}, and not a finite number for each of "
                f"the {len(step.height)} robots."
            )
        return np.where(step.running, values, 0.0)

    def of_one(step: Step) -> float:
        value = function(step)
        if not isinstance(value, numbers.Real | np.bool_) or not math.isfinite(value):
            raise EnvError(f"The reward term {name!r} gave {value!r}, and not a finite number.")
        return float(value)

    if getattr(function, "is_batched", False):
        return of_all
    return lambda step: [of_one(robot) if robot.running else 0.0 for robot in step.of_each_robot()]
