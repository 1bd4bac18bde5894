"""minitaur-identify, on logs from known motors, and the same columns in a trace."""

import csv
import json
import sys

import numpy as np
import pytest

import configs
from agents.cli import identify
from envs.legged import QuadrupedEnv
from envs.legged.fitting.robot_log import read_log
from envs.legged.physics import Placement
from envs.registry import make
from tests.envs.legged import stand_logs
from tests.envs.legged.clips import waving

TRUTH = {
    "latency": 0.013,
    "rotor_inertia": [0.012, 0.005, 0.016],
    "joint_friction": [0.3, 0.1, 0.9],
    "joint_damping": [0.2, 0.15, 0.1],
}
GAINS = 30.0, 0.8  # Not the config's.


def task_of(name, **changes):
    config = configs.load(name)
    return make(config.env, **config.env_args | changes).unwrapped


def simulated(truth=TRUTH, upside_down=False, **options):
    task = task_of("a1_walk")
    model = stand_logs.welded_model(task)
    model.opt.gravity[2] *= -1 if upside_down else 1
    return stand_logs.simulated(model, task.body, truth, GAINS, **options)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(columns, *flags):
        (tmp_path / "log.csv").write_text(stand_logs.as_csv(columns))
        monkeypatch.chdir(tmp_path)
        flags = "--config=a1_walk", "--log=log.csv", "--out=new/a1.yaml", *flags
        monkeypatch.setattr(sys, "argv", ["minitaur-identify", *flags])
        identify.FLAGS.unparse_flags()
        with pytest.raises(SystemExit) as ended:
            identify.main()
        return ended.value.code, "".join(capsys.readouterr())

    return run


@pytest.mark.slow
def test_known_motors_are_found_and_the_config_holds_still_in_both_simulators(run, tmp_path):
    columns = simulated(upside_down=True, seconds=10)
    columns |= {f"gravity_{axis}": np.full(500, float(axis == "z")) for axis in "xyz"}
    columns["time"] += 1.8e9
    is_kept = np.random.default_rng(0).random(500) > 0.03
    is_kept[100:125] = False
    status, said = run({name: values[is_kept] for name, values in columns.items()})
    assert status == 0, said
    assert (tmp_path / "new/a1.png").stat().st_size > 10_000
    found = configs.load("new/a1.yaml").env_args
    assert np.mean(found["latency"]) == pytest.approx(TRUTH["latency"], abs=0.002)
    assert found["extra_friction"] == 0
    for name in ("rotor_inertia", "joint_friction", "joint_damping"):
        assert found[name] == pytest.approx(TRUTH[name], rel=0.2)
    for physics in ("pybullet", "mujoco"):
        # With no load on it, a joint with much friction shivers soonest.
        task = task_of("new/a1.yaml", physics=physics, centre_shift=0, backlash=0)
        task.reset(seed=0)
        task.batch.place(0, Placement((0, 0, 30), (0, 0, 0), task.body.pose + 0.1))
        for _ in range(60):
            task.step_motors(task.body.pose, task.controller.stiffness, task.controller.damping)
        assert abs(task.batch.state.joint_velocities).max() < 0.02
        task.close()


@pytest.mark.slow
def test_values_that_a_log_does_not_determine_keep_their_assumptions(run, tmp_path):
    def only_knees(times, joints):
        return stand_logs.routine(times, joints) * np.resize([0, 0, 1], joints)

    (tmp_path / "mine.yaml").write_text("base: a1_walk\nenv_args: {rotor_inertia: 0.008}\n")
    status, said = run(simulated(moves=only_knees, seconds=6), "--config=mine.yaml")
    assert status == 0, said
    assert [
        line for line in said.splitlines() if "hip" in line and "not determined" not in line
    ] == []
    found = configs.load("new/a1.yaml").env_args
    assert found["rotor_inertia"] == [0.008, 0.008, pytest.approx(0.016, rel=0.2)]


@pytest.mark.slow
def test_joints_outside_the_legs_are_left_out_with_a_word_and_keep_their_motors(run, tmp_path):
    robot, _, (name, *_) = waving(tmp_path)
    extras = {"extra_joints": {name: {"stiffness": 7}}}
    (tmp_path / "mine.yaml").write_text(json.dumps({"base": "_legged", "env_args": robot | extras}))
    task = QuadrupedEnv(**robot)
    columns = stand_logs.simulated(stand_logs.welded_model(task), task.body, TRUTH, GAINS, 5)
    columns[f"angle_{name}"] = columns[f"target_{name}"] = 0 * columns["time"]
    status, said = run(columns, "--config=mine.yaml")
    assert status == 0 and "2 columns are of no leg's joints" in said, said
    assert configs.load("new/a1.yaml").env_args["extra_joints"] == extras["extra_joints"]


@pytest.mark.slow
def test_a_fit_that_fails_on_the_unseen_half_is_not_written(run, tmp_path):
    given = task_of("a1_walk").arguments
    assumed = {name: getattr(given, name) for name in TRUTH} | {"latency": 0.02}
    first, second = simulated(seconds=6), simulated(assumed, seconds=6)
    status, said = run({name: np.append(first[name][:150], second[name][150:]) for name in first})
    assert status == 1
    assert "no better" in said
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["a1.rejected.png"]


@pytest.mark.slow
def test_wrong_gains_are_noticed(run):
    columns = {k: v for k, v in simulated(seconds=5).items() if k[0] in "ta"}
    status, said = run(columns, "--stiffness=60", "--damping=1.6")
    assert status == 1
    assert "as if the gains were 0.5 times as large" in said


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--config=pendulum", "legged robot's config"),
        ("--out=log.csv", "must name a .yaml"),
        ("--stiffness=1,2", "one number, or 3"),
        ("--log=none.csv", "No such file"),
    ],
)
def test_bad_flags_get_their_cause(run, flag, cause):
    status, said = run({"time": [0.0]}, flag)
    assert status
    assert cause in said


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["pybullet", "mujoco"])
def test_a_trace_has_the_columns_of_a_log(tmp_path, physics):
    import agents
    from agents.evaluation.results_folder import _trace_csv

    exact = {"sensor_noise": 0, "zero_error": 0, "gyro_bias": 0, "imu_tilt": 0, "physics": physics}
    exact["commands"] = [[10, 0.4, 0, 0.2]]
    overrides = {f"env_args.{name}": value for name, value in exact.items()} | {"max_length": 250}
    result = agents.evaluate(
        agents.Policy.load("a1_walk"),
        episodes=2,
        overrides=overrides,
        trace=True,
        env_processes=False,
    )
    (path := tmp_path / "trace.csv").write_text(_trace_csv(result.traces[0]))
    rows = list(csv.DictReader(path.read_text().splitlines()))
    column = {name: np.array([float(row[name] or "nan") for row in rows]) for name in rows[0]}
    body = task_of("a1_walk").body
    for name in ("gyro_x", "gravity_z"):  # As the policy saw them.
        np.testing.assert_allclose(column[name], column[f"observation/{name}"], atol=1e-5)
    seen = column["observation/angle_FL_lower_joint"] + body.pose[2]
    np.testing.assert_allclose(column["angle_FL_lower_joint"], seen, atol=1e-5)
    assert set(column["status"]) == {2}
    assert (set(column["command_forward"]), set(column["command_turn"])) == ({0.4}, {0.2})
    assert column["torque_FL_lower_joint"].mean() == pytest.approx(
        body.standing_torques()[2], rel=0.5
    )
    log = read_log(path, body, np.zeros((2, 12)))
    assert log.notes == []
    assert log.gains[0, :, 0].tolist() == [24, 0.53]
