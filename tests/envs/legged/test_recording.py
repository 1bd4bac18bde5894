"""Whole episodes stay as release 3fecc37 played them, so stored policies meet the task they know.

Each has real motors and drawn conditions, follows a route with a push, and was played in PyBullet,
by the shipped policy where there was one. Contacts amplify any rounding, so the robot is put back
into the recorded state before each step. The controller, the delays and the metrics run freely.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import envs
from envs.legged.physics import Placement, bullet_world
from envs.legged.robot import rotors

FILE = Path(__file__).parents[2] / "data/legged_episodes.npz"
EPISODES = ("walk", "rough", "run", "gaits", "stairs", "getup", "servos", "biped")
# The drop before getting up is not recorded, so at first Bullet remembers other contact points.
UNLIKE_START = {"getup": 8}


def replayed(recorded, name, folder):
    """By name, the observation, the reward and the info of every third step."""
    task = json.loads(recorded[f"{name}/task"].item())
    if task["urdf"]:
        (folder / "robot.urdf").write_text(task["urdf"])
        task["env_args"]["urdf"] = str(folder / "robot.urdf")
    states, steps = recorded[f"{name}/states"].astype(float), []
    turns = Rotation.from_quat(states[:, 3:7]).as_euler("xyz")
    with envs.make(task["env"], **task["env_args"]) as env:
        env.reset(seed=task["seed"])
        for state, turn, action in zip(states, turns, recorded[f"{name}/actions"], strict=True):
            position, _, velocity, turning, joints = np.split(state, [3, 7, 10, 13])
            angles, joint_velocities = np.split(joints, 2)
            start = Placement(position, turn, angles, velocity, turning, joint_velocities)
            env.unwrapped.batch.physics.place(0, start)
            observation, reward, _, _, info = env.step(action)
            info.pop("signals")  # For traces, and newer than the recording.
            steps.append(observation | info | {"reward": reward})
    return steps[2::3]


def none_if_geared(body, arguments, *others, usual=rotors.stand_ins):
    """That release's gearboxes had the whole rotor, and gave none of it up to the links."""
    return 0 if rotors.is_geared(body, arguments) else usual(body, arguments, *others)


@pytest.mark.parametrize("name", EPISODES)
def test_an_episode_is_as_recorded(name, tmp_path, monkeypatch):
    # That release's servos crept under load. With its solver and rotors, all else must be alike.
    monkeypatch.setattr(bullet_world, "GEARED_ITERATIONS", 50)
    monkeypatch.setattr(rotors, "ON_LINKS_SHARES", (0.03, 0.03))
    monkeypatch.setattr(rotors, "stand_ins", none_if_geared)
    with np.load(FILE) as recorded:
        steps, prefix = replayed(recorded, name, tmp_path), f"{name}/results/"
        results = {k.removeprefix(prefix): recorded[k] for k in recorded if k.startswith(prefix)}
    assert {key for step in steps for key in step if step[key] is not None} <= results.keys()
    for key, expected in results.items():
        played = np.array([step.get(key, np.nan) for step in steps], float)
        # The recording has three digits. A foot that just touches may count as up in a rare step.
        is_close = np.isclose(played, expected, rtol=3e-3, atol=3e-3, equal_nan=True)
        assert is_close[UNLIKE_START.get(name, 0) :].mean(0).min() >= 0.97, key
