"""Fills in the arguments that a config leaves open, from the robot's file or by assumption."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from envs.legged.clip.arguments import ClipArguments
from envs.legged.robot.arguments import MAX_SUBSTEPS, PER_JOINT, ExtraMotor
from envs.legged.robot.body import Body, Scale
from envs.legged.robot.motors import needed_substeps
from envs.legged.tasks.arguments import QuadrupedArguments

# No walking robot's motor is slower or faster, in rad/s. Files have 0, 0.7, 1.5 and 100.
REAL_SPEEDS = (2.5, 99.0)
# In the units of `Scale`. They are the A1's speed, a hobby servo's, and the Go2's other values.
MOTOR_SPEED, SERVO_SPEED = 21.0, 6.0
FRICTION, DAMPING, ROTOR = 0.003, 0.0016, 0.00015
MOTOR_FADE, SERVO_FADE = 0.55, 1.0
# Where the joints' damping sets the top speed, a wider fade would take that speed away twice.
DAMPED_FADE = 0.1
_LEEWAY = 1.1  # A damping may be this much more than the motor overcomes at its speed.
SERVO_SECONDS = 0.025  # A servo's gears make its rotor so heavy that it takes this to speed up.
PAYLOAD_SHARE = 0.25  # Of the robot's mass.
# A biped has less of each for its weight and size. These give about the G1's in Unitree's model.
BIPED_LOSS_SHARE, BIPED_PAYLOAD_SHARE = 0.3, 0.1
# Radians by which an extra joint may give way to the links that it holds out, and the largest and
# the smallest error at which its motor gives all of its torque.
EXTRA_SAG, EXTRA_BANDS = 0.15, (2.0, 0.25)
SKIDDING, MOST_TURN_STRIDE = 2.5, 10.0


def rounded(values: Iterable[float], digits: int = 3) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values]


def completed(given: QuadrupedArguments, body: Body) -> tuple[QuadrupedArguments, list[str]]:
    """The arguments without a None among the motors', and a note for each that was assumed."""
    scale, notes = Scale.of(given.leg_length, body.weight), []
    found: dict[str, Any] = {}
    legs = body.joints[: body.leg_joint_count]
    usual = (BIPED_LOSS_SHARE if body.has_soles else 1) * scale.torque
    payload = BIPED_PAYLOAD_SHARE if body.has_soles else PAYLOAD_SHARE

    def choose(name: str, unit: str, attribute: str, bounds: Any, assumed: Any) -> np.ndarray:
        if isinstance(getattr(given, name), tuple):
            return given.for_legs(getattr(given, name))
        in_file = np.array([getattr(joint, attribute) for joint in legs])
        is_real = (bounds[0] < in_file) & (in_file < bounds[1])
        values = np.where(is_real, in_file, rounded(np.resize(assumed, len(in_file)), 2))
        rows = body.by_leg(rounded(values, 4))
        found[name] = tuple((rows[0] if (rows == rows[0]).all() else rows.ravel()).tolist())
        if not is_real.all():
            odd = in_file[~is_real].max()
            cause = f"The file's {attribute} of {odd:g} is no real motor's" if odd else ""
            low, high = values[~is_real].min(), values[~is_real].max()
            span = f"{low:g}" if low == high else f"{low:g} to {high:g}"
            assumptions.append((cause, f"a {name} of {span} {unit}"))
        return given.for_legs(found[name])

    assumptions: list[tuple[str, str]] = []
    torque = given.for_legs(given.torque_limit)
    speed = _assumed_speeds(
        given, body, (SERVO_SPEED if given.servos else MOTOR_SPEED) * scale.rate
    )
    speed = choose("speed_limit", "rad/s", "velocity", REAL_SPEEDS, speed)
    rotor = SERVO_SECONDS * torque / speed if given.servos else ROTOR * usual / scale.rate**2
    choose("rotor_inertia", "kg·m²", "armature", (0, np.inf), rotor)
    choose("joint_friction", "N·m", "friction", (0, torque / 4), FRICTION * usual)
    # With more, the motor could never reach its speed.
    most = _LEEWAY * torque / speed
    bounds = (-np.inf, np.inf) if given.joint_damping == "file" else (0, most)
    damping = choose("joint_damping", "N·m·s/rad", "damping", bounds, DAMPING * usual / scale.rate)
    fade = SERVO_FADE if given.servos else MOTOR_FADE
    if (_LEEWAY * damping * speed > torque).all():
        fade = DAMPED_FADE
    elif stated := min(joint.torque_fade for joint in legs):
        (fade,) = rounded([min(stated, 1)], 2)
    notes += [f"{cause}, so {what} was assumed." for cause, what in assumptions if cause]
    if lacking := [what for cause, what in assumptions if not cause]:
        notes.append(f"Where the file has none, these were assumed: {'; '.join(lacking)}.")

    others = {
        "torque_fade": fade,
        "payload": (0.0, *rounded([payload * body.whole.kilograms], 2)),
        "turn_stride": _turn_stride(body),
    }
    found |= {name: value for name, value in others.items() if getattr(given, name) is None}
    whole = _with_extra_motors(given.model_copy(update=found), body)
    if whole.extra_joints or isinstance(whole, ClipArguments):  # No fit has seen these motors.
        substeps = min(needed_substeps(body, whole), MAX_SUBSTEPS)
        whole = whole.model_copy(update={"substeps": substeps})
    return whole, notes


def _with_extra_motors(given: QuadrupedArguments, body: Body) -> QuadrupedArguments:
    """An extra joint has the limits in its file, and is otherwise like the weakest of the legs'."""
    weakest = given.for_legs(given.torque_limit).argmin()
    like = {name: given.for_legs(getattr(given, name))[weakest] for name in PER_JOINT}
    motors = {}
    for index, (name, motor) in enumerate(given.extra_joints.items(), body.leg_joint_count):
        joint, values, own = body.joints[index], dict(like), motor.model_dump(exclude_none=True)
        if not given.servos:
            if 0 < joint.effort <= given.for_legs(given.torque_limit).max():
                values["torque_limit"] = joint.effort
            if REAL_SPEEDS[0] < joint.velocity < REAL_SPEEDS[1]:
                values["speed_limit"] = joint.velocity
            least, most = np.divide(own.get("torque_limit", values["torque_limit"]), EXTRA_BANDS)
            stiffness = own.get("stiffness", np.clip(body.leverage(index) / EXTRA_SAG, least, most))
            values["stiffness"] = stiffness
            values["damping"] = stiffness * like["damping"] / like["stiffness"]
            values["rotor_inertia"] = joint.armature or like["rotor_inertia"]
        motors[name] = ExtraMotor(**dict(zip(values, rounded(values.values()), strict=True)) | own)
    return given.model_copy(update={"extra_joints": motors})


def _assumed_speeds(given: QuadrupedArguments, body: Body, usual: float) -> np.ndarray:
    """The usual speed, or the lower one at which a joint's damping takes all of its torque."""
    damping = np.array([joint.damping for joint in body.joints[: body.leg_joint_count]])
    if isinstance(given.joint_damping, tuple):
        damping = given.for_legs(given.joint_damping)
    reached = given.for_legs(given.torque_limit) / np.maximum(damping, 1e-12)
    # A damping that all but stops one joint is a placeholder in all of them.
    return np.minimum(reached if reached.min() > REAL_SPEEDS[0] else np.inf, usual)


def _turn_stride(body: Body) -> float:
    """Feet that cannot move sideways skid in a turn, so their strides must differ by more."""
    if body.can_step_sideways or body.can_twist:
        return 1.0
    x, y, _ = (body.feet - body.feet.mean(0)).T
    by_geometry = float(x @ x + y @ y) / max(float(y @ y), 1e-9)
    return round(min(SKIDDING * by_geometry, MOST_TURN_STRIDE), 2)
