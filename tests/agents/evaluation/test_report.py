import json
import logging
import re
import shlex
from types import SimpleNamespace

import lxml.html
import numpy as np
import pytest

import configs
from agents.evaluation.measuring import Options
from agents.evaluation.report import advice, checking, verdicts
from agents.evaluation.report.cases import Case, Motor, Robot, hard_cases
from agents.evaluation.report.page import LABEL_POINTS, as_html, motions
from agents.runs.opening import open_policy
from configs import loading
from envs.effects import require_effect
from envs.legged.robot.body import Scale
from tests.playback_helpers import run_command

PLAIN = SimpleNamespace(
    walks=True, getting_up=None, performs=False, styles=None, scan=None, ramp_seconds=0.3
)
SMALL = Robot(0.3, Scale.of(0.1, 3), (0.4, 0, 1.6), 0.02, [], PLAIN, 0, None)


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Runs the command on the cases of these names, and returns the JSON and the page."""

    def run(names, *flags, folder=tmp_path):
        def few(robot):
            return [case for case in hard_cases(robot) if case.name in names]

        monkeypatch.setattr(checking, "hard_cases", few)
        common = "--pretrained=a1_walk", "--report", "--noenv_processes", "--num_episodes=1"
        assert run_command("evaluate", *common, f"--outdir={folder}", *flags) == 0
        found = json.loads((folder / "report.json").read_text())
        found["cases"] = {case["name"]: case for case in found["cases"]}
        return found, lxml.html.parse(folder / "report.html").getroot()

    return run


def test_the_cases_fit_the_robot():
    cases = {case.name: case for case in hard_cases(SMALL)}
    skipped = {name for name, case in cases.items() if case.skipped}
    assert skipped == {"Full left", "Full right", "Stop from left", "Left to right"}
    assert cases["Stop from backward"].route == [[2, -0.4, 0, 0], [2, 0, 0, 0]]
    assert cases["Payload of 0.09 kg"].changes["payload"] == 0.09
    assert cases["Pushes of up to 0.5 m/s, walking"].changes["push_speed"] == 0.5
    rows = np.array([row[1:] for case in cases.values() for row in case.route])
    assert np.abs(rows).max(0).tolist() == [0.4, 0, 1.6]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a1_walk", "a1_run", "a1_gaits", "a1_stairs", "a1_getup"])
def test_every_case_is_a_task_that_can_be_made(name):
    config = configs.load(name)
    robot = Robot.of(config)
    assert robot.kilograms == pytest.approx(12.5, abs=0.1)
    for case in {case.group: case for case in hard_cases(robot)}.values():
        overrides = case.overrides(config, robot.period, "pybullet")
        applied = loading.override(config, overrides)
        flags = checking.Subject("", config, None, "", [], []).playing(overrides)
        typed = [flag.removeprefix("--set=") for flag in flags]
        filmed = loading.override(config, typed)
        assert filmed.env_args | {"steered": 0} == applied.env_args | {"steered": 0}
        require_effect([filmed], typed)
        assert applied.max_length == round(50 * case.seconds)
        assert Robot.of(applied).controller == robot.controller
    calm = verdicts.Finding("fail", [], dict.fromkeys(["at_speed_limit", "at_torque_limit"], 0))
    advised = [advice.for_case(case, calm, robot, 10) for case in hard_cases(robot)]
    advised += [advice.for_limit(rule, robot) for rule in verdicts.LIMIT_RULES]
    for setting in {shlex.split(each.setting)[0] for each in advised}:
        changed = loading.override(config, [setting])
        assert config.changes(changed), setting
        require_effect([changed], [setting])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "case", "figure", "harm"),
    [
        ("a1_getup", "Dropped on its back", "stayed_down", "motor_strength=0.05"),
        ("a1_stairs", "Stairs of 12.8 cm", "not_crossed", "stair_depth=5"),
        ("a1_gaits", "Pace", "off_beat", "lead_seconds=0.15"),
    ],
)
def test_a_skill_has_cases_that_it_passes_and_can_fail(report, name, case, figure, harm, tmp_path):
    flags = f"--pretrained={name}", "--physics=pybullet"
    for verdict, more in (("pass", ()), ("fail", [f"--set=env_args.{harm}"])):
        found, page = report([case], *flags, *more, folder=tmp_path / verdict)
        result, limits = found["cases"][case]["results"]["pybullet"], found["thresholds"][figure]
        if verdict == "pass":
            assert result[figure] <= limits["pass_up_to"]
        else:
            assert result[figure] > limits["fail_above"] and result["verdict"] == "fail"
        assert case in page.text_content()


def outcome(case, errors, fell=False, limited=0, motion=0, onto=None, push=0):
    """Of one episode of 100 steps, the last `limited` of which are too fast."""
    parts = ("forward", "left", "turn")
    names = [f"{term}_{part}" for term in ("command", "motion") for part in parts]
    metrics = {
        "fell": np.array([0] * 99 + [fell]),
        "tracking_error": np.repeat(errors, 100 // len(errors)),
        "at_speed_limit": np.arange(100) >= 100 - limited,
    }
    trace = SimpleNamespace(
        observation=np.zeros((100, 8)) + motion,
        signals={"push": push * (np.arange(100) == 49)},
        final_observation=np.zeros(8),
        observation_names=[*names, "true_gravity_z", "trunk_height"],
        metrics=metrics,
    )
    found = onto or verdicts.Outcome()
    found.add(found.episodes, trace, case, SMALL)
    return found


@pytest.mark.parametrize(
    ("errors_from", "errors", "fell", "verdict", "mean"),
    [
        (0, [np.nan, 0.05], False, "pass", 0.05),
        (0, [0.05, 0.09], False, "weak", 0.07),
        (0, [0.2, 0.06], False, "fail", 0.13),
        (1, [0.2, 0.05], False, "pass", 0.05),
        (0, [0.01], True, "fail", 0.01),
        (None, [0.5], False, "pass", None),
        (None, [0.5], True, "fail", None),
    ],
)
def test_a_verdict_follows_the_stated_thresholds(errors_from, errors, fell, verdict, mean):
    case = Case("", "", errors_from=errors_from)
    finding = verdicts.judge_case(outcome(case, errors, fell), SMALL)
    assert (finding.verdict, finding.figures["tracking_error"]) == (verdict, pytest.approx(mean))


@pytest.mark.parametrize(("column", "axis"), [(3, "forward"), (4, "sideways")])
def test_a_speed_error_names_its_axis_and_threshold(column, axis):
    motion = np.zeros((100, 8))
    motion[:, 3:5] = np.resize([0.5, -0.5], 100)[:, None]  # Swaying is no error.
    motion[:, column] = 0.2
    finding = verdicts.judge_case(outcome(Case("", ""), [0.2], motion=motion), SMALL)
    assert finding.reasons == [f"{axis} speed error 0.200 m/s (fails above 0.120 m/s)"]


def row_of(case, played):
    played.totals["at_torque_limit"] = [(0, 100)]
    findings = {"mujoco": verdicts.judge_case(played, SMALL)}
    return checking.Row("", case.name, findings, case, {"mujoco": played})


def report_of(rows, episodes=8, robot=SMALL, name="run"):
    config = configs.load("a1_walk")
    subject = checking.Subject(name, config, SimpleNamespace(step=10), "mujoco", [name], [])
    plots = {row.name: {} for row in rows}
    return checking.Report(subject, Options(episodes), robot, ["mujoco"], rows, plots)


def test_the_plots_show_the_episode_that_fell_and_its_push(monkeypatch):
    case, played = Case("", "Pushed", length=2), None
    for number in range(14):
        played = outcome(case, [0.0], number == 12, motion=number / 100, onto=played, push=1)
    monkeypatch.setattr("agents.evaluation.report.page._embedded", lambda figure: figure)
    row = row_of(case, played)
    curve, push, cross, _ = motions(row, SMALL)["Forward, m/s"].axes[0].lines
    assert row.worst_episode == ("mujoco", 12) and curve.get_ydata()[0] == 0.12
    assert (push.get_xdata()[0], cross.get_marker()) == (1.0, "x")


@pytest.mark.parametrize(
    ("episodes", "fell", "words", "share"),
    [(3, False, "too few", "71%"), (8, False, "is fit", "37%"), (3, True, "not fit", "71%")],
)
def test_the_conclusion_says_how_little_few_episodes_prove(episodes, fell, words, share):
    case = Case("", "Still")
    found = report_of([row_of(case, outcome(case, [0.0], fell))], episodes)
    assert words in found.conclusion and f"up to {share}" in found.doubt  # 1 - 0.025 ** (1 / n)


@pytest.mark.slow
def test_a_failure_comes_first_and_its_command_replays_it(report, tab, tmp_path, caplog):
    caplog.set_level(logging.INFO, "absl")
    hard = "Pushes of up to 30 m/s, standing"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("agents.evaluation.report.cases.PUSH_SPEED", 30)
        found, _ = report({"Standing", hard}, "--physics=mujoco", "--seed=3", "--num_episodes=2")
    step = open_policy("a1_walk")[1].step
    assert [found[key] for key in ("run", "step", "seed", "episodes")] == ["a1_walk", step, 3, 2]
    assert "Case 1 of 2" in caplog.text
    assert found["cases"][hard]["advice"]["setting"].startswith("env_args.push_speed=")

    tab.goto((tmp_path / "report.html").as_uri())
    assert "not fit for a robot" in tab.inner_text("#conclusion")
    assert hard in tab.inner_text(".trouble h3") and hard in tab.inner_text("table td")
    assert tab.locator(".trouble h3").first.bounding_box()["y"] < 800
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390
    for picture in tab.locator("img").all():
        assert LABEL_POINTS / 72 * picture.bounding_box()["width"] / 3.2 > 11  # Pixels.

    _, *flags = shlex.split(tab.inner_text(".trouble .command"))
    number = int(re.search(r"episode-(\d+)", tab.inner_text(".trouble"))[1])
    outdir = tmp_path / "replay"
    assert not run_command(
        "visualize", *flags, "--novideo", "--noenv_processes", "--outdir", outdir
    )
    assert json.loads((outdir / "scores.json").read_text())["lengths"][number] < 300


@pytest.mark.parametrize(("limited", "verdict"), [(1, "pass"), (4, "weak"), (11, "fail")])
def test_a_limit_is_judged_over_all_cases(limited, verdict):
    both = [outcome(Case("", ""), [0.0], limited=steps) for steps in (0, limited)]
    finding = verdicts.judge_limit(verdicts.LIMIT_RULES[0], both)
    assert (finding.verdict, finding.figures) == (verdict, {"at_speed_limit": limited / 200})


@pytest.mark.slow
def test_the_shipped_robot_walks_in_both_simulators(report, capsys):
    usual = "env_args.payload=1", "env_args.motor_strength=1", "env_args.latency=0.02"
    found, page = report({"Full forward"}, *(f"--set={each}" for each in usual))
    results = found["cases"]["Full forward"]["results"]
    assert results["pybullet"]["verdict"] == results["mujoco"]["verdict"] == "pass"
    assert 0 < results["pybullet"]["tracking_error"] != results["mujoco"]["tracking_error"]
    printed = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["Full", "forward", "pass", "pass"] in printed
    assert f"{results['mujoco']['tracking_error']:.3f} m/s" in page.text_content()
    trained_in = open_policy("a1_walk")[0].config.env_args.get("physics", "pybullet")
    assert f"was trained in {trained_in}." in page.text_content().lower()
    links = [link for *_, link, _ in page.iterlinks() if not link.startswith("#")]
    assert len(links) == 2 and all(link.startswith("data:image/png") for link in links)


def test_weak_motors_fail_and_the_page_says_what_it_left_out(report):
    weak = "env_args.torque_limit=1", "env_args.max_command=[1,0,1]"
    found, page = report({"Stop from forward", "Full left"}, "--physics=pybullet", "--set", *weak)
    cases = found["cases"]
    ((physics, stop),) = cases["Stop from forward"]["results"].items()
    assert (found["verdict"], physics, stop["falls"]) == ("fail", "pybullet", 1)
    assert cases["Steps at a torque limit"]["results"]["pybullet"]["verdict"] == "fail"
    assert cases["Full left"]["skipped"] and not cases["Full left"]["results"]
    for words in ("1 of 1 fell", "Skipped, since max_command is 0"):
        assert words in page.text_content()


def test_advice_follows_from_what_training_lacked():
    robot = Robot.of(configs.load("a1_walk", {"env_args.latency": [0, 0.01]}))
    calm = verdicts.Finding("fail", [], dict.fromkeys(["at_speed_limit", "at_torque_limit"], 0))
    found = {case.name: advice.for_case(case, calm, robot, 10) for case in hard_cases(robot)}
    assert found["Delay of 40 ms"].setting == "'env_args.latency=[0.0,0.05]'"
    assert "outside training's latency, which is 0 to 0.01" in found["Delay of 40 ms"].cause
    forward, left, turn = robot.max_command
    assert f"max_command=[{forward},{0.8 * left:g},{turn}]" in found["Full left"].setting
    assert advice.for_most_cases([], 10).setting == "steps=20"


def test_a_joints_name_stays_text():
    name = '<script>alert("hip")</script> & {{ 1 + 1 }}'
    robot = SMALL._replace(motors=[Motor(name, 1, 2)])
    case = Case("Standing", "Standing", [[2, 0, 0, 0]])
    found = report_of([row_of(case, outcome(case, [0.0], True))], robot=robot, name=name)
    page = lxml.html.fromstring(as_html(found, name, name))
    assert not page.xpath("//script") and page.text_content().count(name) == 5


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--pretrained=a1_walk --report", "needs --outdir"),
        ("--pretrained=a1_walk --report --outdir=out --trace", "neither --grid nor --trace"),
        ("--pretrained=hopper_fast --report --outdir=out", "--report is for the configs"),
        ("--pretrained=hopper_fast --physics=mujoco", "--mjcf are for the configs"),
        ("--pretrained=a1_walk --physics=pybullet --mjcf=a.xml", "not for --physics=pybullet"),
        ("--pretrained=a1_walk --mjcf=[a]#1.xml", "/[a]#1.xml."),
        ("--pretrained=a1_walk --mjcf=a.xml --set env_args.rotor_inertia=0", "has its own"),
    ],
)
def test_flags_that_cannot_work_are_refused(flags, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_command("evaluate", *flags.split())
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
