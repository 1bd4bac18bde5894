"""Chooses the motors' values for a robot's weight and size, and a gait that they can keep up."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from envs.arguments import check
from envs.errors import EnvError
from envs.legged.controller.gait_matrix import couplings, gait_matrix
from envs.legged.controller.gaits import gait_for
from envs.legged.rewards import WEIGHTS, effort
from envs.legged.robot.arguments import MAX_SUBSTEPS, PER_JOINT
from envs.legged.robot.body import Body, Scale
from envs.legged.robot.motors import SAFE_MARGIN, needed_substeps
from envs.legged.robot.rotors import Gearboxes, is_geared
from envs.legged.tasks.arguments import QuadrupedArguments
from envs.legged.tasks.assumptions import DAMPED_FADE, MOTOR_FADE, SERVO_FADE, completed, rounded

# In units of weight times leg length. The A1's usual 20 to 30 N·m/rad are 0.4 to 0.6.
STIFFNESS = 0.6
ASSUMED_TORQUE, PLACEHOLDER_TORQUE = 0.5, 4.0
DAMPING_SECONDS = 0.025  # Damping over stiffness, for the A1's size.
# Shares of the gains that are taken if they allow the longest physics step, which trains fastest.
SOFTER = {"stiffness": 0.83, "damping": 0.73}
REAL_STIFFNESS = (0.1, 50.0)  # Of a leg's stiffest joint. Others in a file are placeholders.
LEAST_DAMPING = 0.02  # Of the usual, where the joints' own damping does the job.
SERVO_BAND = 0.2  # The error in radians at which a servo gives its full torque.
# A servo, or a motor with this stiffness, follows its target more closely and sooner than others.
STIFF = 3 * STIFFNESS
STIFF_ARGUMENTS = {"action_scale": 0.3, "sweep_lead": 0.05}
# For the A1's size, as a gait's frequency is. `Scale` carries them over to others.
MAX_COMMAND = (1.0, 0.5, 1.0)
SKIDDING_COMMAND = (0.6, 0.0, 0.5)  # Shares of it, where walking and turning share the strides.
SKIDDING_TURNING = 2.5  # The reward's weight, since the same error is a larger share of such turns.
PUSH_SPEED = 0.5
PHYSICS_STEP = 0.01
STEP_HEIGHT = 0.17  # In leg lengths.
LONGEST_STRIDE = 1.15  # In leg lengths.
# The shares of a joint's speed limit that lifting a foot, and the largest command, may take.
LIFT_SPEED, SWEEP_SPEED = 0.45, 0.55
SERVO_STEP_SHARE, SERVO_SPEED_SHARE = 0.8, 0.62  # A servo's torque fades from a standstill on.
# The commands are for a robot whose weight takes up to this share of its motors' torque.
EASY_STRAIN = 0.5
LEAST_COMMAND_SHARE = 0.5
# A biped's, in the same units. Soft ankles let the soles lie flat on the ground.
BIPED_STIFFNESS, ANKLE_STIFFNESS, BIPED_DAMPING_SECONDS = 0.75, 0.2, 0.018
BIPED_MAX_COMMAND, BIPED_PUSH_SPEED, BIPED_STEP_HEIGHT = (0.635, 0.24, 1.01), 0.32, 0.115
BIPED_CATCH_RATE = 0.52
SLOW, MOST_SHORTFALL = 1.5, 6.0  # How many times slower counts as slow, and the largest weight.
BIPED_ARGUMENTS = {
    "substeps": 3,
    "latency": [0, 0.02],
    "centre_shift": 0.03,
    "push_practice": 2.5,
    "reward_weights": {"footfall": 0.8, "tilt": -6}
    | {"alive": 1.1, "rest": 0.8, "shortfall": -2, "twist": -0.5, "crowding": -0.7},
}


def sized_arguments(
    body: Body,
    robot: Mapping[str, Any],
    leg_length: float,
    given: Mapping[str, Any],
    firmness: float,
) -> tuple[dict[str, Any], list[str]]:
    """What the task needs beside `robot` and `load_shift`, and notes on what was assumed.

    `firmness` multiplies the stiffness that is assumed for a biped's hips, sideways.
    """
    for name in given.keys() & PER_JOINT:
        if len(given[name]) not in (1, body.joints_per_leg):
            raise EnvError(
                f"--{name} has {len(given[name])} numbers. Give one with a decimal point, or "
                f"{body.joints_per_leg} from the hip to the foot."
            )
    scale = Scale.of(leg_length, body.weight)
    torque_limit, notes = _torque_limits(body, scale, given)
    period = QuadrupedArguments.model_fields["control_period"].default
    commands, push_speed, step_height = MAX_COMMAND, PUSH_SPEED, STEP_HEIGHT
    if body.has_soles:
        commands, push_speed, step_height = BIPED_MAX_COMMAND, BIPED_PUSH_SPEED, BIPED_STEP_HEIGHT
    units = scale.speed, scale.speed, scale.rate
    sized: dict[str, Any] = {
        "stiffness": 1,  # Both follow from the motors, once those are known.
        "damping": 1,
        "torque_limit": torque_limit,
        "substeps": max(round(period / PHYSICS_STEP * scale.rate), 2),
        "leg_length": rounded([leg_length])[0],
        "step_height": step_height * leg_length,
        "step_frequency": gait_for(body.legs).frequency * scale.rate,
        "max_command": np.multiply(commands, units).tolist(),
        "push_speed": rounded([push_speed * scale.speed])[0],
        **(BIPED_ARGUMENTS if body.has_soles else {}),
        **given,
    }

    if body.has_soles:
        sized["catch_rate"] = rounded([BIPED_CATCH_RATE * scale.rate], 2)[0]
    if body.passive:
        sized["substeps"] *= 2  # Loops gape at longer steps.

    def arguments(**changes: Any) -> QuadrupedArguments:
        return check(QuadrupedArguments, {**robot, **sized, **changes, "load_shift": 0})

    whole, assumed = completed(arguments(), body)
    sized |= {name: list(getattr(whole, name)) for name in (*PER_JOINT[2:], "payload")}
    weights = sized["reward_weights"] = dict(sized.get("reward_weights", {}))
    in_file, gain_notes = _gains_in_file(body, scale, given)
    sized |= _gains(body, scale, whole, in_file | dict(given), bool(in_file), firmness)
    if whole.torque_fade != (SERVO_FADE if whole.servos else MOTOR_FADE):
        sized["torque_fade"] = whole.torque_fade
    if whole.servos:
        sized["step_height"] *= SERVO_STEP_SHARE
    if whole.servos or min(sized["stiffness"]) > STIFF * scale.torque:
        sized |= STIFF_ARGUMENTS
        # Such a motor spends its torque on its own gears, and a strong one would pay dearly for it.
        if (excess := min(torque_limit) / (ASSUMED_TORQUE * scale.torque)) > 1:
            weights["effort"] = rounded([WEIGHTS[effort] / excess**2], 2)[0]
    notes += assumed + gain_notes
    if whole.torque_fade == DAMPED_FADE:
        notes.append(
            "The motors' speed is that at which the joints' damping takes all of their torque. If "
            "that damping only stands in for a controller's, give --speed_limit or --joint_damping."
        )
    if not body.can_step_sideways:
        sized["max_command"][1] = 0
        notes.append("The legs cannot step sideways, so no command asks for that.")
    if body.has_soles and not body.can_twist:
        sized["max_command"][2] = 0
        notes.append("No joint turns the feet, so no command asks the robot to turn.")
    elif not (body.can_step_sideways or body.can_twist):
        sized["turn_stride"] = whole.turn_stride
        sized["max_command"] = np.multiply(sized["max_command"], SKIDDING_COMMAND).tolist()
        weights["turning"] = SKIDDING_TURNING
        notes[-1] += " The robot turns by longer strides on one side."
    gait, gait_notes = _gait_within_speeds(body, arguments())
    sized |= gait
    load, load_notes = _within_torques(body, arguments(torque_fade=whole.torque_fade))
    sized |= load
    weights |= _slow_robots_weights(sized["max_command"], np.multiply(commands, units), weights)
    substeps = needed_substeps(body, arguments(), SAFE_MARGIN)
    if substeps > sized["substeps"] and not (whole.servos or in_file or given.keys() & SOFTER):
        softer = {key: rounded(np.multiply(share, sized[key]), 2) for key, share in SOFTER.items()}
        if needed_substeps(body, arguments(**softer), SAFE_MARGIN) == sized["substeps"]:
            sized, substeps = sized | softer, sized["substeps"]
    if substeps > MAX_SUBSTEPS:
        raise EnvError(
            "The motors are too stiff for links this light, at any physics step. Give a lower "
            "--stiffness and --damping."
        )
    if substeps > sized["substeps"] + 1:
        notes.append(
            f"The links are so light that the physics needs {substeps} substeps in place of "
            f"{sized['substeps']} to stay stable, which makes PyBullet slower."
        )
    if is_geared(body, arguments()):
        substeps = max(substeps, Gearboxes(body, arguments(), 1).fine_substeps())
    return sized | {"substeps": substeps}, notes + gait_notes + load_notes


def _slow_robots_weights(
    largest: Sequence[float], usual: np.ndarray, weights: Mapping[str, float]
) -> dict[str, float]:
    """An error that is small for a robot's size may be all of a slow robot's command."""
    found = {}
    for name, axis in (("shortfall", 0), ("turn_shortfall", 2)):
        if largest[axis] and (slowness := usual[axis] / largest[axis]) > SLOW:
            (found[name],) = rounded([-min(slowness * -weights.get(name, -1), MOST_SHORTFALL)], 2)
    # A reward is never below zero, and these costs must not bring it there.
    return found | {"alive": weights.get("alive", 1)} if found else {}


def _gains_in_file(
    body: Body, scale: Scale, given: Mapping[str, Any]
) -> tuple[dict[str, list[float]], list[str]]:
    """The gains of a file's position actuators, unless the user gives a stiffness."""
    stiffness, damping = (
        body.by_leg(each).min(0) for each in np.transpose([joint.gains for joint in body.joints])
    )
    if "stiffness" in given or not stiffness.any():
        return {}, []
    lowest, highest = np.multiply(REAL_STIFFNESS, scale.torque)
    if not (stiffness.all() and lowest < stiffness.max() < highest):
        values = rounded(stiffness)
        return {}, [f"The actuators' stiffness of {values} suits no such robot, and is not used."]
    gains = {"stiffness": stiffness} | ({"damping": damping} if damping.all() else {})
    note = f"The motors have the {' and '.join(gains)} of the file's actuators."
    return {name: rounded(values, 4) for name, values in gains.items()}, [note]


def _gains(
    body: Body,
    scale: Scale,
    motors: QuadrupedArguments,
    given: Mapping[str, Any],
    is_modelled: bool,
    firmness: float,
) -> dict[str, list[float]]:
    """`is_modelled` says that the file describes the motors' controllers too."""

    def of_leg(values: Any) -> np.ndarray:
        return body.by_leg(np.resize(values, len(body.joints))).min(0)

    torque, speed = of_leg(motors.torque_limit), of_leg(motors.speed_limit)
    share: Any = STIFFNESS
    seconds = DAMPING_SECONDS
    if body.has_soles:
        is_ankle = of_leg(body.nearness_to_foot()) > 0.7
        share, seconds = np.where(is_ankle, ANKLE_STIFFNESS, BIPED_STIFFNESS), BIPED_DAMPING_SECONDS
        if body.can_step_sideways:
            share[np.abs(body.jacobian(0)[1]).argmax()] *= firmness
    usual = torque / SERVO_BAND if motors.servos else share * scale.torque
    stiffness = given.get("stiffness") or rounded(of_leg(usual), 2)
    # A servo is damped by the voltage that its own motor makes.
    damping = torque / speed if motors.servos else of_leg(stiffness) * seconds / scale.rate
    if is_modelled or (motors.torque_fade == DAMPED_FADE and motors.servos):
        damping = np.maximum(damping - of_leg(motors.joint_damping), LEAST_DAMPING * damping)
    return {"stiffness": stiffness, "damping": given.get("damping") or rounded(damping, 2)}


def _torque_limits(
    body: Body, scale: Scale, given: Mapping[str, Any]
) -> tuple[list[float], list[str]]:
    efforts = body.by_leg([joint.effort for joint in body.joints])
    limits, notes = efforts.min(0), []
    is_unknown = (limits <= 0) | (limits > PLACEHOLDER_TORQUE * scale.torque)
    if "torque_limit" in given:
        limits = np.resize(given["torque_limit"], body.joints_per_leg)
    elif is_unknown.any():
        odd = limits[is_unknown].max()
        trouble = (
            f"The effort of {odd:g} N·m is a placeholder" if odd > 0 else "Joints lack efforts"
        )
        limits = np.where(is_unknown, ASSUMED_TORQUE * scale.torque, limits)
        notes.append(
            f"{trouble}, so a torque limit of {ASSUMED_TORQUE * scale.torque:.3g} N·m was assumed. "
            "Give your motors' own with --torque_limit."
        )
    elif (efforts != limits).any():
        notes.append("The legs' efforts differ, and each joint got the lowest of its kind.")
    return rounded(limits, 4), notes


def _within_torques(body: Body, usual: QuadrupedArguments) -> tuple[dict[str, Any], list[str]]:
    """Weak motors get a lighter load and smaller commands, since training also weakens them."""
    assert usual.payload
    needed = 2 * np.abs(body.standing_torques())  # In these gaits, half of the legs bear the robot.
    strain = float(np.max(needed / usual.per_joint("torque_limit")))
    spare = max(usual.motor_strength[0] / strain - 1, 0) * body.whole.kilograms
    heavier = (usual.trunk_mass[1] - 1) * body.trunk.kilograms
    changes: dict[str, Any] = {}
    cuts = []
    if spare < heavier + usual.payload[1]:
        changes["payload"] = [0, *rounded([max(spare - heavier, 0)], 2)]
        cuts.append(f"its payload is cut to {changes['payload'][1]:g} kg")
    if spare < heavier:
        changes["trunk_mass"] = [usual.trunk_mass[0], round(1 + spare / body.trunk.kilograms, 2)]
    if strain > EASY_STRAIN:
        # Under a load, a motor loses that share of the speeds over which its torque fades.
        fade = 1.0 if usual.torque_fade == DAMPED_FADE else usual.torque_fade or 0.0
        share = max((1 - fade * strain) / (1 - fade * EASY_STRAIN), LEAST_COMMAND_SHARE)
        changes["max_command"] = rounded(np.multiply(share, usual.max_command), 2)
        cuts.append(f"its commands are cut by a further {1 - share:.0%}")
    if not cuts:
        return {}, []
    notes = [f"Its own weight takes {strain:.0%} of a motor's torque, so {', and '.join(cuts)}."]
    if strain > usual.motor_strength[0]:
        torques = rounded(body.by_leg(needed).max(0) / usual.motor_strength[0], 2)
        notes.append(f"The motors may be too weak: training needs {torques} N·m from hip to foot.")
    return changes, notes


def _gait_within_speeds(body: Body, usual: QuadrupedArguments) -> tuple[dict[str, Any], list[str]]:
    """Slow motors get a slower and lower step, and smaller commands."""
    gait, limits = usual.usual_gait, usual.per_joint("speed_limit")
    if usual.servos:
        limits = SERVO_SPEED_SHARE * limits
    lift_count = couplings(gait, body.legs, is_varied=False)[0].shape[1]
    lifts, sweeps = np.hsplit(np.abs(gait_matrix(body, usual))[:, 1:], [lift_count])
    rising_seconds = (1 - gait.duty) / gait.frequency / 2
    share = min(LIFT_SPEED / np.max(lifts.max(1) / rising_seconds / limits), 1.0)
    frequency = gait.frequency * share**0.6
    # A joint's mean speed for a command of 1 does not depend on the frequency.
    rates = 4 * gait.frequency * sweeps.reshape(len(limits), -1, 3).max(1)
    most = SWEEP_SPEED / np.maximum(np.max(rates / limits[:, None], 0), 1e-9)
    stride_share = LONGEST_STRIDE * usual.leg_length * frequency / usual.max_command[0]
    commands = rounded(np.minimum(np.multiply(usual.max_command, min(stride_share, 1)), most), 2)
    step_height, frequency = rounded([usual.step_height * share**0.4, frequency])
    cuts = [
        f"{verb} {taken:.2g} {unit} in place of {wanted:.2g}"
        for verb, taken, unit, wanted in (
            ("takes", frequency, "strides a second", gait.frequency),
            ("goes at up to", commands[0], "m/s", usual.max_command[0]),
        )
        if taken < 0.94 * wanted
    ]
    notes = [f"To suit the motors' speed, the robot {', and '.join(cuts)}."] if cuts else []
    return {"step_height": step_height, "step_frequency": frequency, "max_command": commands}, notes
