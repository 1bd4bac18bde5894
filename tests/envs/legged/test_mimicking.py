"""The task of following a clip, and the motors of joints outside the legs."""

import copy
import json
from unittest import mock

import numpy as np
import pytest

import agents
import configs
import envs
from agents.runs.opening import open_run
from configs import kept_files
from envs.errors import EnvError
from envs.legged import QuadrupedEnv
from envs.legged.fitting import rehearsal
from envs.legged.fitting.config_text import config_text
from envs.legged.fitting.fit import fit
from envs.legged.physics.ghost import COLOUR
from envs.legged.tasks.batch import START_SCATTER
from tests.envs.legged.calm import CALM
from tests.envs.legged.clips import BOW, csv_text, rows, task_of, waving
from tests.envs.legged.generated import biped
from tests.envs.legged.stated import A1, SIMULATORS
from tests.playback_helpers import run_command

SLOW_BOW = [{**BOW[0], "time": 1}, {"time": 1.2}]
FIRM = CALM | {"stiffness": 80, "damping": 2, "substeps": 8}


def play(env, action=0.0):
    env.reset(seed=0)
    infos, ended = [], False
    while not ended:
        *_, ended, _, info = env.step(np.full(env.action_space.shape, action))
        infos.append(info)
    return infos


@pytest.mark.parametrize("physics", SIMULATORS)
def test_firm_motors_alone_complete_a_slow_clip_and_a_wild_policy_strays(physics):
    with task_of(SLOW_BOW, physics=physics, action_scale=1.5, **FIRM) as env:
        infos = play(env)
        assert len(infos) == env.motion.last
        assert [info["completed"] for info in infos] == [False] * (len(infos) - 1) + [True]
        errors = [info["joint_error"] for info in infos if "joint_error" in info]
        assert len(errors) == 61 and 0 < np.mean(errors) < 0.03
        last = play(env, -1.0)[-1]
        assert last["fell"] and not last["completed"]


def test_training_starts_anywhere_in_the_clips_own_state_and_goes_round():
    with task_of(SLOW_BOW, **FIRM) as env:
        batch, everyone = env.batched(8), list(range(8))
    batch.set_progress(everyone, 0.5)
    batch.reset(everyone, [np.random.default_rng(seed) for seed in everyone])
    clip, starts = batch.clip, batch.frames
    assert len(set(starts)) > 5
    assert abs(batch.state.angles - clip.angles[starts])[starts > 0].max() < 0.051
    np.testing.assert_allclose(batch.state.gravity, clip.gravity[starts], atol=1e-6)
    for _ in range(clip.last):
        step = batch.step(np.zeros((8, 12)))
        assert not step.terminated.any() and np.isnan(step.truths["completed"]).all()
    assert (batch.frames == starts).all()


def test_training_retries_where_a_robot_strayed_and_begins_as_a_walk_may_end():
    with task_of([{**BOW[0], "time": 1}, {"time": 20}], action_scale=1.5, **FIRM) as env:
        batch, random = env.batched(1), [np.random.default_rng(0)]
    batch.set_progress([0], 0.5)
    batch.reset([0], random)
    while not batch.step(np.full((1, 12), -1.0)).terminated[0]:
        pass
    (strayed_at,), starts, bends = batch.frames, [], []
    for _ in range(200):
        batch.reset([0], random)
        starts.append(batch.frames[0])
        bends += [abs(batch.state.angles - batch.body.pose).max()] * (not starts[-1])
    earlier = strayed_at - np.array(starts)
    assert 0.4 < np.mean((earlier >= 30) & (earlier <= 110)) < 0.6
    assert 10 < len(bends) < 35 and 1.5 * START_SCATTER < np.mean(bends) < 0.3


def test_a_bipeds_clip_has_even_gains_that_pybullet_can_step(tmp_path):
    (tmp_path / "biped.urdf").write_text(biped(0).text, "utf-8")
    with mock.patch.object(rehearsal, "STEPPING_SECONDS", 1):
        walker = fit(str(tmp_path / "biped.urdf"))
    (tmp_path / "walk.yaml").write_text(config_text(walker, "pybullet"), "utf-8")
    clip = "base: walk.yaml\nskill: clip\nenv_args: {clip: [{time: 1}]}"
    (tmp_path / "clip.yaml").write_text(clip, "utf-8")
    config = configs.load(tmp_path / "clip.yaml")
    with envs.make(config.env, **dict(config.env_args) | CALM).unwrapped as env:
        (stiffness,) = set(env.controller.stiffness[:12])
        assert min(walker.env_args["stiffness"]) < stiffness < max(walker.env_args["stiffness"])
        assert env.controller.action_scales[11:] == pytest.approx([0.5, 0.15])
        env.reset(seed=0)
        for _ in range(20):
            env.step(np.zeros(13))
        assert abs(env.situation()[0].joint_velocities).max() < 0.5


@pytest.mark.parametrize("physics", SIMULATORS)
def test_the_joints_that_a_clip_moves_get_motors_and_follow_it(tmp_path, physics):
    robot, keyframes, moved = waving(tmp_path)
    with task_of(keyframes, robot, physics=physics, **CALM) as env:
        legs = env.body.leg_joint_count
        assert env.action_names[legs:] == moved and len(moved) < len(robot["held"])
        assert env.body.whole.kilograms == pytest.approx(QuadrupedEnv(**robot).body.whole.kilograms)
        env.reset(seed=0)
        reached = []
        for _ in range(env.motion.own[-1]):
            env.step(np.zeros(env.action_space.shape))
            reached.append(env.situation()[0].angles[legs:] - env.body.pose[legs:])
        assert reached[-1] == pytest.approx([0.5] * len(moved), abs=0.12)


def test_an_extra_motor_takes_the_values_that_are_given_and_a_run_keeps_them_all(tmp_path):
    robot, keyframes, (name, *_) = waving(tmp_path)
    given = robot | {"clip": keyframes, "extra_joints": {name: {"stiffness": 7}}}
    with task_of(keyframes, given) as env:
        assert env.controller.stiffness[env.action_names.index(name)] == 7
        kept = env.to_keep(given).arguments["extra_joints"]
    assert kept[name]["stiffness"] == 7 and None not in kept[name].values()
    with pytest.raises(EnvError, match="no moving joint 'tail'"):
        task_of(keyframes, robot, extra_joints={"tail": {}})


def test_another_clip_in_a_stored_task_moves_the_joint_that_it_names(tmp_path):
    robot, keyframes, (first, second) = waving(tmp_path)
    kept = task_of(keyframes, robot).to_keep(robot | {"clip": keyframes})
    (tmp_path / "robot").mkdir()
    for name, content in kept.files.items():
        (tmp_path / "robot" / name).write_bytes(content)
    stored = kept_files.inside(tmp_path, kept.arguments)
    env = task_of([{"time": 1, second: robot["held"][second] + 0.3}], stored)
    assert env.controller.joints[12:] == (first, second) == tuple(env.body.joint_names[12:])
    assert np.ptp(env.motion.angles[:, 12:], axis=0) == pytest.approx([0, 0.3], abs=0.002)


def test_a_clips_config_keeps_its_users_own_weights_but_not_another_clips_zeros(tmp_path):
    (file := tmp_path / "dog.yaml").write_text(
        "base: a1_walk\nenv_args: {reward_weights: {clip_joints: 3, tilt: -1}}"
    )
    assert configs.load(file, skill="clip").env_args["reward_weights"] == {"clip_joints": 3}
    given = {"env_args.clip": BOW, "env_args.clip_part": [0, 0.2]}
    arguments = configs.load("laikago_mimic", given, "clip").env_args
    assert (arguments["clip_offsets"], arguments["clip_part"]) == ([0], [0, 0.2])
    assert configs.load("laikago_mimic", skill="clip").env_args["clip_offsets"] == [0, -0.7, 0.7]


def test_what_only_a_walker_can_use_is_refused():
    with pytest.raises(EnvError, match="terrains is for a robot that walks"):
        task_of(BOW, terrains="rough")
    with pytest.raises(EnvError, match="no reward term 'clip_feet'"):
        QuadrupedEnv(**A1, reward_weights={"clip_feet": 1})


@pytest.mark.slow
def test_the_ghost_is_drawn_and_changes_nothing():
    def ghost_pixels(frame):
        shades = frame / np.maximum(frame.max(2, keepdims=True), 1)
        return (np.abs(shades - COLOUR[:3]).max(2) < 0.04).sum()

    with (
        task_of(BOW, physics="pybullet", render_mode="rgb_array") as filmed,
        task_of(BOW, physics="pybullet") as plain,
    ):
        filmed.adjust_camera(width=160, height=120)
        for env in (filmed, plain):
            env.reset(seed=0)
        assert ghost_pixels(filmed.render()) > 150
        for _ in range(10):
            ours, theirs = (env.step(np.zeros(12))[0]["privileged"] for env in (filmed, plain))
        np.testing.assert_array_equal(ours, theirs)
        with copy.deepcopy(filmed) as twin:
            assert twin.step(np.zeros(12))[1] == pytest.approx(plain.step(np.zeros(12))[1])


@pytest.mark.slow
def test_the_commands_film_a_clip_and_train_a_run_that_keeps_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (clip := tmp_path / "my glide.csv").write_text(csv_text(rows()[:, 1:], ()))
    flags = "--config=a1_walk", "--clip=my glide.csv", "--clip_rate=25", "--clip_part=0.2,0.6"
    assert run_command("visualize", *flags, "--outdir=videos", "--size=32x24", "--gif") == 0
    assert "lasts 0.4 s" in capsys.readouterr().out and (tmp_path / "videos/clip.gif").is_file()
    assert run_command("visualize", *flags, "--outdir=videos", "--num_episodes=2") != 0
    assert "--num_episodes is for a policy" in capsys.readouterr().err

    small = "steps=64", "num_agents=2", "rollout_length=32", "minibatch_size=32", "eval_episodes=0"
    more = "--timestamp=now", "--physics=mujoco", "--noenv_processes", "--set", *small
    assert run_command("train", *flags, *more) == 0
    clip.unlink()
    run = (tmp_path / "runs/now-a1_walk_my_glide").rename(tmp_path / "moved")
    assert open_run(run).config.env_args["clip_part"] == [0.2, 0.6]
    metrics = agents.evaluate(agents.Policy.load(run), 1, env_processes=False).metrics
    assert {"completed", "joint_error"} <= metrics.keys()


def test_a_preset_with_a_clip_takes_another_and_no_config_without_legs_takes_one():
    assert configs.load("a1_bow", {"env_args.clip": BOW}, "clip").env_args["clip"] == BOW
    with pytest.raises(configs.ConfigError, match="legged robot's config"):
        configs.load("hopper_fast", skill="clip")


@pytest.mark.slow
def test_the_report_judges_a_clip_by_its_falls_and_its_joints(tmp_path):
    flags = "--pretrained=a1_jump", "--report", "--physics=mujoco", "--num_episodes=1"
    run_command("evaluate", *flags, "--noenv_processes", f"--outdir={tmp_path}")
    cases = {
        each["name"]: each for each in json.loads((tmp_path / "report.json").read_text())["cases"]
    }
    usual = cases["As trained"]["results"]["mujoco"]
    assert usual["verdict"] == "pass" and 0.01 < usual["joint_error"] < 0.1
    assert "Delay of 40 ms" in cases and "Full forward" not in cases
