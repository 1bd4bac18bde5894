"""A controller as plain data, which a run keeps and an export writes out.

A command is a forward speed and a leftward speed in m/s, and a leftward turn in rad/s.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from envs.arguments import Arguments
from envs.legged.controller.arguments import ControllerArguments, RecoveryArguments
from envs.legged.controller.gait_matrix import couplings, gait_matrix, raising_matrix
from envs.legged.controller.gaits import Gait, gaits_for
from envs.legged.controller.odometry import odometry_matrix
from envs.legged.robot.body import Body, Scale

Command = tuple[float, float, float]
STAND: Command = (0.0, 0.0, 0.0)

EXTRA_ACTION = 0.3  # Of the legs' scale. With more, a policy balances by flailing.
FADE_SECONDS = 0.2
CATCH_SPEED = 0.18  # m/s, for the A1's size.
SCAN_POINTS = (-0.25, 0.0, 0.2, 0.4, 0.65)  # In leg lengths.
NO_LIMIT = 1000.0  # Radians. JSON has no infinity.


class GaitCommand(NamedTuple):
    """How the robot is asked to walk. Zeros ask for the usual way."""

    gait: int = 0  # Its place among `GaitChoices.gaits`.
    frequency: float = 0.0  # Strides a second.
    height: float = 0.0  # Metres above the standing height.


USUAL = GaitCommand()


class GaitChoices(Arguments):
    """What a `GaitCommand` may ask for."""

    gaits: dict[str, Gait]
    frequencies: tuple[float, float]
    heights: tuple[float, float]
    change_seconds: float = 0.5  # For half a stride of a leg's phase, or for a whole range.

    @classmethod
    def of(cls, given: ControllerArguments) -> Self:
        return cls(
            gaits={name: gaits_for(given.joints)[name] for name in given.gaits},
            frequencies=np.multiply(given.frequency_range, given.step_frequency).round(3).tolist(),
            heights=np.multiply(given.height_range, given.leg_length).round(4).tolist(),
        )


class Scan(Arguments):
    """The ground's heights that the controller takes: point by point, and then foot by foot."""

    points: tuple[float, ...]  # Metres ahead of the foot, along the trunk's heading.
    limit: float  # Metres above or below the foot, to which a height is cut.
    lift_share: float = 0.8  # Of the highest rise ahead, by which a foot then lifts higher.


class GettingUp(Arguments):
    """Once the trunk is upright, the targets lean toward the crouch, and then toward standing."""

    pull: float  # The most radians by which they do.
    crouch: tuple[float, ...]
    seconds: float  # For folding into the crouch and then stretching, each of which takes half.
    # The share of the action that fades as the legs stretch. With all of its say, the network
    # learns to lie low with its legs splayed, where exploration cannot topple it.
    calming: float = 0.7
    # A robot can jam as it leans on a side or an end. Noise frees it in training, and this later.
    rocking: float = 0.35  # Radians by which the targets swing.
    rocking_rate: float = 9.4  # rad/s
    target_speed: float | None = None  # rad/s. No joint is then flung, however hard it pushes.

    @classmethod
    def of(cls, body: Body, given: RecoveryArguments) -> Self:
        from envs.legged.controller.crouch import (
            crouch_of,  # The other tasks' workers do without SciPy.
        )

        plan = cls(
            pull=given.pull,
            crouch=crouch_of(body).tolist(),
            seconds=1.2,
            target_speed=given.target_speed,
        )
        # A servo's moves add up, since each starts from the last target.
        share = plan.rocking_rate * given.control_period if given.servos else 1
        return plan.model_copy(update={"rocking": share * plan.rocking})


class Controller(Arguments):
    """Plain data, which needs neither the robot's file nor a simulator. `step.py` runs it.

    The joints' targets are `gait_matrix` times the gait's signals, plus the scaled action. The
    signals are 1, each lift, and the command times each sweep. `couplings` has the legs of each.
    """

    period: float  # Seconds from one action to the next.
    legs: tuple[str, ...]
    joints: tuple[str, ...]  # Leg by leg, from the hip to the foot.
    inputs: tuple[str, ...]  # The observation's terms that the network reads, in its order.
    pose: tuple[float, ...]  # The standing angles, which the network sees as zero.
    max_command: Command
    dead_zone: float  # A command with no part above this share of the largest is to stand.
    ramp_seconds: float  # From no command to the largest.
    settle_seconds: float  # For which the legs step on once the command is zero.
    fade_seconds: float  # For the clock to stop.
    start_seconds: float = FADE_SECONDS
    gait: Gait
    gait_matrix: tuple[tuple[float, ...], ...]  # A row for each joint.
    sweep_phase: float = -0.125  # In strides, from a leg's own phase to that of its sweep.
    action_scale: float  # Radians for an action of 1, which is the largest.
    lower: tuple[float, ...]  # The targets' limits.
    upper: tuple[float, ...]
    stiffness: tuple[float, ...]  # N·m/rad
    damping: tuple[float, ...]  # N·m·s/rad

    catch_rate: float = 0.0  # If a standing trunk sways faster, in rad/s, the legs step again.
    catch_speed: float = CATCH_SPEED  # The m/s of `odometry` that count as much.
    extra_joint_count: int = 0  # The last of `joints`, which belong to no leg.
    lead_seconds: float = 0.0  # By which the lifts and the sweeps run ahead of the clock.
    quickening: float = 0.0  # The share by which the stride is quicker at full speed.
    styles: GaitChoices | None = None
    scan: Scan | None = None
    raising: tuple[tuple[float, ...], ...] = ()  # With `styles` or a `scan`. See `raising_matrix`.
    odometry: tuple[tuple[float, ...], ...] = ()  # See `odometry_matrix`.
    getting_up: GettingUp | None = None  # With this, it gets up and has no gait.

    @classmethod
    def of(cls, body: Body, arguments: ControllerArguments, inputs: Sequence[str]) -> Self:
        limits = np.where(arguments.limit_targets, body.limits, [[-math.inf], [math.inf]])
        lower, upper = limits.clip(-NO_LIMIT, NO_LIMIT).tolist()
        leg = arguments.leg_length
        scan = Scan(points=np.multiply(SCAN_POINTS, leg).round(3).tolist(), limit=0.6 * leg)
        getting_up = None
        if isinstance(arguments, RecoveryArguments):
            getting_up = GettingUp.of(body, arguments)
        raises_feet = arguments.gaits or arguments.sees_ground
        return cls(
            period=arguments.control_period,
            legs=body.legs,
            joints=tuple(body.joint_names),
            inputs=tuple(inputs),
            pose=body.pose.tolist(),
            max_command=arguments.max_command,
            dead_zone=arguments.dead_zone,
            ramp_seconds=arguments.ramp_seconds,
            settle_seconds=arguments.settle_seconds,
            fade_seconds=FADE_SECONDS,
            start_seconds=arguments.start_seconds,
            gait=arguments.usual_gait,
            gait_matrix=gait_matrix(body, arguments).tolist(),
            sweep_phase=arguments.sweep_lead - 0.25,
            action_scale=arguments.action_scale,
            lower=lower,
            upper=upper,
            stiffness=arguments.per_joint("stiffness").tolist(),
            damping=arguments.per_joint("damping").tolist(),
            catch_rate=arguments.catch_rate,
            catch_speed=CATCH_SPEED * Scale.of(leg, body.weight).speed,
            extra_joint_count=len(arguments.extra_joints),
            lead_seconds=arguments.lead_seconds,
            quickening=arguments.quickening,
            styles=GaitChoices.of(arguments) if arguments.gaits else None,
            scan=scan if arguments.sees_ground else None,
            raising=raising_matrix(body, arguments).tolist() if raises_feet else (),
            odometry=odometry_matrix(body).tolist() if "odometry" in inputs else (),
            getting_up=getting_up,
        )

    @property
    def settle_periods(self) -> int:
        return round(self.settle_seconds / self.period)

    @property
    def standing(self) -> np.ndarray:
        """The targets under which the robot's weight bends the joints to the pose."""
        return np.array(self.gait_matrix)[:, 0]

    @property
    def action_scales(self) -> np.ndarray:
        """Each joint's radians for an action of 1."""
        counts = len(self.joints) - self.extra_joint_count, self.extra_joint_count
        return self.action_scale * np.repeat([1, EXTRA_ACTION], counts)

    @property
    def reads_joints(self) -> bool:
        """Servos report neither angles nor speeds."""
        return "speed" in self.inputs

    @property
    def performs(self) -> bool:
        """Whether it follows a clip, and so has no use for its gait."""
        return "clip" in self.inputs

    @property
    def walks(self) -> bool:
        return not (self.getting_up or self.performs)

    def gait_parameters(self, asked: GaitCommand) -> list[float]:
        """The legs' phases, the duty, the frequency and the height for a gait command."""
        gait, frequency, height = self.gait, self.gait.frequency, 0.0
        if styles := self.styles:
            gait = list(styles.gaits.values())[asked.gait]
            frequency = float(np.clip(asked.frequency or frequency, *styles.frequencies))
            height = float(np.clip(asked.height, *styles.heights))
        return [*(gait.phases[leg] for leg in self.legs), gait.duty, frequency, height]

    def gait_ramps(self) -> list[float]:
        """The most by which each of the gait parameters changes in a period."""
        assert self.styles
        duties = [gait.duty for gait in self.styles.gaits.values()]
        spans = map(np.ptp, (duties, self.styles.frequencies, self.styles.heights))
        share = self.period / self.styles.change_seconds
        return [share * float(span) for span in (*[0.5] * len(self.legs), *spans)]

    def leg_matrix(self) -> np.ndarray:
        """`gait_matrix` for a lift and a sweep of each leg's own, with `raising` beside it."""

        def from_first_legs(coupling: np.ndarray) -> np.ndarray:
            return (coupling * (np.abs(coupling).cumsum(0) == 1)).T

        lifts, sweeps = map(from_first_legs, couplings(self.gait, self.legs, bool(self.styles)))
        standing, lifted, swept = np.hsplit(np.array(self.gait_matrix), [1, 1 + len(lifts)])
        raising = np.reshape(self.raising, (len(self.joints), -1))
        return np.hstack([standing, lifted @ lifts, swept @ np.kron(sweeps, np.eye(3)), raising])
