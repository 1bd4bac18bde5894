"""The legged tasks as Gymnasium environments, each of which is a view of a batch of one."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from configs.kept_files import Kept
from envs.arguments import takes
from envs.bullet import BulletEnv, Camera
from envs.errors import EnvError
from envs.legged.controller.data import Command, GaitCommand
from envs.legged.physics import State
from envs.legged.physics.drawing import Drawing
from envs.legged.physics.terrain import Surface
from envs.legged.tasks import stored
from envs.legged.tasks.arguments import GettingUpArguments, QuadrupedArguments
from envs.legged.tasks.batch import LeggedBatch
from envs.legged.tasks.definition import Definition, Observation
from envs.legged.tasks.following import Following
from envs.legged.tasks.getting_up import GettingUp


class LeggedEnv(BulletEnv):
    """It opens no simulator until one is needed, which is usually at the first reset."""

    file_arguments: tuple[str, ...] = ("urdf", "controller", "mjcf")
    code_arguments: tuple[str, ...] = ("reward_file",)
    kept_arguments: tuple[str, ...] = ("reward_file",)
    bound_to_client: ClassVar[tuple[str, ...]] = ("_definition", "batch", "_drawing", "_joystick")
    _batch_class: type[LeggedBatch]

    def __init__(self, arguments: QuadrupedArguments) -> None:
        self._passed = frozenset(arguments.model_fields_set)
        self._definition = definition = Definition(arguments)
        self.body, self.arguments = body, arguments = definition.body, definition.arguments
        self.controller, self.motion = definition.controller, definition.motion
        self.observation_space: gymnasium.Space[Any] = definition.observation_space
        self.observation_names = definition.observation_names
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (len(body.joints),))
        self.action_names, self.foot_names = body.joint_names, body.legs
        self.gait_matrix = np.array(self.controller.gait_matrix)
        self.batch = self._batch_class(definition, 1)
        self._drawing = Drawing(body, arguments)
        size = max(arguments.leg_length, float(np.ptp(body.feet, axis=0).max()))
        self._chest_height = body.height + float(body.upper_body.centre[2] - body.trunk.centre[2])
        size = max(size, self._chest_height) if body.has_soles else size
        self.camera = Camera(distance=2.6 * size, yaw=35, pitch=-20)
        super().__init__(self.controller.period, arguments.render_mode)
        if arguments.mjcf:  # Only MuJoCo can tell whether the model fits.
            _ = self.batch.physics

    @property
    def client(self) -> int:  # type: ignore[override]
        """A PyBullet server that has the robot as it is now, whichever simulator moves it."""
        return self._drawing.world(self.batch.physics, *self._scene()).client

    def batched(self, count: int) -> LeggedBatch | None:
        """None if this environment does more than its batch does, so that each agent needs one."""
        kinds = type(self).__mro__
        ours = next(kind for kind in kinds if kind.__module__.startswith("envs.legged."))
        theirs = kinds[: kinds.index(ours)]
        changed = {name for kind in theirs for name in vars(kind) if _acts(ours, name)}
        changed |= {name for name in vars(self) if callable(getattr(ours, name, None))}
        if changed or self._drawing.is_open:
            return None
        batch = self._batch_class(self._definition, count)
        batch.levels[:], batch.stages = self.curriculum_level, self.batch.stages * count
        return batch

    def reset(  # type: ignore[override]
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        gymnasium.Env.reset(self, seed=seed)
        self._drawing.forget_ground()
        self._steer()
        return self._definition.by_key(self.batch.reset([0], [self.np_random])[0]), {}

    def step(  # type: ignore[override]
        self, action: np.ndarray
    ) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        action = np.asarray(action)
        if not self.batch.conditions:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        if action.shape != self.action_space.shape:
            raise ValueError(f"The action has shape {action.shape}, not {self.action_space.shape}.")
        if math.isnan(action.sum()):
            raise ValueError(f"The action holds NaN: {action.tolist()}.")
        self._steer()
        step = self.batch.step(action[None])
        observation = self._definition.by_key(step.observ[0])
        return observation, float(step.reward[0]), bool(step.terminated[0]), False, step.info(0)

    def step_motors(
        self, targets: ArrayLike, stiffness: ArrayLike, damping: ArrayLike
    ) -> dict[str, Any]:
        """A step under another controller, whose gains stay until a reset. Returns the metrics."""
        self._steer()
        return self.batch.drive(targets, stiffness, damping).info(0)

    def readings(self) -> dict[str, Any]:
        """This period's inputs for an exported controller, but for its `mode` and `command`."""
        given = self.batch.given
        return {
            each.name: given[each.name][0] if each.name in given else np.full(each.size, math.nan)
            for each in self._definition.inputs
            if each.name not in ("mode", "command")
        }

    def situation(self) -> tuple[State, Surface]:
        """The robot's present state and the episode's ground."""
        return self.batch.state[0], self.batch.terrain.surfaces[0]

    def push(self, along_x: float, along_y: float) -> None:
        """Adds to the trunk's velocity, in m/s along the world's axes."""
        self.batch.physics.push(0, along_x, along_y)

    @property
    def heading(self) -> float:
        """The angle from the world's x axis to the robot's, in radians."""
        return float(self.batch.state.heading[0])

    @property
    def curriculum_level(self) -> int:
        return int(self.batch.levels[0])

    @curriculum_level.setter
    def curriculum_level(self, level: int) -> None:
        self.batch.levels[0] = level

    def set_progress(self, progress: float) -> None:
        """Below 1, the terrain is at `curriculum_level`. Otherwise it has its full size."""
        self.batch.set_progress([0], progress)

    def mirror_observation(self, observation: Mapping[str, np.ndarray]) -> Observation:
        return self._definition.mirror_observation(observation)

    def mirror_action(self, action: np.ndarray) -> np.ndarray:
        return self._definition.mirror_action(action)

    def to_keep(self, env_args: Mapping[str, Any]) -> Kept:
        """The files and the `env_args` with which a run can always make this same task."""
        values, files = stored.kept(self.arguments, self.controller)
        values["reward_weights"] = self._definition.reward.weights | values["reward_weights"]
        # A subclass may supply arguments, or change those that it is given. It will do so again.
        found = {name: value for name, value in values.items() if name not in self._passed}
        found |= {
            name: values[name] for name in env_args if env_args[name] is None and name in values
        }
        replaced = env_args.keys() & {"urdf", "controller", "reward_weights", "extra_joints"}
        return Kept({**env_args, **found, **{name: values[name] for name in replaced}}, files)

    @property
    def departures_from_run(self) -> list[str]:
        return stored.departures(self.arguments, self._definition.parts_anew)

    def camera_target(self) -> Sequence[float]:
        state, surface = self.situation()
        x, y, z = state.position.tolist()
        # On level ground, the picture does not bob with the trunk.
        ground = z - self.body.height if surface.level else 0.0
        return x, y, ground + 0.7 * self._chest_height

    def render(self) -> Any:
        if self.render_mode:
            self._drawing.world(self.batch.physics, *self._scene()).ground.show()
        return super().render()

    def close(self) -> None:
        self._drawing.close()
        self.batch.close()

    def _steer(self) -> None:
        """Hands on to the batch what a driver asks for, if the task has a driver."""

    def _connect(self) -> None:
        if self.render_mode == "human":
            _ = self.client

    def _scene(self) -> tuple[State, Surface] | tuple[()]:
        return self.situation() if self.batch.conditions else ()

    def _suspend(self) -> Any:
        return self.batch.snapshot()

    def _resume(self, world: Any) -> None:
        self.batch.restore(world)


def _acts(ours: type, name: str) -> bool:
    """Whether a subclass changes its episodes by having an attribute of this name."""
    only_describes = name.startswith(("__", "mirror_")) or name.endswith("_arguments")
    return hasattr(ours, name) and not only_describes


class QuadrupedEnv(LeggedEnv):
    """docs/legged.md describes the arguments, which `minitaur-robot` works out from a URDF."""

    batch: Following
    _batch_class = Following
    steering: Command | None = None  # While it is set, it takes the place of `commands`.
    styling: GaitCommand | None = None  # While it is set, it takes the place of `styles`.

    @takes(QuadrupedArguments)
    def __init__(self, arguments: QuadrupedArguments) -> None:
        super().__init__(arguments)

    def batched(self, count: int) -> LeggedBatch | None:
        is_steered = self.steering or self.styling or self.arguments.commands == "keyboard"
        return None if is_steered else super().batched(count)

    def command_and_motion(self) -> tuple[Command, Command]:
        """What is asked of the robot, and what it did over the last stride."""
        wanted, mean = self.batch.given["command"], self.batch.tracking.mean
        return tuple(wanted[0].tolist()), tuple(mean[0].tolist())

    def render(self) -> Any:
        if (frame := super().render()) is None:
            return None
        from envs.legged.tasks.overlay import with_command  # Workers do without Pillow.

        caption = ""
        if self.controller.styles:
            gait, *rest = (self.batch.given[name].item() for name in GaitCommand._fields)
            *_, frequency, height = self.controller.gait_parameters(GaitCommand(int(gait), *rest))
            name = self.arguments.gaits[int(gait)]
            caption = f"{name}, {frequency:.1f} Hz, {100 * height:+.0f} cm"
        largest = self.controller.max_command
        return with_command(frame, *self.command_and_motion(), largest, caption)

    def _steer(self) -> None:
        self.batch.steering, self.batch.styling = self.steering, self.styling
        if self.arguments.commands == "keyboard" and not self.steering:
            self.batch.steering = self._joystick.command()

    @functools.cached_property
    def _joystick(self) -> Any:
        # Not in the constructor, which playback first tries without a window.
        if self.render_mode != "human":
            raise EnvError("Commands from the keyboard need the window: use --gui --drive.")
        from envs.legged.tasks.joystick import Joystick  # Workers do without pygame.

        return Joystick(self.controller.max_command, self.client)


class GettingUpEnv(LeggedEnv):
    """docs/skills.md describes it."""

    _batch_class = GettingUp

    @takes(GettingUpArguments)
    def __init__(self, arguments: GettingUpArguments) -> None:
        super().__init__(arguments)
