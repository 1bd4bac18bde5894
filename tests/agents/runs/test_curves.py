from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from agents.runs import curves, metrics
from configs import Config
from configs.loading import dump_stored
from tests.playback_helpers import run_command


def write_run(folder, scores, **settings):
    """`scores` are by step. A step takes six seconds, and evaluation scores 100 more."""
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(dump_stored(Config(**{"env": "Pendulum-v1", **settings})))
    metrics.rewind(folder, 0)
    for step, score in scores.items():
        for phase, bonus in (("train", 0), ("eval", 100)):
            row = {"step": step, "seconds": 6 * step, "phase": phase, "mean_score": score + bonus}
            metrics.append(folder, row)
    return folder


def labels(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_seeds_become_a_median_with_a_band(tmp_path):
    write_run(tmp_path / "20260101T000000-swing", {10: 0, 20: 10, 30: 20}, seed=0)
    write_run(tmp_path / "20260101T000000-swing-2", {10: 1, 30: 3, 90: 50}, seed=1, steps=90)
    write_run(tmp_path / "20260102T000000-swing", {10: 8, 20: 4}, seed=2)
    (axes,) = curves.draw(curves.find_runs([tmp_path])).axes
    (line,), (band,) = axes.lines, axes.collections
    assert line.get_xydata().tolist() == [[10, 1], [20, 4], [30, 11.5]]
    corners = {tuple(point) for point in band.get_paths()[0].vertices}
    assert corners == {(10, 0), (10, 8), (20, 2), (20, 10), (30, 3), (30, 20)}
    assert labels(axes) == ["swing (3 runs)"]


def test_environments_get_panels_and_configs_get_lines(tmp_path):
    write_run(tmp_path / "a" / "swing", {10: 1}, env_args={"g": 5})
    write_run(tmp_path / "b" / "swing", {10: 2}, policy_lr=0.01)
    arm = write_run(tmp_path / "c", {10: 3}, env="/nowhere/arm.py:Arm")
    runs = curves.find_runs([tmp_path, arm])
    first, second = curves.draw(runs, names={runs[2]: "mine"}).axes
    assert (first.get_title(), second.get_title()) == ("Pendulum-v1", "arm.py:Arm")
    assert labels(first) == ["swing policy_lr=0.0001 env_args.g=5", "swing policy_lr=0.01"]
    assert labels(second) == ["mine"]


def test_evaluation_against_time_without_the_damaged_rows(tmp_path):
    run = write_run(tmp_path / "run", {10: 1, 15: np.nan, 20: 2})
    with (run / "metrics.csv").open("a") as file:
        file.write("25,150,eval,,,,,,,,,\n30,180,ev")
    (axes,) = curves.draw([run], "time", "eval").axes
    assert axes.lines[0].get_xydata().tolist() == [[1, 101], [2, 102]]
    assert axes.get_xlabel() == "Minutes of training"


def test_any_column_can_be_drawn(tmp_path):
    run = write_run(tmp_path / "run", {10: 1})
    for step in (20, 30):
        metrics.append(run, {"step": step, "phase": "train", "task/fell": step / 100})
    (axes,) = curves.draw([run], y="fell").axes
    assert axes.lines[0].get_xydata().tolist() == [[20, 0.2], [30, 0.3]]
    assert axes.get_ylabel() == "Training task/fell"


def test_names_stay_text(tmp_path):
    names = ["_first", r"$\nonsense_{$ 5%", "<b>é&"]
    for index, name in enumerate(names):
        write_run(tmp_path / name, {10: 1, 20: 2}, max_length=index + 1, env=r"$\x$.py:A")
    assert run_command("plot", tmp_path, f"--out={tmp_path}/new/a.svg") == 0
    texts = {element.text for element in ElementTree.parse(tmp_path / "new/a.svg").iter()}
    assert texts >= {*names, r"$\x$.py:A"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give one or more run folders"),
        (["run"], "curves.png exists already"),
        (["rnu", "--out=a.png"], "Did you mean 'run'"),
        (["run", "--out=run/metrics.csv"], "must end in .png"),
        (["run", "--y=speed", "--out=a.png"], "The columns are: mean_score, step, seconds."),
        (["fresh", "--out=a.png"], "No run has a score"),
        (["run", "--out=curves.png/a.png"], "Cannot write"),
        (
            [Path(__file__).parents[2] / "data/runs/later_agent_forward", "--out=a.png"],
            "no metrics",
        ),
    ],
)
def test_bad_input_changes_nothing(tmp_path, monkeypatch, capsys, arguments, message):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    monkeypatch.chdir(tmp_path)
    write_run(tmp_path / "run", {10: 1})
    write_run(tmp_path / "fresh", {})
    Path("curves.png").write_text("mine")
    before = contents()
    assert run_command("plot", *arguments)
    assert message in capsys.readouterr().err
    assert contents() == before
