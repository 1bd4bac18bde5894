"""Drives a legged run's robot from its compiled C export alone, and prints a row of a table.

Usage: python -m benchmarks.deployed [--physics=mujoco | --mjcf=FILE] RUN_OR_PRETRAINED ...

In each episode the robot sinks down, stands up, and then gets the task's commands, noise and
pushes. Episode N has the seed `--seed` + N. A robot that does not stand up counts as fallen.
With --trick it walks at half speed, is asked for that trick, and has to walk on after it.
"""

import copy
import ctypes
import itertools
import math
import re
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from absl import app, flags
from numpy.typing import ArrayLike

from agents.export.additions import Additions
from agents.export.writing import export
from agents.runs.opening import open_policy
from envs.legged import QuadrupedEnv
from envs.legged.clip.motion import Motion
from envs.legged.controller.data import STAND
from envs.legged.controller.modes import Mode, Status
from envs.legged.controller.tricks import PATIENCE_SECONDS
from envs.legged.physics import Placement, State
from envs.legged.tasks.following import Following
from envs.vector.batch_task import BatchStep

SINKING_SECONDS, RISING_SECONDS, WALKING_SECONDS = 1.0, 4.0, 3.0
MOST_ROBOTS = 50  # At once, since each takes memory.
NOMINAL = {
    "trunk_mass": 1,
    "motor_strength": 1,
    "motor_variation": 1,
    "centre_shift": 0,
    "zero_error": 0,
    "latency": 0,
    "payload": 0,
    "gyro_bias": 0,
    "imu_tilt": 0,
    "backlash": 0,
    "extra_friction": 0,
}
HEADER = (
    "| Run | Steps | Error, m/s | Error, rad/s | Falls | Past a speed limit |\n"
    + "| --- " * 6
    + "|"
)


class CompiledController:
    """The controller.c in a folder, with the methods of `NumpyController`."""

    def __init__(self, folder: Path, compiler: Sequence[str] = ("cc", "-std=c99", "-O2")) -> None:
        (folder / "sizes.c").write_text(
            '#include "controller.h"\n'
            "const int sizes[] = {CONTROLLER_JOINTS, (int)sizeof(controller_state)};\n"
        )
        files = ["controller.c", "sizes.c", "-lm", "-o", "controller.so"]
        subprocess.run([*compiler, "-shared", "-fPIC", *files], cwd=folder, check=True)
        self._library = library = ctypes.CDLL(str(folder / "controller.so"))
        joints, self._state_bytes = (ctypes.c_int * 2).in_dll(library, "sizes")
        names = (ctypes.c_char_p * joints).in_dll(library, "controller_joint_names")
        self.joint_names = [name.decode() for name in names]
        header = (folder / "controller.h").read_text("utf-8").partition("} controller_input;")[0]
        fields = re.findall(r"(?m)^    (float|int) (\w+)(?:\[(\w+)\])?;$", header)
        sizes = {"CONTROLLER_JOINTS": joints, "": 1}
        self._input_type = np.dtype(
            [(name, f"{kind[0]}4", (int(sizes.get(n, n)),)) for kind, name, n in fields]
        )
        self.reset()

    def reset(self) -> None:
        self.state = ctypes.create_string_buffer(b"\xff" * self._state_bytes, self._state_bytes)
        self._library.controller_reset(self.state)

    def step(self, mode: int, **inputs: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        given, output = np.zeros(1, self._input_type), np.empty((3, len(self.joint_names)), "f4")
        for name, value in (inputs | {"mode": mode}).items():
            given[name] = value
        status = self._library.controller_step(self.state, given.ctypes, output.ctypes)
        return *output, status


class Rig:
    """Some of the task's robots, each under an exported controller in place of the task's own."""

    def __init__(self, count: int = 1, **arguments: Any) -> None:
        with QuadrupedEnv(**arguments) as env:
            self.body, self.batch = env.body, Following(env.batch.definition, count)
        self._rows = list(range(count))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.batch.close()

    def connect(self, exported: CompiledController, seed: int) -> None:
        """Begins episodes without pushes. Robot N has the seed `seed` + N."""
        self._seed = seed
        self._begin_episodes()
        self.batch.next_push[:] = math.inf
        self._controllers = [exported, *(copy.copy(exported) for _ in self._rows[1:])]
        for each in self._controllers:
            each.reset()

    @property
    def state(self) -> State:
        """The first robot's."""
        return self.batch.state[0]

    def readings(self, row: int = 0) -> dict[str, Any]:
        return {name: each[row] for name, each in self.batch.given.items() if name != "command"}

    def lay(self, height: float, angles: Sequence[float], roll: float = 0.0) -> None:
        for row in self._rows:
            self.batch.place(row, Placement((0, 0, height), (roll, 0, 0), angles))

    def drive(
        self,
        mode: int,
        command: ArrayLike = STAND,
        seconds: float = 0.0,
        sensor: Callable[[dict[str, Any]], dict[str, Any]] = dict,
        **inputs: int,
    ) -> np.ndarray:
        """Runs for one control period, or for so many seconds. Returns each robot's last status.

        `sensor` may change the readings on their way to the controller.
        """
        commands = np.broadcast_to(command, (len(self._rows), 3))
        for _ in range(self._periods(seconds)):
            outputs = [
                each.step(mode, command=commands[row], **sensor(self.readings(row)), **inputs)
                for row, each in enumerate(self._controllers)
            ]
            *orders, statuses = map(np.array, zip(*outputs, strict=True))
            self._step: BatchStep = self.batch.drive(*orders)
        return statuses

    def follow(self, seconds: float) -> list[list[dict[str, Any]]]:
        """Begins the task's commands and pushes. Returns each robot's metrics, up to its fall."""
        state = self.batch.state
        self._begin_episodes()
        for row in self._rows:
            was = state[row]
            moving = was.rotation @ was.velocity, was.rotation @ was.angular_velocity
            lying = was.position, was.roll_pitch_yaw, was.angles
            self.batch.place(row, Placement(*lying, *moving, was.joint_velocities))
        infos: list[list[dict[str, Any]]] = [[] for _ in self._rows]
        is_up = np.ones(len(self._rows), bool)
        for _ in range(self._periods(seconds)):
            statuses = self.drive(Mode.WALK, self.batch.given["command"])
            fell = (statuses != Status.WALK) | self._step.terminated
            for row in np.flatnonzero(is_up).tolist():
                infos[row].append(self._step.info(row) | {"fell": bool(fell[row])})
            if not (is_up := is_up & ~fell).any():
                break
        return infos

    def perform(self, motion: Motion, trick: int = 1) -> np.ndarray:
        """Whether each robot performs the whole trick, and then walks half as far as before it."""
        command = np.multiply((0.5, 0, 0), self.batch.controller.max_command)

        def walk() -> np.ndarray:
            start = self.batch.state.position
            is_walking = self.drive(Mode.WALK, command, WALKING_SECONDS) == Status.WALK
            return is_walking * np.linalg.norm((self.batch.state.position - start)[:, :2], axis=1)

        before, periods = walk(), np.zeros(len(self._rows), int)
        for _ in range(motion.last + self._periods(PATIENCE_SECONDS + 1)):
            is_performing = self.drive(Mode.WALK, command, trick=trick) == Status.PERFORMING
            periods += is_performing
            if periods.any() and not is_performing.any():
                break
        gave_up = abs(periods - self._periods(PATIENCE_SECONDS)) < 4
        return (walk() > before / 2) & (periods > motion.last) & ~gave_up

    def _begin_episodes(self) -> None:
        randoms = [np.random.default_rng(self._seed + row) for row in self._rows]
        self.batch.reset(self._rows, randoms)

    def _periods(self, seconds: float) -> int:
        return max(round(seconds / self.batch.controller.period), 1)


def stand_up(rig: Rig, exported: CompiledController, seed: int) -> None:
    rig.connect(exported, seed)
    if not rig.body.has_soles:  # A biped starts from standing.
        rig.drive(Mode.PASSIVE, seconds=SINKING_SECONDS)
        rig.drive(Mode.STAND, seconds=RISING_SECONDS)


def episodes(rig: Rig, exported: CompiledController, seed: int, seconds: float) -> list[Any]:
    stand_up(rig, exported, seed)
    return rig.follow(seconds)


def trick_row(source: str, trick: str, changes: dict[str, Any], count: int, seed: int) -> str:
    run, checkpoint = open_policy(source)
    added = Additions.of(None, [trick], False)
    (performer,) = (pilot.deployment for pilot in added.tricks.values())
    motors = performer.arguments.model_dump(include={"extra_joints", "substeps"})
    arguments = run.config.env_args | motors
    with tempfile.TemporaryDirectory() as folder, Rig(count, **arguments | changes) as rig:
        export(run, run.config, checkpoint, "c", Path(folder), additions=added)
        stand_up(rig, CompiledController(Path(folder)), seed)
        assert performer.motion
        return f"{run.folder.name} with {trick}: {rig.perform(performer.motion).sum()} of {count}"


def columns(played: list[list[dict[str, Any]]]) -> list[str]:
    def mean(name: str) -> float:
        values = [info[name] for info in itertools.chain(*played) if name in info]
        return float(np.mean(values)) if values else math.nan

    return [
        f"{mean('tracking_error'):.3f}",
        f"{mean('yaw_error'):.3f}",
        f"{sum(infos[-1]['fell'] for infos in played)} of {len(played)}",
        f"{mean('at_speed_limit'):.2%}",
    ]


def main(arguments: list[str]) -> None:
    given = flags.FLAGS
    chosen = {
        "physics": "mujoco" if given.mjcf else given.physics,
        "mjcf": given.mjcf,
        "latency": given.delay,
        "payload": given.payload,
    }
    changes = {} if given.varied else NOMINAL
    changes = changes | {name: value for name, value in chosen.items() if value is not None}
    if given.trick:
        for source in arguments[1:]:
            print(trick_row(source, given.trick, changes, given.num_episodes, given.seed))
        return
    print(HEADER)
    for source in arguments[1:]:
        run, checkpoint = open_policy(source)
        overrides = [f"env_args.{name}={value}" for name, value in changes.items()]
        config = run.adjusted([*overrides, *given["set"].value])
        with tempfile.TemporaryDirectory() as folder:
            export(run, run.config, checkpoint, "c", Path(folder))
            exported, played = CompiledController(Path(folder)), []
        for first in range(0, given.num_episodes, MOST_ROBOTS):
            with Rig(min(given.num_episodes - first, MOST_ROBOTS), **config.env_args) as rig:
                assert exported.joint_names == list(rig.body.joint_names)
                played += episodes(rig, exported, given.seed + first, given.seconds)
        row = [run.folder.name, f"{checkpoint.step:,}", *columns(played)]
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":  # The tests import this file, and need no flags.
    flags.DEFINE_enum("physics", None, ["pybullet", "mujoco"], "The simulator.")
    flags.DEFINE_string("mjcf", None, "A maker's own model, which is played in MuJoCo.")
    flags.DEFINE_string("trick", None, "A run whose clip each robot performs.")
    flags.DEFINE_float("delay", None, "Seconds before the targets reach the motors.")
    flags.DEFINE_float("payload", None, "Kilograms on the trunk.")
    flags.DEFINE_bool("varied", False, "Draws masses, motors, delays and payloads as in training.")
    flags.DEFINE_multi_string("set", [], "key=value: changes the simulation, but not the export.")
    flags.DEFINE_integer("num_episodes", 50, "How many to play.", lower_bound=1)
    flags.DEFINE_float("seconds", 20, "Of walking, in each episode.", lower_bound=0.1)
    flags.DEFINE_integer("seed", 0, "The first episode's.", lower_bound=0)
    app.run(main)
