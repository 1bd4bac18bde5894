"""Every release must open what format version 1 wrote. Never regenerate tests/data/format_1.

It holds a recurrent, frame-stacking run on Pendulum-v1, its JSON export, and in `recorded.json`
the actions that its policy gave for two episodes side by side. Three more runs are of a quadruped,
of pixels and of the learned simulator, each with recorded actions in an archive of its name.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import agents
import envs
from agents.runs import curves
from agents.runs.opening import open_run
from configs.migration import FORMAT_1_ARGUMENTS
from envs.legged import rewards
from envs.legged.tasks.arguments import QuadrupedArguments
from tests.playback_helpers import run_command

DATA = Path(__file__).parent / "data" / "format_1"
RECORDED = json.loads((DATA / "recorded.json").read_text())
STEPS = 256
LAYER = "network/policy/hidden_0/weights"
# The quadruped's defaults, which format 1 did not store. Its fixture has the rewards' weights.
DEFAULTS = {
    "control_period": 0.02,
    "substeps": 4,
    "action_scale": 0.5,
    "commands": "random",
    "friction": (0.5, 1.25),
    "trunk_mass": (0.85, 1.25),
    "motor_strength": (0.85, 1.15),
    "latency": (0.0, 0.015),
    "sensor_noise": 1.0,
    "push_interval": (4.0, 9.0),
    "terrains": ("flat",),
    "bump_height": 0.125,
    "stair_height": 0.15,
    "stair_depth": 0.75,
    "slope": 15.0,
}


def quadruped_steps(folder):
    config = open_run(folder).config
    with envs.make(config.env, **config.env_args) as env:
        env.reset(seed=0)
        steps = [env.step(action) for action in np.random.default_rng(0).normal(0, 0.2, (8, 12))]
    return [[*observation["sensors"], reward] for observation, reward, *_ in steps]


def assert_acts_as_recorded(policy):
    actions = [policy.act(batch) for batch in RECORDED["observations"]]
    np.testing.assert_allclose(actions, RECORDED["actions"], rtol=0, atol=1e-5)


@pytest.mark.parametrize("checkpoint", [None, "best"])
def test_the_run_opens(checkpoint):
    assert_acts_as_recorded(agents.Policy.load(DATA / "run", checkpoint))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["quadruped", "pixels", "simulator"])
def test_other_kinds_of_run_act_as_recorded_and_resume(name, tmp_path):
    recorded = np.load(DATA / f"{name}.npz")
    actions = agents.Policy.load(DATA / name).act(recorded["observations"])
    np.testing.assert_allclose(actions, recorded["actions"], rtol=0, atol=1e-5)
    run = shutil.copytree(DATA / name, tmp_path / name)
    before = open_run(run).checkpoint()
    assert run_command("train", f"--resume={run}", "--set=steps=192", "--noenv_processes") == 0
    after = open_run(run).checkpoint()
    assert (before.step, after.step) == (128, 192)
    assert before.arrays.keys() <= after.arrays.keys()
    assert 0 < np.abs(after.arrays[LAYER] - before.arrays[LAYER]).max() < 0.01
    assert not list(run.glob("*best-until*"))  # The task is the same, so its scores still compare.
    if name == "quadruped":
        assert open_run(run).config.env_args["controller"].startswith(str(run))
        assert quadruped_steps(run) == quadruped_steps(DATA / name)


def test_a_quadruped_gets_the_defaults_of_its_time():
    """If this fails, add the former value to `FORMAT_1_ARGUMENTS`."""
    stored = open_run(DATA / "quadruped").config.env_args
    fields = QuadrupedArguments.model_fields
    required = {name: value for name, value in stored.items() if fields[name].is_required()}
    arguments = QuadrupedArguments(**required | FORMAT_1_ARGUMENTS)
    assert {name: getattr(arguments, name) for name in DEFAULTS} == DEFAULTS
    weights = {term.__name__: weight for term, weight in rewards.WEIGHTS.items() if weight}
    assert weights == stored["reward_weights"] | {"tilt": -4.0, "bounce": -1.0}


def test_a_speed_limit_is_refused_for_its_ideal_motors(capsys):
    assert (
        run_command("evaluate", f"--logdir={DATA}/quadruped", "--set=env_args.speed_limit=5") == 2
    )
    assert "no effect unless torque_fade is above 0" in capsys.readouterr().err


def test_a_subclass_of_the_quadruped_walks_as_it_did(tmp_path):
    run = shutil.copytree(DATA / "quadruped", tmp_path / "run")
    (run / "dog.py").write_text(
        "from envs.legged import QuadrupedEnv\nclass Dog(QuadrupedEnv): ..."
    )
    config = run / "config.yaml"
    config.write_text(config.read_text().replace("QuadrupedEnv-v0", "dog.py:Dog"))
    assert quadruped_steps(run) == quadruped_steps(DATA / "quadruped")


@pytest.mark.slow
def test_fine_tuning_a_quadruped_says_that_its_motors_are_now_real(tmp_path, caplog):
    tiny = ["steps=32", "num_agents=2", "rollout_length=16", "minibatch_size=16", "eval_episodes=0"]
    flags = [f"--init_from={DATA}/quadruped", f"--logdir={tmp_path}", "--timestamp=t"]
    assert (
        run_command("train", "--config=a1_walk", *flags, "--noenv_processes", "--set", *tiny) == 0
    )
    assert "quadruped had another torque_fade, rotor_inertia," in caplog.text
    arguments = open_run(tmp_path / "t-a1_walk").config.env_args
    assert arguments["torque_fade"] > 0 and not arguments["odometry"]


def test_the_export_opens():
    policy = agents.NumpyPolicy.load(DATA / "policy.json")
    assert policy.metadata["step"] == STEPS
    assert_acts_as_recorded(policy)


def test_the_run_exports(tmp_path):
    flags = [f"--logdir={DATA}/run", "--format=json", f"--outdir={tmp_path}"]
    assert run_command("export", *flags) == 0
    assert_acts_as_recorded(agents.NumpyPolicy.load(tmp_path / "policy.json"))


def test_the_run_plays(tmp_path):
    flags = [f"--logdir={DATA}/run", f"--outdir={tmp_path}", "--novideo", "--noenv_processes"]
    assert run_command("visualize", *flags) == 0
    assert json.loads((tmp_path / "scores.json").read_text())["lengths"] == [16]


@pytest.mark.slow
def test_the_run_resumes(tmp_path):
    run = shutil.copytree(DATA / "run", tmp_path / "run")
    before = open_run(run).checkpoint().arrays
    flags = [f"--resume={run}", f"--set=steps={STEPS + 32}", "--noenv_processes"]
    assert run_command("train", *flags) == 0
    after = open_run(run).checkpoint().arrays
    assert after["normalize_observ/count"] > before["normalize_observ/count"] >= STEPS
    name = "network/policy/gru/gates/weights"
    assert 0 < np.abs(after[name] - before[name]).max() < 0.01
    # Adam went on from its stored state: this power would be larger had it begun anew.
    powers = [name for name in before if "beta2_power" in name]
    assert powers and all(after[name] < before[name] for name in powers)
    (line,) = curves.draw([run], phase="eval").axes[0].lines
    assert line.get_xdata().tolist() == [STEPS, STEPS + 32]
