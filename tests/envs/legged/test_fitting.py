"""What `minitaur-robot` works out, against robots whose answers are known."""

import sys

import numpy as np
import pytest
from PIL import Image

import configs
import envs
from agents.cli import robot as robot_command
from envs.legged.fitting.config_text import config_text
from envs.legged.fitting.fit import fit
from tests.envs.legged.generated import quadruped


def fit_text(text, folder, **axes):
    (folder / "robot.urdf").write_text(text, "utf-8")
    return fit(str(folder / "robot.urdf"), **axes)


@pytest.mark.parametrize(
    ("seed", "extras"),
    [(0, {}), (1, {}), (2, {}), (3, {"arm": True}), (4, {"rotors": True}), (5, {"rotors": True})],
)
def test_finds_the_legs_and_axes_of_a_shuffled_robot(seed, extras, tmp_path):
    robot = quadruped(seed, **extras)
    fitted = fit_text(robot.text, tmp_path)
    found, joints = fitted.env_args, list(robot.joints.values())
    if (
        robot.forward[0] == -1
    ):  # ROS's x axis outranks the knees, so its tail is taken for its head.
        robot.forward, joints = -robot.forward, joints[::-1]
    assert list(found["joints"].values()) == joints
    assert (found["forward"], found["up"]) == (robot.forward.tolist(), robot.up.tolist())
    assert set(found["held"]) == robot.others
    assert found["leg_length"] == pytest.approx(robot.leg_length, rel=0.01)
    assert found["max_command"][0] == pytest.approx((robot.leg_length / 0.4) ** 0.5, rel=0.05)
    assert fitted.model.whole.kilograms == pytest.approx(robot.mass)
    assert fitted.model.repairs == []
    assert fitted.model.asymmetry() is None
    assert fitted.rehearsal.stood
    assert fitted.rehearsal.stepped


def test_a_robot_with_sprawled_legs_stands_and_steps(tmp_path):
    robot = quadruped(6, sprawled=True)
    fitted = fit_text(robot.text, tmp_path, forward=robot.forward)
    assert fitted.env_args["joints"] == robot.joints
    assert fitted.rehearsal.stepped


@pytest.mark.parametrize(("pairs", "message"), [(1, "it has 2"), (3, "it has 6")])
def test_other_numbers_of_legs_are_refused(pairs, message, tmp_path):
    with pytest.raises(envs.EnvError, match=f"not a quadruped.*{message}"):
        fit_text(quadruped(0, pairs=pairs).text, tmp_path)


def test_the_minitaur_is_refused_for_its_loops():
    with pytest.raises(envs.EnvError, match="close a loop"):
        fit("pybullet_data/quadruped/minitaur.urdf")


def test_the_a1_preset_is_what_the_command_writes(tmp_path):
    (tmp_path / "a1.yaml").write_text(config_text(fit("pybullet_data/a1/a1.urdf")), "utf-8")
    written, preset = (configs.load(name).env_args for name in (tmp_path / "a1.yaml", "a1_walk"))
    assert written == preset
    # Unitree's own standing pose.
    assert written["pose"]["front_left"] == pytest.approx([0.1, 0.8, -1.5], abs=0.07)


def test_the_laikago_lies_on_its_side_and_has_no_inertias():
    fitted = fit("pybullet_data/laikago/laikago_toes.urdf")
    assert (fitted.env_args["forward"], fitted.env_args["up"]) == ([0, 0, 1], [0, 1, 0])
    assert fitted.env_args["joints"]["hind_right"][0] == "RR_hip_motor_2_chassis_joint"
    assert any("inertias are zero" in note and "chassis" in note for note in fitted.notes)
    assert fitted.rehearsal.stepped


def test_odd_names_stay_text_in_the_config(tmp_path):
    robot = quadruped(3, arm=True)
    odd = ["1e3", "no", "a: b # c", "knie_ü", "x&#10;steps: 1"]
    for old, new in zip([*robot.joints["front_left"], *sorted(robot.others)], odd, strict=False):
        robot.text = robot.text.replace(old, new)
    fitted = fit_text(robot.text, tmp_path)
    (tmp_path / "robot.yaml").write_text(config_text(fitted), "utf-8")
    config = configs.load(tmp_path / "robot.yaml")
    assert odd[:3] in config.env_args["joints"].values()
    assert config.env_args["held"].keys() > {"knie_ü", "x\nsteps: 1"}
    assert config.steps == configs.load("a1_walk").steps


def run_command(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["minitaur-robot", *map(str, arguments)])
    monkeypatch.setattr(robot_command.command, "_set_up_messages", lambda: None)
    robot_command.FLAGS.unparse_flags()
    with pytest.raises(SystemExit) as ending:
        robot_command.main()
    return ending.value.code


def test_the_command_writes_a_config_and_a_picture_once(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dog.urdf").write_text(quadruped(1).text)
    assert run_command(monkeypatch, "dog.urdf", "--out=configs/dog.yaml") == 0
    assert "It stood" in capsys.readouterr().out
    assert np.array(Image.open("configs/dog.png")).std() > 10
    monkeypatch.chdir(tmp_path / "configs")
    config = configs.load("dog.yaml")
    envs.make(config.env, **config.env_args).close()
    assert run_command(monkeypatch, "../dog.urdf") == 2
    assert "exists already" in capsys.readouterr().err


def test_the_command_says_when_the_motors_are_too_weak(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dog.urdf").write_text(quadruped(1).text.replace("<limit", '<limit effort="0.1"'))
    assert run_command(monkeypatch, "dog.urdf") == 1
    said = capsys.readouterr().out
    assert "too weak" in said
    assert "did not stand" in said
