"""A PlatformIO project for an ESP32 that drives servos, and is steered and calibrated by phone."""

import csv
import io
import json
import math
import secrets
import zlib
from typing import Any

import numpy as np

from agents.runs.errors import RunError
from envs.legged.controller.deployment import Deployment
from envs.legged.description.tree import carry
from envs.legged.robot.body import Body

FORMAT, CONTROLLER_FOLDER = "c", "lib/controller"
_PASSWORD_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # Without those that look alike.
_TRIAL_MOVE = math.radians(20)
_SHIFTS = ("moves back", "moves forward"), ("moves right", "moves left"), ("drops", "lifts")
_TURNS = ("rolls left", "rolls right"), ("tips up", "tips down"), ("turns right", "turns left")


def context(robot: Deployment) -> dict[str, Any]:
    if not robot.arguments.servos:
        raise RunError(
            "--program=esp32 drives servos that report nothing, and this run's policy reads the "
            "joints' angles. Train on a config from minitaur-robot --servos."
        )
    body, held = robot.body, robot.interface()["held"]
    servos = [_leg_servo(robot, joint) for joint in range(body.leg_joint_count)]
    servos += [_extra_servo(robot, joint) for joint in range(len(servos), len(body.joints))]
    servos += [{"name": name, "pose": 0.0, "move": 0.0} for name in held]
    return {
        "servos": servos,
        "fingerprint": _fingerprint(body, list(held)),
        "log_header": _log_header(robot.body.joint_names),
        "network": f"robot-{secrets.token_hex(2)}",
        "password": "".join(secrets.choice(_PASSWORD_LETTERS) for _ in range(14)),
    }


def _leg_servo(robot: Deployment, joint: int) -> dict[str, Any]:
    """What the page shows of a joint: its leg as it stands, and after a trial move."""
    body, leg = robot.body, joint // robot.body.joints_per_leg
    move, angles = _trial_move(robot, joint), body.pose.copy()
    angles[joint] += move
    standing, moved = _leg_points(body, leg, body.pose), _leg_points(body, leg, angles)
    shift = moved[-1] - standing[-1]
    only_turns = np.linalg.norm(shift) < 0.2 * abs(move) * body.height  # The axis is near the foot.
    return {
        "name": body.joint_names[joint],
        "leg": body.legs[leg].replace("_", " "),
        "pose": float(body.pose[joint]),
        "move": move,
        "effect": _turn(body, joint, move) if only_turns else _in_words(shift, _SHIFTS),
        "standing": standing.round(3).tolist(),
        "moved": moved.round(3).tolist(),
    }


def _extra_servo(robot: Deployment, joint: int) -> dict[str, Any]:
    """A joint outside the legs, which a trick moves."""
    body, move = robot.body, _trial_move(robot, joint)
    name, effect = body.joint_names[joint], _turn(body, joint, move)
    return {"name": name, "pose": float(body.pose[joint]), "move": move, "effect": effect}


def _turn(body: Body, joint: int, move: float) -> str:
    frame = body.poses(body.pose)[body.joints[joint].child]
    return _in_words(move * frame[:3, :3] @ body.joints[joint].axis, _TURNS)


def _in_words(motion: np.ndarray, words: tuple[tuple[str, str], ...]) -> str:
    axis = int(np.abs(motion).argmax())
    return words[axis][int(motion[axis] > 0)]


def _trial_move(robot: Deployment, joint: int) -> float:
    least, most = (limits[joint] - robot.body.pose[joint] for limits in robot.target_limits)
    return float(max(min(most, _TRIAL_MOVE), max(least, -_TRIAL_MOVE), key=abs))


def _leg_points(body: Body, leg: int, angles: np.ndarray) -> np.ndarray:
    """The leg's joints and its foot, from its first joint along the trunk's axes."""
    poses = body.poses(angles)
    links = [joint.child for joint in body.tree.path(body.foot_joints[leg].child)]
    points = np.array(
        [*(poses[link][:3, 3] for link in links), carry(poses[links[-1]], body.tips[leg])]
    )
    return points - points[0]


def _fingerprint(body: Body, held: list[str]) -> int:
    """A board's calibration holds for any export whose joints have these names, zeros and axes."""
    frames = [np.append(joint.origin[:3, :3], joint.axis) for joint in body.joints]
    percents = np.rint(100 * np.array(frames)).astype(int).tolist()
    layout = [body.joint_names, held, percents]
    return zlib.crc32(json.dumps(layout).encode())


def _log_header(joints: list[str]) -> str:
    names = ["time", "status", "command_forward", "command_left", "command_turn"]
    names += [f"{sensor}_{axis}" for sensor in ("gyro", "gravity") for axis in "xyz"]
    names += [f"{kind}_{joint}" for joint in joints for kind in ("target", "stiffness", "damping")]
    csv.writer(text := io.StringIO()).writerow(names)
    return text.getvalue()
