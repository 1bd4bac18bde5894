"""What an export holds of a legged task, and how it says that the controller is connected."""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import gymnasium
import numpy as np

from configs import Config, ConfigError
from envs.legged.controller.arguments import ControllerArguments
from envs.legged.controller.checks import Checks
from envs.legged.controller.data import Controller
from envs.legged.controller.modes import Mode, Modes, Status
from envs.legged.controller.observations import Input, inputs_of
from envs.legged.robot.arguments import ExtraMotor
from envs.legged.robot.body import Body

if TYPE_CHECKING:
    from envs.legged.clip.motion import Motion

VELOCITY = ("velocity_x", "velocity_y", "velocity_z")
_VELOCITY_MEANING = (
    "The policy's estimate of the trunk's velocity, in m/s along the trunk's axes. It is zero "
    "unless the status is stand or walk, or the robot is stopping for a trick. It is the first "
    "three numbers of the state."
)
_OUTPUTS = {
    "targets": "rad, with the zeros and directions of the URDF's joints.",
    "stiffness": "N m/rad. The torque is stiffness * (target - angle) - damping * speed.",
    "damping": "N m s/rad.",
}


@dataclasses.dataclass(frozen=True)
class Deployment:
    """All that is needed to drive a real robot with one policy, but the policy."""

    body: Body
    arguments: ControllerArguments
    controller: Controller
    modes: Modes
    checks: Checks
    estimates_velocity: bool
    motion: "Motion | None" = None  # The clip that the policy follows.
    tricks: tuple[str, ...] = ()  # The names of the clips that other policies add to it.

    @classmethod
    def of(cls, env: gymnasium.Env, config: Config) -> Self:
        body, arguments, controller = map(env.get_wrapper_attr, ("body", "arguments", "controller"))
        modes, checks = Modes.of(body, arguments), Checks.of(body, arguments, controller)
        estimates = tuple(config.estimate or ()) == VELOCITY and controller.walks
        estimates &= VELOCITY[0] in env.get_wrapper_attr("observation_names").get("privileged", ())
        motion = env.get_wrapper_attr("motion") if controller.performs else None
        return cls(body, arguments, controller, modes, checks, estimates, motion)

    def with_tricks(self, tricks: Mapping[str, Self]) -> Self:
        """The same robot, with motors on all joints that one of the tricks moves."""
        extras: dict[str, ExtraMotor] = dict(self.arguments.extra_joints)
        for trick in tricks.values():
            extras |= {n: m for n, m in trick.arguments.extra_joints.items() if n not in extras}
        substeps = max(each.arguments.substeps for each in (self, *tricks.values()))
        arguments = self.arguments.model_copy(update={"extra_joints": extras, "substeps": substeps})
        body, known = Body(arguments), len(self.controller.joints)
        whole = Controller.of(body, arguments, self.controller.inputs)

        def longer(own: Any, **rows: Any) -> Any:
            added = {n: (*getattr(own, n), *each[known:]) for n, each in rows.items()}
            return own.model_copy(update=added)

        per_joint = "joints", "pose", "gait_matrix", "lower", "upper", "stiffness", "damping"
        controller = longer(self.controller, **{name: getattr(whole, name) for name in per_joint})
        modes = longer(
            self.modes,
            crouch=whole.pose,
            joining=[0.0] * len(whole.joints),
            rising_stiffness=whole.stiffness,
            rising_damping=whole.damping,
            passive_damping=whole.damping,
        )
        checks = Checks.of(body, arguments, controller)
        parts = body, arguments, controller, modes, checks
        return type(self)(*parts, self.estimates_velocity, tricks=tuple(tricks))

    @property
    def inputs(self) -> list[Input]:
        return inputs_of(self.controller, len(self.tricks))

    @property
    def target_limits(self) -> tuple[np.ndarray, np.ndarray]:
        """The joints' limits hold on a real robot, even if the policy was trained without them."""
        lower, upper = self.body.limits
        return np.maximum(lower, self.controller.lower), np.minimum(upper, self.controller.upper)

    def interface(self) -> dict[str, Any]:
        """Plain data, which every format states."""
        controller, given = self.controller, self.arguments
        return {
            "control_period": controller.period,
            "joint_names": controller.joints,
            "pose": controller.pose,
            "held": {name: x for name, x in given.held.items() if name not in controller.joints},
            "max_command": controller.max_command,
            "servos": given.servos,
            "axes": (
                "The trunk's x axis points forward, y to the left and z up. In the URDF's root "
                f"link, forward is {list(given.forward)} and up is {list(given.up)}."
            ),
            "inputs": {each.name: each.meaning for each in self.inputs},
            "outputs": _OUTPUTS,
            "velocity": _VELOCITY_MEANING if self.estimates_velocity else None,
            "modes": {each.name.lower(): each.value for each in Mode},
            "statuses": {each.name.lower(): each.value for each in Status},
            "gaits": {name: number for number, name in enumerate(given.gaits)},
            "tricks": {name: number for number, name in enumerate(self.tricks, 1)},
        }

    def require_same_joints(self, other: Self, flag: str) -> None:
        """Two policies share a controller only if they have the same robot and timing."""
        theirs = other._traits()
        for key, value in self._traits().items():
            if value != theirs[key]:
                raise ConfigError(
                    f"The run under {flag} differs in its {key}. Train both from one config."
                )

    def _traits(self) -> dict[str, Any]:
        """They leave out the extra joints, which are held while a policy lacks them."""
        given, body, interface = self.arguments, self.body, self.interface()
        welded = Body(given.model_copy(update={"extra_joints": {}})) if given.extra_joints else body
        return {
            "joint_names": body.by_leg(body.joint_names).tolist(),
            "pose": body.by_leg(self.controller.pose).tolist(),
            "held": given.held,
            **{key: interface[key] for key in ("axes", "servos", "control_period")},
            "mass": round(welded.whole.kilograms, 3),
            "shape": welded.feet.round(4).tolist(),
            "torque_limit": given.for_legs(given.torque_limit).tolist(),
            "speed_limit": given.for_legs(given.speed_limit).tolist(),
        }
