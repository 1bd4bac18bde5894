"""A trick in an exported controller: when it begins and ends, and that it is the task's own."""

from types import SimpleNamespace

import numpy as np
import pytest

import agents
import envs
from agents.export.numpy_controller import NumpyController
from benchmarks.deployed import CompiledController, trick_row
from envs.legged.controller.modes import Mode, Status
from envs.legged.controller.tricks import PATIENCE_SECONDS
from tests.agents.export.robots import FORMATS, RISING_PERIODS, Bench, OnnxController, untrained
from tests.agents.export.runtimes import STRICT_C, export
from tests.envs.legged.clips import waving
from tests.envs.legged.probes import step_with_targets
from tests.playback_helpers import run_command

pytestmark = pytest.mark.slow
ODD_NAME = 'wave *"??'


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    """A dog whose first trick moves two joints of its arm, and whose second the second of those."""
    folder = tmp_path_factory.mktemp("tricks")
    arguments, keyframes, moved = waving(folder)
    arguments |= {"action_scale": 0.05, "catch_rate": 0.6}
    second = [{"time": 0.2, moved[1]: arguments["held"][moved[1]] - 0.3}]
    runs = [untrained(folder, arguments).rename(folder / "walk")]
    for name, clip in ((ODD_NAME, keyframes), ("second", second)):
        run = untrained(folder, arguments | {"clip": clip}, env="MimicEnv-v0")
        runs.append(run.rename(folder / f"20270101T000000-{name}"))
    for format in FORMATS:
        assert export(runs[0], format, folder, *(f"--trick={run}" for run in runs[1:])) == 0
    formats = {
        "c": CompiledController(folder, STRICT_C),
        "onnx": OnnxController(folder),
        "json": NumpyController.load(folder / "controller.json"),
    }
    with envs.make("MimicEnv-v0", **arguments, clip=keyframes, hold_heading=False) as env:
        task = env.unwrapped
        yield SimpleNamespace(
            runs=runs, formats=formats, task=task, controller=task.controller, moved=moved
        )


def walking(robot, format="c"):
    bench = Bench(robot, format)
    assert bench.run(RISING_PERIODS + 20)[-1] == Status.WALK
    return bench


def test_the_controller_has_the_tricks_joints_and_names(robot):
    interface = robot.formats["json"].interface
    assert interface["joint_names"][12:] == robot.moved == robot.formats["c"].joint_names[12:]
    assert len(interface["held"]) == 1
    assert interface["tricks"] == {ODD_NAME: 1, "second": 2}


@pytest.mark.parametrize("format", FORMATS)
def test_it_stops_performs_once_and_walks_on(robot, format):
    bench, pose = walking(robot, format), np.array(robot.controller.pose)
    statuses, arm, legs = [], [], []
    for _ in range(250):
        statuses += bench.run(1, trick=2)
        arm.append((bench.angles - pose)[12:])
        legs.append(bench.targets[:12])
    (performing,) = np.nonzero(np.equal(statuses, Status.PERFORMING))
    assert performing.tolist() == list(range(1, len(performing) + 1))
    assert set(statuses) == {Status.WALK, Status.PERFORMING} and statuses[-1] == Status.WALK
    moves = np.min(arm - arm[0], 0)
    assert moves[1] == pytest.approx(-0.3, abs=0.08) and abs(moves[0]) < 0.01
    lowest = np.argmin(arm, 0)[1]
    assert (
        np.ptp(legs[lowest - 15 : lowest], axis=0).max() < 0.11 < np.ptp(legs[-25:], axis=0).max()
    )
    assert bench.run(1, trick=0) + bench.run(2, trick=2) == [*[Status.WALK] * 2, Status.PERFORMING]


def test_passive_ends_a_trick_and_an_unknown_one_is_a_bad_input(robot):
    bench = walking(robot)
    assert bench.run(90, trick=1)[-1] == Status.PERFORMING
    bench.run(1, mode=Mode.PASSIVE, trick=1)
    assert not bench.stiffness.any()
    assert Status.PERFORMING not in bench.run(RISING_PERIODS + 80, trick=1)
    assert bench.run(1, trick=3) == [Status.BAD_INPUT]


def test_a_trick_is_not_begun_while_rising_or_by_a_robot_that_cannot_stop(robot):
    assert Status.PERFORMING not in Bench(robot).run(RISING_PERIODS + 20, trick=1)
    bench, statuses = walking(robot), []
    for period in range(round(PATIENCE_SECONDS / 0.02) + 5):
        statuses += bench.run(1, trick=1, gyro=(5 + period % 2, 0, 0))
        assert bench.angles[12:] == pytest.approx(robot.controller.standing[12:], abs=0.01)
    assert (statuses[-10], statuses[-1]) == (Status.PERFORMING, Status.WALK)


def test_the_task_and_the_compiled_c_agree_on_the_targets(robot):
    task, policy = robot.task, agents.Policy.load(robot.runs[1])
    # A first round tells how long it takes to stop. The motion has a row more than it has steps.
    stopping = walking(robot).run(300, trick=1).count(Status.PERFORMING) - task.motion.last
    (bench := walking(robot)).run(stopping, trick=1)
    observation, _ = task.reset(seed=1)
    for _ in range(task.motion.last):
        targets, *_, status = bench.theirs.step(Mode.WALK, trick=1, **task.readings())
        (observation, *_), own = step_with_targets(task, policy.act([observation])[0])
        assert status == Status.PERFORMING
        np.testing.assert_allclose(targets, own, rtol=0, atol=2e-4)


def test_what_is_no_trick_or_another_robots_is_refused(robot, tmp_path, capsys):
    walk, trick, _ = robot.runs
    for cause, flags in {
        "follows no clip": [f"--logdir={walk}", "--trick=a1_walk"],
        "differs in its joint_names": ["--pretrained=a1_walk", f"--trick={trick}"],
        "that walks": ["--pretrained=a1_getup", f"--trick={trick}"],
        "name this one with --trick": [f"--logdir={trick}"],
    }.items():
        assert run_command("export", "--format=c", f"--outdir={tmp_path}", *flags) != 0
        assert cause in capsys.readouterr().err


def test_the_shipped_a1_walks_jumps_and_walks_on():
    assert trick_row("a1_walk", "a1_jump", {"physics": "mujoco"}, 3, 0).endswith("3 of 3")
