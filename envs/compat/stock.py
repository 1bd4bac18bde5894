"""The speed and picture of PyBullet's stock environments, whose metadata is often wrong."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from envs.bullet import Camera, pybullet
from envs.compat.internals.default_client import running_client


def step_seconds(env: Any) -> float:
    """Simulated time per step, once `env` has been reset."""
    if hasattr(env, "scene"):
        return float(env.scene.dt)
    if hasattr(env, "_timeStep"):
        return float(env._timeStep * getattr(env, "_actionRepeat", 1))
    if hasattr(env, "_time_step"):
        return float(env._time_step * env._action_repeat)
    return float(getattr(env, "timeStep", 1 / env.metadata.get("video.frames_per_second", 60)))


def open_window(env: Any) -> None:
    """For the pendulums, whose constructors have no argument for it. Call it before `reset`."""
    if hasattr(env, "isRender"):
        env.isRender = True


def render(env: Any, mode: str | None) -> np.ndarray | None:
    view = _view(env)
    if not view:
        return env.render(mode=mode)
    camera, target = view
    if mode == "rgb_array":
        return camera.photograph(running_client(), target)
    camera.aim_window(running_client(), target)
    return None


def _view(env: Any) -> tuple[Camera, Sequence[float]] | None:
    if hasattr(env, "_kuka"):
        return Camera(distance=1.5, yaw=150, pitch=-25), (0.45, 0.0, 0.15)
    if hasattr(env, "_racecar"):
        # From behind the car towards the ball, which starts 5 to 7 m away in any direction.
        car = pybullet.getBasePositionAndOrientation(env._racecar.racecarUniqueId)[0]
        ball = pybullet.getBasePositionAndOrientation(env._ballUniqueId)[0]
        yaw = math.degrees(math.atan2(car[0] - ball[0], ball[1] - car[1]))
        return Camera(distance=2.2, yaw=yaw + 15, pitch=-22), car
    if not hasattr(env, "robot"):
        return None
    if hasattr(env.robot, "body_xyz"):
        return Camera(distance=2.4, yaw=0, pitch=-10), env.robot.body_xyz
    if "DoublePendulum" in type(env).__name__:
        return Camera(distance=2.0, yaw=0, pitch=-10), (0.0, 0.0, 0.45)
    if "Pendulum" in type(env).__name__:
        return Camera(distance=1.7, yaw=0, pitch=-10), (0.0, 0.0, 0.0)
    return None
