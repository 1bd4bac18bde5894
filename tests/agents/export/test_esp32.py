"""--program=esp32: its portable C between simulated chips, for a robot whose truth is known."""

import csv
import io
import math
import re
import shutil
import time

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import configs
import envs
from agents.export.legged import robot_of
from agents.export.programs import esp32
from agents.runs.opening import open_run
from benchmarks.deployed import CompiledController
from benchmarks.esp32 import CONDITIONS, UP, Ground, Hardware, calibrate
from benchmarks.esp32_board import Board, build, serving
from envs.legged import QuadrupedEnv
from envs.legged.controller.modes import Mode, Status
from envs.legged.fitting import rehearsal
from envs.legged.fitting.fit import fit
from envs.spaces import Spaces
from tests.agents.export.robots import untrained
from tests.agents.export.runtimes import STRICT_C
from tests.envs.legged.generated import quadruped
from tests.playback_helpers import random_run, run_command

pytestmark = pytest.mark.slow
ODD_NAME = '</script> "a", */ %s ??/ θ\\'
PINS = [104, 113, 114, 116, 117, 118, 119, 123, 125, 126, 127, 132, 133]


def export(run, outdir, *flags):
    return run_command("export", f"--logdir={run}", "--program=esp32", f"--outdir={outdir}", *flags)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A dog with an arm that is held, and a joint whose name could break out of any text."""
    folder, dog = tmp_path_factory.mktemp("servos"), quadruped(0, arm=True)
    text = dog.text.replace(f'"{dog.joints["front_left"][0]}"', f"'{ODD_NAME}'")
    (folder / "dog.urdf").write_text(text.replace("</script>", "&lt;/script>"), "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rehearsal, "STEPPING_SECONDS", 1)
        env_args = fit(str(folder / "dog.urdf"), motors={"servos": True}).env_args
    env_args["action_scale"] = 0.05  # So that the random policy leaves it standing.
    with envs.make("QuadrupedEnv-v0", **env_args) as env:
        spaces = Spaces.of_env(env)
    settings = {"env": "QuadrupedEnv-v0", "policy_inputs": ["sensors"], "env_args": env_args}
    return random_run(folder / "run", spaces, **settings)


@pytest.fixture(scope="module")
def project(run):
    assert export(run, run.parent / "project") == 0
    build(run.parent / "project", STRICT_C)
    return run.parent / "project"


@pytest.fixture(scope="module")
def kept(project):
    calibrate(robot := Hardware(project, 0), eye_error=0)
    return robot.board.flash


@pytest.fixture
def robot(project, kept):
    """Calibrated, restarted, and at rest."""
    robot = Hardware(project, 0)
    robot.board.flash = kept
    robot.board.restart()
    assert robot.wait(1.6)["problem"] == ""
    return robot


@pytest.fixture
def standing(robot):
    robot.press("stand")
    assert robot.wait(3.5)["status"] == Status.STAND
    assert robot.servos()[1].all()
    return robot


def rows_of(board):
    return list(csv.DictReader(io.StringIO(board.log())))


def test_each_export_has_a_password_of_its_own_in_one_ignored_file(run, project, tmp_path):
    assert export(run, tmp_path / "again") == 0
    first, second = (
        re.search(r'PASSWORD "(\w{14})"', (each / "src/secrets.h").read_text())[1]
        for each in (project, tmp_path / "again")
    )
    assert first != second
    files = [each for each in project.rglob("*") if each.is_file()]
    assert [each.name for each in files if first.encode() in each.read_bytes()] == ["secrets.h"]
    assert "src/secrets.h" in (project / ".gitignore").read_text().split()


def test_a_robot_that_needs_its_angles_is_refused(tmp_path, capsys):
    flags = "--pretrained=a1_walk", "--program=esp32", f"--outdir={tmp_path / 'out'}"
    assert run_command("export", *flags) != 0
    assert "minitaur-robot --servos" in capsys.readouterr().err


def test_the_page_tells_the_a1s_known_directions():
    robot = robot_of(configs.load("a1_walk", {"env_args.servos": True}), trusts_environment=False)
    servos = {each["name"]: each for each in esp32.context(robot)["servos"]}
    # The hip's axis is x, and the others' is y. The thigh and the shank are 0.2 m long.
    for name, effect in {"FL_hip_joint": "moves left", "FL_upper_joint": "moves back"}.items():
        assert (servos[name]["effect"], servos[name]["move"]) == (effect, math.radians(20))
    _, thigh, knee, foot = np.array(servos["FL_lower_joint"]["standing"])
    assert np.linalg.norm([knee - thigh, foot - knee], axis=1) == pytest.approx(0.2, abs=0.005)


def test_a_new_board_gives_no_pulses_and_says_what_it_lacks(project):
    robot = Hardware(project, 1)
    robot.wait(0.5)
    assert "still" in robot.board.order("stand")["refusal"]
    robot.wait(1.1)
    assert "no channel" in robot.board.order("stand")["refusal"]
    robot.press("hold")
    assert not any(map(robot.board.pulse, [*range(16), *PINS]))
    for joint, channel in enumerate(robot.channels):
        robot.press("servo", joint, channel, 1500, 600, -1, 1)
    assert "axes" in robot.board.order("stand")["refusal"]
    assert "Level first" in robot.board.order("nose_down")["refusal"]
    robot.press("level")
    assert "more than 30" in robot.board.order("nose_down")["refusal"]
    robot.force = np.array([-1.0, 0, 0])
    robot.wait(1)
    robot.press("nose_down")
    assert "Save" in robot.board.order("stand")["refusal"]


def test_a_pulse_has_the_data_sheets_registers(robot):
    robot.press("servo", 0, 5, 1500, 600, -1, 1)
    robot.press("hold")
    registers = robot.board.chips[0x40].registers
    assert registers[0xFE] == round(25e6 / 4096 / 50) - 1
    assert registers[0x1A:0x1E] == bytes([0, 0, 0x33, 0x01])  # 307 ticks of 4.88 µs.
    assert robot.imu.registers[0x19:0x1D] == bytes([0, 3, 0x10, 0x10])


@pytest.mark.parametrize("channels", [range(16), PINS, range(10, 22), [*range(6), *PINS[:6]]])
def test_once_calibrated_the_joints_follow_the_controller(project, channels):
    robot = Hardware(project, channels[-1], channels)
    calibrate(robot, eye_error=0)
    robot.board.restart()
    robot.wait(1.6)
    robot.press("stand")
    robot.wait(3.5)
    angles = []
    for _ in range(50):
        robot.press("stick", 1, 0, 0.5)
        angles.append(robot.angles())
    names = [f"target_{each['name']}" for each in robot.joints]
    targets = np.array([[row[name] for name in names] for row in rows_of(robot.board)[-50:]], float)
    assert np.ptp(targets, axis=0).max() > 0.2
    assert np.abs(angles - targets).max() < 0.025  # A PCA9685's tick is 0.008 rad.


@pytest.mark.parametrize("seed", range(3))
def test_the_imu_reads_along_the_trunk_however_it_is_mounted(project, seed):
    robot = Hardware(project, seed)
    robot.imu.force_offset *= 0
    calibrate(robot, eye_error=0)
    robot.wait(2)
    robot.press("stand")
    robot.spin = np.array([0.6, -0.8, 0.5])
    for step in range(1, 31):
        turned = Rotation.from_rotvec(robot.spin * (step - 0.5) * 0.02).inv()
        robot.force = turned.apply(UP)
        state = robot.wait(0.02)
    assert state["gyro"] == pytest.approx(robot.spin, abs=0.01)
    assert state["gravity"] == pytest.approx(-robot.force, abs=0.02)


def test_the_gyro_is_zeroed_only_at_rest(robot):
    robot.board.restart()
    for step in range(150):
        robot.spin = np.array([0, 0, 0.1 + 0.05 * math.sin(step / 5)])
        assert "gyro" not in robot.wait(0.02)
    robot.spin = np.array([0, 0.02, 0])  # It sinks onto its nose.
    for step in range(100):
        robot.force = Rotation.from_rotvec(-0.02 * step * robot.spin).apply(UP)
        assert "gyro" not in robot.wait(0.02)
    robot.spin = np.zeros(3)
    assert robot.wait(2)["gyro"] == pytest.approx([0, 0, 0], abs=0.005)
    robot.press("stand")
    robot.spin = np.array([0, 0, 0.2])
    assert robot.wait(3)["gyro"][2] == pytest.approx(0.2, abs=0.01)


def test_a_coupled_servo_waits_for_its_partner(robot):
    robot.press("stand")
    counts = set()
    for _ in range(120):
        robot.step()
        is_on = robot.servos()[1].reshape(4, 3)
        assert (is_on[:, 1] == is_on[:, 2]).all()
        counts.add(is_on.sum())
    assert counts == {0, 3, 6, 9, 12}


def test_a_held_joint_is_held_while_the_robot_runs(robot):
    robot.press("servo", 12, PINS[0], 1234, 600, -1, 1)
    robot.press("save")
    assert robot.board.pulse(PINS[0]) == 0
    robot.press("stand")
    assert robot.board.pulse(PINS[0]) == 1234


def test_it_stands_once_the_link_is_lost(standing):
    standing.press("stick", 1, 0, 0)
    assert standing.wait(0.4)["status"] == Status.WALK
    assert standing.wait(0.2)["status"] == Status.STAND
    standing.wait(3)
    assert standing.servos()[1].all()
    assert float(rows_of(standing.board)[-1]["command_forward"]) == 0


FAULTS = {
    "IMU has reset": lambda robot: robot.imu.reset(),
    "IMU does not answer": lambda robot: robot.board.chips.pop(0x68),
    "IMU repeats": lambda robot: setattr(robot.imu, "feel", lambda *_: None),
    "PCA9685 has reset": lambda robot: robot.board.chips[0x40].reset(),
    "does not answer. Check its wires and": lambda robot: robot.board.chips.pop(0x40),
    "longer than their period": lambda robot: setattr(robot.board, "bus_microseconds", 4500),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_leaves_it_limp_until_it_is_told_to_stand(standing, cause):
    chips = dict(standing.board.chips)
    FAULTS[cause](standing)
    assert cause in standing.wait(0.14)["stopped_by"]
    standing.board.chips, standing.board.bus_microseconds = chips, 0
    vars(standing.imu).pop("feel", None)
    assert standing.wait(2.5)["status"] == Status.PASSIVE
    assert not standing.servos()[1].any()
    standing.press("stand")
    assert standing.wait(3.5)["status"] == Status.STAND


def test_it_goes_limp_when_it_tips_over(standing):
    standing.spin = np.array([4.0, 0, 0])
    assert "tipped over" in standing.wait(0.4)["stopped_by"]
    assert not standing.servos()[1].any()


def test_a_glitch_and_one_late_step_are_forgiven(standing):
    chips, standing.board.chips = standing.board.chips, {}
    standing.wait(0.04)
    standing.board.chips, standing.board.bus_microseconds = chips, 6000
    standing.step()
    standing.board.bus_microseconds = 0
    state = standing.wait(1)
    assert (state["status"], state["late"], state["longest_ms"]) == (Status.STAND, 1, 30)


def test_a_restart_switches_off_the_pulses_that_the_driver_still_gives(standing):
    standing.board.restart()
    standing.step()
    assert not standing.servos()[1].any()


@pytest.mark.parametrize(
    "order",
    [
        *("", "walk", "stick,nan,0,0", "stick,0,2,0", "try,15", "try,-1", "servo,0,1,,600,-1,1"),
        *("servo,15,0,1500,600,-1,1", "servo,0,32,1500,600,-1,1", "servo,0,121,1500,600,-1,1"),
        *("servo,0,1,2600,600,-1,1", "servo,0,1,1500,0,-1,1", "servo,0,1,1500,600,0,1"),
        *("servo,0,1,1500,600,15,1", "servo,0,1,1500,600,1,inf"),
    ],
)
def test_a_bad_order_is_refused_and_changes_nothing(robot, order):
    before, after = robot.board.order("state"), robot.board.order(order)
    assert after["refusal"] and after | {"refusal": ""} == before


def test_it_is_not_calibrated_while_it_runs(standing):
    for order in ("hold", "save", "level", "try,0", "servo,0,1,1500,600,-1,1"):
        assert standing.board.order(order)["refusal"] == "Press Off first."


def test_a_channel_has_one_joint_and_a_cut_pulse_is_reported(robot):
    direction = math.copysign(600, robot.joints[0]["move"])
    robot.press("servo", 0, robot.channels[1], 2450, direction, -1, 1)
    robot.press("hold")
    robot.press("try", 0)
    state = robot.board.order("state")
    assert (state["servos"][1][0], state["cut"]) == (-1, 0)
    tick = robot.board.chips[0x40].tick
    assert robot.board.pulse(robot.channels[1]) == pytest.approx(512 * tick)  # 2500 µs


def test_the_calibration_outlasts_a_new_pose_and_is_not_used_for_another_robot(
    run, robot, kept, tmp_path
):
    pose = open_run(run).config.env_args["pose"]
    pose = {leg: [hip, 1.3 * thigh, 1.3 * knee] for leg, (hip, thigh, knee) in pose.items()}
    assert export(run, tmp_path / "new", f"--set=env_args.pose={pose}") == 0
    build(tmp_path / "new", ["cc"])
    robot.board = Board(tmp_path / "new", robot.board.chips, kept)
    robot.wait(0.1)
    robot.press("hold")
    wanted = [each["pose"] for each in robot.board.joints()[:12]]
    assert np.abs(wanted - robot.pose).max() > 0.05
    assert robot.angles() == pytest.approx(wanted, abs=0.02)
    other = Board(tmp_path / "new", robot.board.chips, bytes([kept[0] ^ 1]) + kept[1:])
    assert {servo[0] for servo in other.order("state")["servos"]} == {-1}


def test_the_log_replays_through_the_controller_and_keeps_the_latest_steps(project, standing):
    for _ in range(40):
        standing.press("stick", 0.5, -0.5, 1)
    standing.press("off")
    rows, controller = rows_of(standing.board), CompiledController(project / "lib/controller")
    assert ODD_NAME in controller.joint_names
    assert np.diff([float(row["time"]) for row in rows]) == pytest.approx(0.02)
    for row in rows:

        def numbers(kind, names, row=row):
            return [float(row[f"{kind}_{name}"]) for name in names]

        outputs = controller.step(
            {Status.RISING: Mode.STAND}.get(int(row["status"]), int(row["status"])),
            gyro=numbers("gyro", "xyz"),
            gravity=numbers("gravity", "xyz"),
            command=numbers("command", ("forward", "left", "turn")),
        )
        for kind, values in zip(("target", "stiffness", "damping"), outputs, strict=False):
            assert numbers(kind, controller.joint_names) == pytest.approx(values, abs=0.003)
    assert [row["status"] for row in (rows[0], rows[-2], rows[-1])] == ["3", "2", "0"]
    standing.press("stand")
    standing.wait(25)
    times = [float(row["time"]) for row in rows_of(standing.board)]
    assert times[-1] == pytest.approx(standing.board.clock.value / 1e6 - 0.02)
    assert np.diff(times) == pytest.approx(0.02) and times[-1] - times[0] > 20


def test_it_rises_in_mujoco(run, robot):
    with QuadrupedEnv(**open_run(run).config.env_args | CONDITIONS) as env:
        ground = Ground(robot, env, 0)
        ground.run(6)
        assert env.situation()[0].position[2] < 0.6 * env.body.height
        robot.press("stand")
        assert ground.run(4)[-1, 3] < 0.05
        assert env.situation()[0].position[2] == pytest.approx(env.body.height, rel=0.1)


def test_the_page_calibrates_and_steers(robot):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed.")
    orders, order = [], robot.board.order
    robot.board.order = lambda text: orders.append(text) or order(text)

    def wait_for(wanted):
        deadline = time.monotonic() + 20
        while wanted not in orders:
            assert time.monotonic() < deadline, orders
            time.sleep(0.02)

    with playwright.sync_playwright() as driver, serving(robot.board, robot.step) as url:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.set_viewport_size({"width": 360, "height": 740})
        page.goto(url)
        page.click("#tab")
        assert page.locator("#joint option").first.text_content() == ODD_NAME
        page.select_option("#channel", label="Pin 13")
        for name, value in {"centre": "1400", "travel": "10"}.items():
            page.fill(f"#{name}", value)
            page.locator(f"#{name}").blur()
        for button in ("more", "reverse", "save", "tab", "stand"):
            page.click(f"#{button}")
        wait_for("stand")
        sign = -np.sign(robot.per_radian[0])
        assert orders[orders.index("save") :].count("stand") == 1
        assert f"servo,0,113,1405,{573 * sign:.1f},-1,1" in orders
        page.hover("#walk")
        page.mouse.down()
        page.mouse.move(0, 0)  # Forward and to the left.
        wait_for("stick,1.00,1.00,0.00")
        page.mouse.up()
        wait_for("stick,0.00,0.00,0.00")
        page.context.set_offline(True)
        page.click("#off")
        playwright.expect(page.locator("#status")).to_have_text("No link.")
        page.context.set_offline(False)
        playwright.expect(page.locator("#status")).to_have_text("Off.")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.fixture
def performer(run, tmp_path):
    """A board whose one trick moves a joint of the arm."""
    arguments = open_run(run).config.env_args
    name, angle = next(iter(arguments["held"].items()))
    clip = [{"time": 0.3, name: angle + 0.4}]
    trick = untrained(tmp_path, arguments | {"clip": clip}, env="MimicEnv-v0")
    trick = trick.rename(tmp_path / "<b>wave")
    assert export(run, tmp_path / "project", f"--trick={trick}") == 0
    build(tmp_path / "project", STRICT_C)
    calibrate(robot := Hardware(tmp_path / "project", 0), eye_error=0)
    return robot


def test_the_pages_button_performs_a_trick_with_a_servo_outside_the_legs(performer):
    robot, (spare, *_) = performer, set(range(16)) - set(performer.channels)
    robot.press("servo", 12, spare, 1500, 600, -1, 1)
    robot.press("save")
    assert "stands or walks" in robot.board.order("trick", 1)["refusal"]
    robot.wait(1.6)
    robot.press("stand")
    assert robot.wait(3.6)["status"] == Status.STAND
    assert "no such trick" in robot.board.order("trick", 2)["refusal"]
    for _ in range(2):
        robot.press("trick", 1)
        pulses = []
        while robot.wait(0.02)["status"] == Status.PERFORMING:
            pulses.append(robot.board.pulse(spare))
        assert np.ptp(pulses) == pytest.approx(0.4 * 600, rel=0.2)

    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed.")
    with playwright.sync_playwright() as driver, serving(robot.board, robot.step) as url:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.goto(url)
        page.get_by_role("button", name="<b>wave").click()
        playwright.expect(page.locator("#status")).to_have_text("Performing.")
