"""The task of following a clip as a Gymnasium environment, which draws the clip as a ghost."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from envs.arguments import takes
from envs.legged.physics import Placement
from envs.legged.physics.terrain import make_surface
from envs.legged.tasks.arguments import MimicArguments
from envs.legged.tasks.view import LeggedEnv

if TYPE_CHECKING:  # They load SciPy, which the other tasks' workers do without.
    from envs.legged.physics.ghost import Ghost
    from envs.legged.tasks.mimicking import Mimicking

# In camera distances. The ghost is to the side of the usual view, so that neither hides the other.
_BESIDE = np.array([0.5, 0.35, 0.0])


class MimicEnv(LeggedEnv):
    """docs/clips.md describes it."""

    batch: "Mimicking"
    kept_arguments = ("reward_file", "clip")
    bound_to_client = (*LeggedEnv.bound_to_client, "_ghost", "motion")

    @takes(MimicArguments)
    def __init__(self, arguments: MimicArguments) -> None:
        from envs.legged.tasks.mimicking import Mimicking

        self._batch_class = Mimicking
        super().__init__(arguments)
        self._beside = self.camera.distance * _BESIDE
        self.adjust_camera(distance=1.15 * self.camera.distance)

    def ghost_poses(self) -> dict[str, np.ndarray]:
        """Each link's pose in the clip's present frame, moved to the robot's side."""
        clip, (frame,) = self.batch.clip, self.batch.frames
        shift = np.zeros((4, 4))
        shift[:2, 3] = (self.batch.state.position[0] + self._beside - clip.positions[frame])[:2]
        return {name: poses[frame] + shift for name, poses in clip.frames.links.items()}

    def picture_of_clip(self, frame: int) -> np.ndarray:
        """The robot alone, as the clip has it. No simulator moves it."""
        clip = self.batch.clip
        if not self._drawing.is_open:
            flat = make_surface("flat", 0, 0, self.arguments)
            self._drawing.world(None).ground.lay(flat, friction=1.0)
        world, (x, y, _) = self._drawing.world(None), clip.positions[frame]
        turn = clip.frames.turns[frame].as_euler("xyz", suppress_warnings=True)
        world.place(Placement(clip.positions[frame], turn, clip.angles[frame]))
        world.ground.follow(x, y)
        world.ground.show()
        return self.camera.photograph(world.client, (x, y, 0.7 * self.body.height))

    def camera_target(self) -> Sequence[float]:
        return (super().camera_target() + self._beside / 2).tolist()

    def render(self) -> Any:
        if self.render_mode and self.batch.conditions:
            self._ghost.place(self.ghost_poses())
        return super().render()

    def close(self) -> None:
        vars(self).pop("_ghost", None)
        super().close()

    @functools.cached_property
    def _ghost(self) -> "Ghost":
        from envs.legged.physics.ghost import Ghost

        return Ghost(self.body.tree, self.client)

    def _suspend(self) -> Any:
        if ghost := vars(self).pop(
            "_ghost", None
        ):  # A state is restored only into the same bodies.
            ghost.remove()
        return super()._suspend()
