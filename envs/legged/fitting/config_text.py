"""Writes a robot's config, with comments for the person who will edit it."""

import re
import textwrap
from typing import Any

from envs.legged.controller.gaits import LEGS
from envs.legged.fitting.fit import Fit
from envs.legged.rewards import WEIGHTS

_KINDS = {2: "A biped", 4: "A quadruped", 6: "A hexapod", 8: "An octopod"}
_COMMENTS = {
    "physics": "The simulator in which it trains: mujoco, which is faster, or pybullet.",
    "urdf": "",
    "scale": "Multiplies the file's lengths. Change it with --scale, as all below depends on it.",
    "mass": "kg, in all. Change it with --mass, as the motors depend on it.",
    "forward": "In the axes of the file's root link. Change them with --forward and --up.",
    "up": "",
    "joints": "From the hip to the foot.",
    "pose": "The standing angles, in radians.",
    "held": "Joints that are held still, at these positions.",
    "extra_joints": "Those of them that the policy drives, with their motors' gains.",
    "passive": "Joints without motors, which the loops move, with their standing angles.",
    "loops": "Each joins a point of one link to a point of another, in metres.",
    "servos": "The joints report nothing, so the policy does without their angles and speeds.",
    "stiffness": "N·m/rad, from the hip to the foot.",
    "damping": "N·m·s/rad.",
    "torque_limit": "N·m.",
    "speed_limit": "rad/s. The torque fades to zero toward it. The gait and commands depend on it.",
    "torque_fade": "The share of the speeds over which it fades.",
    "rotor_inertia": "kg·m², as the joint feels it.",
    "joint_friction": "N·m.",
    "joint_damping": "N·m·s/rad.",
    "action_scale": "Radians for the policy's largest correction.",
    "sweep_lead": "Strides by which the targets run ahead of the feet, since motors lag.",
    "substeps": "PyBullet's steps for each action. Stiffer motors need more.",
    "leg_length": "m. Rewards and terrains are scaled by it.",
    "step_height": "m.",
    "step_frequency": "Strides a second.",
    "load_shift": "How hard a leg pushes while others swing. Lower it if the robot bounces.",
    "turn_stride": "Multiplies the difference between the two sides' strides in a turn.",
    "max_command": "Forward and sideways in m/s, and turning in rad/s.",
    "catch_rate": "rad/s. A standing robot that sways faster takes some steps.",
    "push_speed": "m/s.",
    "push_practice": "Training pushes so many times as often as evaluation.",
    "trunk_mass": "Multiples of the trunk's own, drawn for each episode.",
    "payload": "kg on the trunk, drawn for each episode.",
    "centre_shift": "Of the trunk's centre of mass, in leg lengths, drawn for each episode.",
    "latency": "Seconds before an action takes effect, drawn for each episode.",
    "reward_weights": "The same weights suit robots of any size. 0 turns a term off.",
}


def config_text(fit: Fit, physics: str = "mujoco") -> str:
    body = fit.body
    lines = [f"# {_KINDS[len(body.legs)]} of {body.whole.kilograms:.3g} kg follows a joystick."]
    for note in fit.notes:
        printable = "".join(letter if letter.isprintable() else "?" for letter in note)
        lines += textwrap.wrap(printable, 100, initial_indent="# - ", subsequent_indent="#   ")
    base = "_legged_servos" if fit.env_args.get("servos") else "_legged"
    lines.append(f"base: {'_biped' if body.has_soles else base}")
    if body.asymmetry():
        lines.append("mirror: false")
    else:
        signs = body.by_leg([-1 if name in body.negated_joints else 1 for name in body.joint_names])
        lefts = [str(signs[body.legs.index(leg)].tolist()) for leg in LEGS[len(body.legs)][::2]]
        lines.append(
            f"# Left joints mirror right ones with the signs {' and, behind, '.join(lefts)}."
        )
    lines.append("env_args:")
    weights = {term.__name__: weight for term, weight in WEIGHTS.items() if weight}
    weights |= fit.env_args.get("reward_weights", {})
    values = fit.env_args | {"physics": physics, "reward_weights": weights}
    for key, comment in _COMMENTS.items():
        value, remark = values.get(key, {}), f"  # {comment}" if comment else ""
        if not isinstance(value, dict):
            lines.append(f"  {key}: {_yaml(value)}{remark}")
        elif value:
            lines.append(f"  {key}:{remark}")
            lines += [f"    {_yaml(name)}: {_yaml(entry)}" for name, entry in value.items()]
    return "\n".join(lines) + "\n"


def _yaml(value: Any) -> str:
    """Text is quoted unless it cannot be taken for anything else."""
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_yaml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return f"{value:g}" if float(f"{value:g}") == value else repr(value)
    is_word = value.lower() in ("true", "false", "null", "none", "yes", "no", "on", "off")
    if re.fullmatch(r"[A-Za-z/][\w/.-]*", value, re.ASCII) and not is_word:
        return value
    escaped = re.sub(r'["\\]', r"\\\g<0>", value)
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped) + '"'
