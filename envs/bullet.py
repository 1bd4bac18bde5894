"""What all PyBullet environments share: the connection and the camera."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from envs.compat.internals.zero_pages import releasing_zero_pages
from envs.quiet import silenced

with silenced():
    import pybullet

FRAME_WIDTH, FRAME_HEIGHT = 480, 360


@dataclasses.dataclass(frozen=True)
class Camera:
    """A view of a point, from `distance` metres and at angles in degrees."""

    distance: float = 2.5
    yaw: float = 20.0
    pitch: float = -20.0

    def photograph(self, client: int, target: Sequence[float]) -> np.ndarray:
        """Returns an RGB frame from the software renderer, which needs no display."""
        view = pybullet.computeViewMatrixFromYawPitchRoll(
            target, self.distance, self.yaw, self.pitch, 0, 2
        )
        projection = pybullet.computeProjectionMatrixFOV(60, FRAME_WIDTH / FRAME_HEIGHT, 0.1, 100)
        pixels = pybullet.getCameraImage(
            FRAME_WIDTH,
            FRAME_HEIGHT,
            view,
            projection,
            renderer=pybullet.ER_TINY_RENDERER,
            flags=pybullet.ER_NO_SEGMENTATION_MASK,
            physicsClientId=client,
        )[2]
        return np.asarray(pixels, np.uint8).reshape(FRAME_HEIGHT, FRAME_WIDTH, 4)[..., :3].copy()

    def aim_window(self, client: int, target: Sequence[float]) -> None:
        pybullet.resetDebugVisualizerCamera(
            self.distance, self.yaw, self.pitch, target, physicsClientId=client
        )


class BulletEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """An environment with a physics server of its own, whose id is `client`.

    Subclasses give `reset`, `step`, the two spaces and `camera_target`. In the "human" mode,
    `render` moves the window's camera to the robot.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array", "human"], "render_fps": 60}  # noqa: RUF012
    camera = Camera()

    def __init__(self, step_seconds: float, render_mode: str | None = None) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"render_mode must be 'rgb_array' or 'human', not {render_mode!r}.")
        self.render_mode = render_mode
        self.metadata = {**self.metadata, "render_fps": 1 / step_seconds}
        with silenced(), releasing_zero_pages():
            self.client = pybullet.connect(
                pybullet.GUI if render_mode == "human" else pybullet.DIRECT
            )
        if render_mode == "human":  # Its side panels are empty.
            pybullet.configureDebugVisualizer(
                pybullet.COV_ENABLE_GUI, 0, physicsClientId=self.client
            )

    def camera_target(self) -> Sequence[float]:
        """The point that the camera follows."""
        raise NotImplementedError

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            return self.camera.photograph(self.client, self.camera_target())
        if self.render_mode == "human":
            self.camera.aim_window(self.client, self.camera_target())
        return None

    def close(self) -> None:
        if self.client >= 0:
            with silenced():
                pybullet.disconnect(self.client)
            self.client = -1
