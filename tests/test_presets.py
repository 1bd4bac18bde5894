"""Every config name trains a few updates, and each PyBullet task among them renders."""

import functools

import imageio_ffmpeg
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import configs
from agents.runs.opening import open_run
from agents.training.launch import Launch, train
from agents.viewing.playback import PlaybackOptions, show
from envs.vector.workers import InProcessWorker

BRIEF = ["num_agents=2", "max_length=6", "steps=36", "eval_episodes=1", "update_epochs=2"]
BY_COLLECTOR = {
    "episodes": ["update_every=2"],
    "steps": ["update_steps=12", "minibatch_size=6"],
    "rollouts": ["rollout_length=6", "minibatch_size=6"],
}


def task_of(config):
    return config.env, repr(config.env_args)


@functools.cache
def last_preset_by_task():
    return {task_of(configs.load(name)): name for name in configs.preset_descriptions()}


@pytest.mark.slow
@pytest.mark.parametrize("name", configs.preset_descriptions())
def test_preset_trains_and_renders(name, tmp_path):
    preset = configs.load(name)
    simulated = ["simulator_agents=3", "simulator_updates=1", "simulator_fit_steps=1"]
    simulated = [*simulated, "simulator_models=1"] if preset.simulator else []
    quick_resets = ["env_args.numObjects=1"] if name == "kuka_diverse" else []
    config = configs.load(name, BRIEF + BY_COLLECTOR[preset.collect] + simulated + quick_resets)
    *_, last = train(Launch(config, tmp_path / "run", start_worker=InProcessWorker, workers=1))
    assert np.isfinite(last.eval_score)
    changes = EventAccumulator(str(tmp_path / "run/train")).Reload().Scalars("policy/kl_change")
    assert len(changes) >= 3
    assert changes[0].value > 0
    is_drawn = "Bullet" in config.env or "Minitaur" in config.env or config.network == "cnn"
    if is_drawn and name == last_preset_by_task()[task_of(preset)]:
        run = open_run(tmp_path / "run")
        show(
            run.config,
            run.checkpoint(),
            PlaybackOptions(tmp_path, output="mp4", env_processes=False, size=(128, 96)),
        )
        metadata, frame, *_ = imageio_ffmpeg.read_frames(str(tmp_path / "episode-0.mp4"))
        assert metadata["codec"].startswith("h264")
        assert np.frombuffer(frame, np.uint8).std() > 5
