"""Clips whose right reading is known, for the A1 and for a generated biped."""

from unittest import mock

import numpy as np
from scipy.spatial.transform import Rotation

from envs.legged import MimicEnv
from envs.legged.fitting import rehearsal
from envs.legged.fitting.fit import fit
from tests.envs.legged.generated import quadruped
from tests.envs.legged.stated import A1

# As in the A1's file.
JOINTS = [f"{leg}_{j}_joint" for leg in ("FR", "FL", "RR", "RL") for j in ("hip", "upper", "lower")]
STANDING = {
    n: x for leg, row in A1["joints"].items() for n, x in zip(row, A1["pose"][leg], strict=True)
}
ROOT = ["x", "y", "z", "qx", "qy", "qz", "qw"]
RATE, SPEED, TURN = 25, 0.3, 0.4
BOW = [{"time": 0.4, "front_left": [0.12, 1.1, -2.4], "front_right": [-0.12, 1.1, -2.4]}]


def rows(start=(0, 0, 0.3), yaw=0.0, seconds=1.0):
    """The A1 glides along a circle, and swings its front left thigh."""
    times = np.arange(round(seconds * RATE) + 1) / RATE
    radius, turned = SPEED / TURN, TURN * times
    path = radius * np.column_stack([np.sin(turned), 1 - np.cos(turned), 0 * times])
    turns = Rotation.from_euler("z", (yaw + turned)[:, None])
    angles = np.tile([STANDING[name] for name in JOINTS], (len(times), 1))
    angles[:, JOINTS.index("FL_upper_joint")] += 0.5 * times
    positions = Rotation.from_euler("z", yaw).apply(path) + start
    return np.column_stack([times, positions, turns.as_quat(), angles])


def csv_text(table, header=("time", *ROOT, *JOINTS), delimiter=","):
    lines = [header] * bool(header) + [[f"{x:.6f}" for x in row] for row in table]
    return "".join(delimiter.join(line) + "\n" for line in lines)


def task_of(clip, robot=A1, **arguments):
    return MimicEnv(**robot | {"clip": clip, "physics": "mujoco"} | arguments)


def motion_of(path, text, **arguments):
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return task_of(str(path), **arguments).motion


def waving(folder, **motors):
    """A dog with an arm, keyframes that move all but one of its joints, and those joints."""
    (folder / "dog.urdf").write_text(quadruped(0, arm=True).text, "utf-8")
    with mock.patch.object(rehearsal, "STEPPING_SECONDS", 1):
        robot = fit(str(folder / "dog.urdf"), motors=motors).env_args
    moved = list(robot["held"])[:-1]
    return robot, [{"time": 0.3} | {n: robot["held"][n] + 0.5 for n in moved}, {"time": 0.8}], moved
