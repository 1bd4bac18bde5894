"""Runs the exported program, as its owner would, against a mock of Unitree's SDK."""

import ast
import functools
import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import configs
import envs
from agents.export.numpy_controller import NumpyController
from envs.legged.controller.modes import Mode, Status
from envs.spaces import Spaces
from tests.agents.export.robots import untrained
from tests.playback_helpers import random_run, run_command

pytestmark = pytest.mark.slow
INTERFACE = socket.if_nameindex()[0][1]  # The mock opens none.
SIDES = {"left": 1, "right": -1}
# For each joint from the hip down: its axis, the length of its link, and its standing angle.
DOG_LEG = {"hip": ("1 0 0", 0, 0), "thigh": ("0 1 0", 0.21, 0.8), "calf": ("0 1 0", 0.21, -1.5)}
BIPED_LEG = {
    "hip_pitch": ("0 1 0", 0, -0.3),
    "hip_roll": ("1 0 0", 0, 0),
    "hip_yaw": ("0 0 1", 0.3, 0),
    "knee": ("0 1 0", 0.3, 0.6),
    "ankle_pitch": ("0 1 0", 0, -0.3),
    "ankle_roll": ("1 0 0", 0, 0),
}
DOG_HIPS = {
    f"{end}_{side}": (f"{letter}{side[0].upper()}", f"{x} {0.14 * y} 0")
    for end, letter, x in (("front", "F", 0.2), ("hind", "R", -0.2))
    for side, y in SIDES.items()
}
BIPED_HIPS = {side: (side, f"0 {0.12 * y} 0") for side, y in SIDES.items()}
HELD = {"waist_yaw_joint": 0.1, "right_elbow_joint": 0.8, "left_hand_thumb_0_joint": 0.2}
GO2_MOTORS = [3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8]  # Those of the legs FL, FR, RL and RR.
MODELS = {
    "Go2": SimpleNamespace(leg=DOG_LEG, hips=DOG_HIPS, held={}, mass=16, messages="unitree_go"),
    "G1": SimpleNamespace(
        leg=BIPED_LEG, hips=BIPED_HIPS, held=HELD, mass=34, messages="unitree_hg"
    ),
}
START = {
    "Go2": [0.01 * i + [0, 1.2, -2.4][i % 3] for i in range(20)],
    "G1": [angle for *_, angle in BIPED_LEG.values()] * 2 + [-0.5] * 23,
}
STAND_UP = [[0.1, {"keys": "A"}], [0.2, {"keys": ""}]]


def limb(name, parent, place="0 0 0", axis="0 0 1", length=0):
    origin = f'<origin xyz="0 0 {-length / 2}"/>'
    shape = f'<geometry><box size="0.12 0.06 {length or 0.03}"/></geometry>'
    return (
        f'<link name="{name}_link"><inertial>{origin}<mass value="1"/><inertia ixx="0.02" '
        f'iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial><collision>{origin}{shape}'
        "</collision></link>"
    ) + bool(parent) * (
        f'<joint name="{name}" type="revolute"><parent link="{parent}_link"/>'
        f'<child link="{name}_link"/><origin xyz="{place}"/><axis xyz="{axis}"/>'
        '<limit lower="-2.7" upper="2.7" effort="40" velocity="20"/></joint>'
    )


def made(model, folder):
    """An untrained run of a robot of boxes, with the names and the mass of Unitree's."""
    parts, joints = [limb("trunk", None), *(limb(name, "trunk") for name in model.held)], {}
    for leg, (prefix, place) in model.hips.items():
        parent, joints[leg] = "trunk", [f"{prefix}_{part}_joint" for part in model.leg]
        for name, (axis, length, _) in zip(joints[leg], model.leg.values(), strict=True):
            parts.append(limb(name, parent, place, axis, length))
            parent, place = name, f"0 0 {-length}"
    (folder / "robot.urdf").write_text(f'<robot name="boxes">{"".join(parts)}</robot>')
    kept = (
        "leg_length",
        "step_height",
        "step_frequency",
        "load_shift",
        "push_speed",
        "forward",
        "up",
    )
    arguments = {key: configs.load("a1_walk").env_args[key] for key in kept} | {
        "urdf": str(folder / "robot.urdf"),
        "joints": joints,
        "pose": {leg: [angle for *_, angle in model.leg.values()] for leg in joints},
        **{"held": model.held, "mass": model.mass, "max_command": [1, 0.4, 0.8]},
        **{"stiffness": 60, "damping": 1, "torque_limit": 40, "speed_limit": 20, "substeps": 8},
    }
    with envs.make("QuadrupedEnv-v0", **arguments) as env:
        settings = {"env": "QuadrupedEnv-v0", "env_args": arguments, "policy_inputs": ["sensors"]}
        run = random_run(folder / "run", Spaces.of_env(env), **settings)
    assert export(run, folder / "program") == 0
    return SimpleNamespace(run=run, program=folder / "program", arguments=arguments)


def export(run, outdir, *flags):
    return run_command(
        "export", f"--logdir={run}", "--program=unitree", f"--outdir={outdir}", *flags
    )


@pytest.fixture(scope="module")
def robots(tmp_path_factory):
    return functools.cache(lambda name: made(MODELS[name], tmp_path_factory.mktemp(name)))


def messages(path):
    lines = list(map(json.loads, path.read_text().splitlines() if path.exists() else []))
    motors = np.array([line["motor_cmd"] for line in lines]).T if lines else [None] * 4
    modes, targets, stiffness, damping = (each.T if lines else None for each in motors)
    times = np.array([line["time"] for line in lines])
    return SimpleNamespace(
        lines=lines, times=times, modes=modes, targets=targets, stiffness=stiffness, damping=damping
    )


@pytest.fixture
def drive(robots, tmp_path):
    def run(name, events, *flags, program=None, **scene):
        model, program = MODELS[name], program or robots(name).program
        scene = {"messages": model.messages, "angles": START[name], "events": events} | scene
        sdk = Path(__file__).with_name("unitree_sdk")
        done = subprocess.run(  # It also waits for the guard, which holds the same pipe.
            [sys.executable, program / "drive.py", INTERFACE, "--log=log.csv", *flags],
            env=os.environ | {"SCENE": json.dumps(scene), "PYTHONPATH": str(sdk)},
            **{"cwd": tmp_path, "capture_output": True, "text": True, "timeout": 60},
        )
        log = tmp_path / "log.csv"
        return SimpleNamespace(
            code=done.returncode,
            said=done.stdout + done.stderr,
            sent=messages(tmp_path / "drive.jsonl"),
            guard=messages(tmp_path / "guard.jsonl"),
            log=log.exists() and np.genfromtxt(log, delimiter=",", names=True),
            controller=NumpyController.load(program / "controller.json"),
        )

    return run


def columns(log, prefix, names):
    return np.transpose([log[f"{prefix}_{name}"] for name in names])


def assert_damps_for_a_second(sent, start, count=12):
    late = sent.times >= start
    assert not sent.stiffness[late].any() and (sent.damping[late, :count] >= 1).all()
    assert 0.95 < sent.times[-1] - start < 1.05


def test_a_go2_gets_the_controllers_orders_for_its_own_readings(drive):
    turn = Rotation.from_euler("xyz", [0.2, -0.3, 2])
    events = [
        [0.1, {"keys": "A"}],
        [3.6, {"keys": "X", "lx": 0.5}],
        [3.7, {"keys": "", "lx": 0}],
        [3.8, {"keys": "X"}],
        [3.9, {"keys": "", "ly": 1, "lx": 0.5, "rx": -0.25}],
        [4.3, {"keys": "AB"}],
        [4.4, {"signal": "SIGINT"}],
    ]
    speeds = 0.1 * np.arange(20)
    scene = {"quaternion": [*turn.as_quat(scalar_first=True)], "gyro": [0.1, 0.2, 0.3]}
    seen = drive("Go2", events, "--domain=7", speeds=[*speeds], zeros_until=2, **scene)
    log, sent, joints = seen.log, seen.sent, seen.controller.interface["joint_names"]
    assert seen.code == 0 and "Centre the sticks" in seen.said
    assert {
        (*m["network"], *m["head"], m["level_flag"]) for m in sent.lines + seen.guard.lines
    } == {(7, INTERFACE, 0xFE, 0xEF, 0xFF)}
    assert (sent.modes == [1] * 12 + [0] * 8).all()
    np.testing.assert_allclose(np.diff(log["time"]), 0.02, atol=0.0051)
    status = dict(zip(log["time"].round(1), log["status"], strict=True))
    assert [status[each] for each in (0, 1, 3.7, 4, 4.4)] == [0, 3, 1, 2, 0]
    gyro, gravity = (columns(log, name, "xyz") for name in ("gyro", "gravity"))
    angles, commands = (
        columns(log, "angle", joints),
        columns(log, "command", ["forward", "left", "turn"]),
    )
    np.testing.assert_allclose(gravity[0], turn.inv().apply([0, 0, -1]), atol=2e-3)
    np.testing.assert_allclose(gyro[0], scene["gyro"], atol=1e-3)
    np.testing.assert_allclose(angles[0], np.take(START["Go2"], GO2_MOTORS), atol=1e-3)
    np.testing.assert_allclose(commands[205], [1, -0.2, 0.2])
    assert not commands[log["status"] != Status.WALK].any()

    for row, place in enumerate(np.searchsorted(sent.times, log["time"] - 1e-3)):
        mode = Mode.STAND if log["status"][row] == Status.RISING else int(log["status"][row])
        given = {"gyro": gyro, "gravity": gravity, "angles": angles, "command": commands}
        inputs = {name: values[row] for name, values in given.items()}
        output = seen.controller.step(mode, speeds=speeds[GO2_MOTORS], **inputs)
        for name, column in {
            "targets": "target",
            "stiffness": "stiffness",
            "damping": "damping",
        }.items():
            orders = getattr(sent, name)[place, GO2_MOTORS]
            np.testing.assert_allclose(orders, columns(log[row], column, joints), atol=1e-5)
            if mode:
                np.testing.assert_allclose(orders, getattr(output, name), atol=2e-3)


def test_the_cross_makes_a_g1_perform_a_trick_with_an_arm(drive, robots, tmp_path):
    g1, elbow = robots("G1"), 25
    clip = [{"time": 0.2, "right_elbow_joint": 1.3}, {"time": 0.6}]
    trick = untrained(
        tmp_path, g1.arguments | {"clip": clip, "action_scale": 0.01}, env="MimicEnv-v0"
    )
    assert export(g1.run, tmp_path / "program", f"--trick={trick}") == 0
    events = [*STAND_UP, [1.5, {"keys": "^"}], [1.6, {"keys": ""}], [5, {"signal": "SIGINT"}]]
    seen = drive("G1", events, program=tmp_path / "program")
    assert "Up performs 'run'" in seen.said and "\nstand\nperforming\nstand\n" in seen.said
    targets = seen.sent.targets[seen.sent.stiffness[:, elbow] > 0, elbow]
    assert np.abs(np.diff(targets)).max() < 0.1  # It starts far from its pose.
    assert (targets.max(), targets[-1]) == pytest.approx((1.3, 0.8), abs=0.05)
    for each in ("log.csv", "drive.jsonl"):
        (tmp_path / each).unlink()
    events = [*STAND_UP, [4, {"signal": "SIGINT"}]]
    sent = drive("G1", events, "--measure", program=tmp_path / "program").sent
    swings = np.ptp(sent.targets[(sent.times > 2.5) & (sent.times < 3.9)], axis=0)
    assert swings[:12].min() > 0.01 and not swings[12:].any()


def test_a_g1_eases_its_waist_and_arms_into_place_and_damps_them_too(drive):
    seen = drive("G1", [*STAND_UP, [2.3, {"signal": "SIGTERM"}]])
    sent, up = seen.sent, np.searchsorted(seen.sent.times, 2.2)
    assert {(m["mode_machine"], m["mode_pr"]) for m in sent.lines + seen.guard.lines} == {(5, 0)}
    expected = np.zeros(17)
    expected[[12 - 12, 25 - 12]] = HELD["waist_yaw_joint"], HELD["right_elbow_joint"]
    np.testing.assert_allclose(sent.targets[up, 12:29], expected, atol=1e-6)
    assert np.abs(np.diff(sent.targets[:up, 12:29], axis=0)).max() < 0.025
    assert sent.stiffness[up, :29].all() and not sent.stiffness[0].any()
    assert seen.log["target_right_elbow_joint"][110] == 0.8
    assert_damps_for_a_second(sent, 2.33, count=29)


@pytest.mark.parametrize(
    ("event", "seconds", "cause"),
    [
        ({"signal": "SIGINT"}, 0, "It got SIGINT"),
        ({"signal": "SIGTSTP"}, 0, "It got SIGTSTP"),
        ({"signal": "SIGHUP"}, 0, ""),
        ({"broken": True}, 0, "Traceback"),
        ({"silent": True}, 0.2, "gone silent"),
    ],
)
def test_it_damps_for_a_second_as_it_ends(drive, event, seconds, cause):
    seen = drive("Go2", [*STAND_UP, [0.5, event]])
    assert seen.sent.stiffness[np.searchsorted(seen.sent.times, 0.45), :12].all()
    assert_damps_for_a_second(seen.sent, 0.53 + seconds)
    assert cause in seen.said and seen.log["time"][-1] > 0.47
    assert "signal" in event or seen.code == 1


def test_the_guard_damps_if_the_program_is_killed(drive):
    seen = drive("Go2", [*STAND_UP, [0.5, {"signal": "SIGKILL"}]])
    assert seen.code == -9 and seen.sent.stiffness[-1].any()
    assert_damps_for_a_second(seen.guard, 0)


def test_the_guard_damps_if_the_program_hangs_and_that_does_not_go_on(drive):
    seen = drive("Go2", [*STAND_UP, [0.5, {"pause": 5}]], patience=3)
    assert seen.code == 1 and "stood still for 5" in seen.said
    assert_damps_for_a_second(seen.guard, 0)
    assert_damps_for_a_second(seen.sent, 5.5)


def test_a_fault_damps_until_b_and_a_button_that_was_down_does_nothing(drive):
    events = [[0.1, {"keys": ""}], [0.2, {"keys": "A"}], [0.3, {"quaternion": [0, 0, 0, 0]}]]
    events += [
        [0.5, {"quaternion": [1, 0, 0, 0]}],
        [0.6, {"keys": "B"}],
        [0.7, {"signal": "SIGINT"}],
    ]
    seen = drive("Go2", events, keys="A")
    assert seen.log["status"][[4, 13, 28, 33]].tolist() == [0, 3, Status.BAD_INPUT, 0]
    assert not seen.sent.stiffness[seen.sent.times > 0.42].any()


@pytest.mark.parametrize(
    ("flags", "scene"),
    [([], {"releases_needed": 3, "keys": "B"}), (["--simulator"], {"code": 3102})],
)
def test_it_takes_the_motors_once_they_are_free(drive, flags, scene):
    seen = drive("Go2", [[0.1, {"signal": "SIGINT"}]], *flags, **scene)
    assert seen.code == 0 and seen.sent.lines


@pytest.mark.parametrize(
    ("flags", "scene", "cause"),
    [
        ([], {"messages": "unitree_hg"}, "No Go2 is heard"),
        ([], {"zeros_until": 99}, "only zeros"),
        ([], {"code": 3104}, "error 3104"),
        ([], {"releases_needed": 99, "keys": "B"}, "does not let go"),
        ([], {"rival": True}, "Another program"),
        (["--log=."], {}, "needs a new file"),
        (["--log=missing/log.csv"], {}, "needs a new file"),
    ],
)
def test_it_sends_nothing_to_a_robot_that_is_not_ready(drive, flags, scene, cause):
    seen = drive("Go2", [], *flags, **scene)
    assert seen.code != 0 and cause in seen.said and "Traceback" not in seen.said
    assert not seen.sent.lines and not seen.guard.lines


def test_the_routine_swings_every_joint_gently_and_in_its_own_way(drive):
    seen = drive("Go2", STAND_UP, "--measure")
    interface, log = seen.controller.interface, seen.log
    assert seen.code == 0 and "The routine is done" in seen.said
    swings = columns(log, "target", interface["joint_names"]) - interface["pose"]
    assert np.abs(np.diff(swings, axis=0)).max() < 2.5 * 0.02
    for start in (2.2, 14.2):
        half = swings[(log["time"] > start) & (log["time"] < start + 12)]
        np.testing.assert_allclose(np.abs(half).max(axis=0), 8 / 60, rtol=0.01)
        assert (np.corrcoef(half.T)[np.triu_indices(12, 1)] < 0.99).all()
    assert_damps_for_a_second(seen.sent, 26.12)


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"keys": "B"}, "B was pressed"),
        ({"stuck": 2}, "FR_calf_joint does not follow"),
        ({"quaternion": [0.99, 0.14, 0, 0]}, "The trunk moves"),
    ],
)
def test_the_routine_ends_at_trouble(drive, event, cause):
    seen = drive("Go2", [*STAND_UP, [0.3, event]], "--measure")
    assert seen.code == 1 and cause in seen.said
    assert seen.sent.times[-1] < 3 and not seen.sent.stiffness[-150:].any()


def test_the_program_suits_the_python_on_unitrees_computers(robots):
    for path in robots("Go2").program.glob("*.py"):
        ast.parse(path.read_text(), feature_version=(3, 8))
        assert "strict=" not in path.read_text()


@pytest.mark.parametrize(
    ("change", "cause"), [("mass=60", "weighs 60 kg"), ("forward=[-1,0,0]", "has x forward")]
)
def test_another_robot_with_the_same_names_is_refused(robots, tmp_path, capsys, change, cause):
    assert export(robots("Go2").run, tmp_path / "out", "--set", f"env_args.{change}") != 0
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_other_joints_are_named(robots, tmp_path, capsys, caplog):
    assert run_command(
        "export", "--pretrained=a1_walk", "--program=unitree", f"--outdir={tmp_path}"
    )
    assert "This one drives FL_hip_joint, FL_upper_joint" in capsys.readouterr().err
    assert export(robots("G1").run, tmp_path) == 0
    assert "no motor for left_hand_thumb_0_joint" in caplog.text
