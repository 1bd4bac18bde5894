"""Legged robots whose controllers the tests export."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pybullet_data
import pytest

import configs
import envs
from agents.export.numpy_controller import NumpyController
from agents.runs.opening import open_run, pretrained_folder
from benchmarks.deployed import CompiledController
from envs.legged.controller.gaits import GAITS, Gait
from envs.legged.controller.modes import Mode, Status
from envs.legged.fitting import rehearsal
from envs.legged.fitting.fit import fit
from envs.spaces import Spaces
from tests.agents.export.runtimes import STRICT_C, export
from tests.envs.legged.generated import biped
from tests.envs.legged.stated import A1, FAULTS, HEXAPOD, SIX, SKILLS
from tests.playback_helpers import random_run

TESTS = Path(__file__).parents[2]
FORMATS = ["c", "onnx", "json"]
LEVEL = (0, 0, -1)
ODD_NAMES = {"FL_upper_joint": '*/ "a" ??/ %s {0} θ\\', "FR_upper_joint": "#error /* 速度"}
ODD_NAMES["FL_hip_joint"] = HELD = "held */ still"
RISING_PERIODS = 165
UNLIMITED = {"limit_targets": False, "action_scale": 30}
ALL_SKILLS = SKILLS["gaits"] | {"sees_ground": True, "quickening": 0.3}
ALL_SKILLS |= {"catch_rate": 0.35, "odometry": True, "start_seconds": 0.08}
ESTIMATING = {"frame_stack": 3, "estimate": ["velocity_x", "velocity_y", "velocity_z"]}


class OnnxController:
    def __init__(self, folder):
        onnx.checker.check_model(folder / "controller.onnx", full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(folder / "controller.onnx", options)
        stated = self._session.get_modelmeta().custom_metadata_map
        self.interface = {key: json.loads(text) for key, text in stated.items()}
        self.reset()

    def reset(self):
        inputs = self._session.get_inputs()
        kinds = {"tensor(float)": np.float32, "tensor(int32)": np.int32}
        self._zeros = {each.name: np.zeros((1, each.shape[1]), kinds[each.type]) for each in inputs}
        self._state = self._zeros["state"]

    def step(self, mode, **inputs):
        given = {
            name: np.array(each, self._zeros[name].dtype, ndmin=2)
            for name, each in (inputs | {"mode": mode, "state": self._state}).items()
        }
        *outputs, status, self._state = self._session.run(None, self._zeros | given)
        return *(each[0] for each in outputs), status.item()

    @property
    def velocity(self):
        return self._state[0, :3]


def untrained(folder, env_args, **settings):
    settings = {"env": "QuadrupedEnv-v0", "policy_inputs": ["sensors"], **settings}
    env_args = {"hold_heading": False, **env_args}  # So that the export is just as the task is.
    with envs.make(settings["env"], **env_args) as env:
        spaces = Spaces.of_env(env)
    return random_run(folder / "run", spaces, env_args=env_args, **settings)


def servo_dog(folder):
    """The A1 with two servos to a leg, and with names that could break out of C's strings."""
    source = Path(pybullet_data.getDataPath(), "a1/a1.urdf").read_text("utf-8")
    source = re.sub(r"(?s)<visual>.*?</visual>", "", source)
    for name, odd in ODD_NAMES.items():
        source = source.replace(f'"{name}"', f"'{odd}'")
    (folder / "dog.urdf").write_text(source, "utf-8")
    two = {key: A1[key] for key in ("forward", "up", "leg_length", "step_height", "push_speed")}
    two |= {
        "urdf": str(folder / "dog.urdf"),
        "joints": {
            leg: [ODD_NAMES.get(j, j) for j in row[1:]] for leg, row in A1["joints"].items()
        },
        "held": {HELD: 0.01},
        "pose": {leg: row[1:] for leg, row in A1["pose"].items()},
        **{"stiffness": 60, "damping": 1.5, "torque_limit": 20, "speed_limit": 10, "servos": True},
        **{"step_frequency": 2, "load_shift": 1, "max_command": [0.6, 0, 1], "action_scale": 0.7},
        "catch_rate": 0.35,
    }
    return untrained(folder, two, frame_stack=3, activation="tanh")


def hexapod(folder):
    arguments = HEXAPOD | {"push_speed": 0, "control_period": 0.025, "substeps": 10}
    arguments["pose"] = {leg: [0, 0, 0] for leg in SIX}
    return untrained(folder, arguments, network="recurrent", frame_stack=2, scale_observ="box")


def humanoid(folder):
    (folder / "biped.urdf").write_text(biped(0).text, "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rehearsal, "STEPPING_SECONDS", 1)
        return untrained(folder, fit(str(folder / "biped.urdf")).env_args)


RUNS = {
    "shipped": lambda _: pretrained_folder("a1_walk"),
    "exact": lambda _: pretrained_folder("a1_walk"),
    "with_getup": lambda _: pretrained_folder("a1_walk"),
    "biped": humanoid,
    "format_1": lambda _: TESTS / "data/format_1/quadruped",
    "servos": servo_dog,
    "hexapod": hexapod,
    "all_skills": lambda folder: untrained(folder, ALL_SKILLS),
    # Rounding grows too fast in a robot that a random policy throws about.
    "gentle": lambda folder: untrained(folder, ALL_SKILLS | {"action_scale": 0.1}),
    "run": lambda folder: untrained(folder, SKILLS["run"] | FAULTS, **ESTIMATING),
    "gaits": lambda folder: untrained(folder, SKILLS["gaits"]),
    "stairs": lambda folder: untrained(folder, SKILLS["stairs"]),
    "getup": lambda folder: untrained(folder, SKILLS["getup"], env="GettingUpEnv-v0"),
    "unlimited": lambda folder: untrained(folder, A1 | UNLIMITED),
    "loops": lambda folder: untrained(folder, configs.load("minitaur_walk").env_args),
}

FLAGS = {"with_getup": ["--getup=a1_getup"]}
FLAGS |= {name: ["--set=env_args.hold_heading=false"] for name in ("exact", "format_1")}


def made(name, folder):
    """A run with its task, and its controller in each format."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(GAITS, "tripod", Gait({leg: i / 6 for i, leg in enumerate(SIX)}, 0.8, 2))
        run, flags = RUNS[name](folder), FLAGS.get(name, [])
        for format in FORMATS:
            assert export(run, format, folder, *flags) == 0
        config = open_run(run).config
        with envs.make(config.env, **(arguments := config.env_args)) as env:
            task = {"body": env.unwrapped.body, "controller": env.unwrapped.controller}
    formats = {
        "c": CompiledController(folder, STRICT_C),
        "onnx": OnnxController(folder),
        "json": NumpyController.load(folder / "controller.json"),
    }
    return SimpleNamespace(run=run, folder=folder, arguments=arguments, formats=formats, **task)


class Bench:
    """A robot without physics. Its joints go halfway to their targets, and it has noise."""

    def __init__(self, robot, format="c"):
        self.robot, self.theirs = robot, robot.formats[format]
        self.theirs.reset()
        self.angles, self.down, self.stuck = np.array(robot.controller.pose), LEVEL, {}
        self._random = np.random.default_rng(0)

    def run(self, periods, **changes):
        """Returns the statuses. `changes` take the place of the sound inputs."""
        normal, statuses = self._random.normal, []
        for _ in range(periods):
            self.angles[list(self.stuck)] = list(self.stuck.values())
            self.given = {
                "mode": Mode.WALK,
                "gyro": normal(0, 0.01, 3),
                "gravity": normal(self.down, 0.001),
                "angles": normal(self.angles, 0.001),
                "speeds": normal(0, 0.01, len(self.angles)),
                "command": (0.5 * self.robot.controller.max_command[0], 0, 0),
            } | changes
            self.targets, self.stiffness, self.damping, status = self.theirs.step(**self.given)
            self.angles = self.angles + (self.stiffness > 0) * (self.targets - self.angles) / 2
            statuses.append(status)
        return statuses

    def assert_damps_until_passive(self, status):
        for mode in (Mode.WALK, 7, Mode.STAND, Mode.PASSIVE):
            assert self.run(1, mode=mode) == [status if mode else Status.PASSIVE]
            assert np.isfinite(self.targets).all() and not self.stiffness.any()
            assert (self.damping > 0).all()
        assert self.run(1)[0] > 0
