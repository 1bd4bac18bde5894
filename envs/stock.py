"""The speed and the picture of PyBullet's stock environments, whose metadata is not to be trusted."""

from typing import Any

import numpy as np

from envs.bullet import Camera, pybullet

_PENDULUM_VIEW = Camera(distance=2.4, yaw=0, pitch=-10), (0.0, 0.0, 0.3)
_KUKA_VIEW = Camera(distance=1.5, yaw=150, pitch=-30), (0.45, 0.0, 0.05)


def step_seconds(env: Any) -> float:
    """Simulated time per step, once `env` has been reset."""
    if hasattr(env, "scene"):
        return float(env.scene.dt)
    if hasattr(env, "_timeStep"):
        return float(env._timeStep * getattr(env, "_actionRepeat", 1))
    if hasattr(env, "_time_step"):
        return float(env._time_step * env._action_repeat)
    return float(getattr(env, "timeStep", 1 / env.metadata.get("video.frames_per_second", 60)))


def render(env: Any, mode: str | None) -> np.ndarray | None:
    if hasattr(env, "_kuka"):
        # The Kuka names no client; the stand-in in its module knows which one is running.
        client = env._p.running.client
        camera, target = _KUKA_VIEW
    elif hasattr(env, "_racecar"):
        client = env._p._client
        camera = Camera(distance=3, yaw=30, pitch=-35)
        target = pybullet.getBasePositionAndOrientation(env._racecar.racecarUniqueId, client)[0]
    elif hasattr(env, "robot"):
        client = env._p._client
        camera, target = _PENDULUM_VIEW
        target = getattr(env.robot, "body_xyz", target)
    else:
        return env.render(mode=mode)
    if mode == "rgb_array":
        return camera.photograph(client, target)
    camera.aim_window(client, target)
    return None
