"""Follows docs/tutorial.md to the letter, but for the number of steps."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import imageio_ffmpeg
import pytest

import agents
import envs
from tests.playback_helpers import run_command

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial.md"
SHORTER = {
    "train": ["--set", "steps=1024", "num_agents=4", "eval_episodes=2", "--noenv_processes"],
    "visualize": ["--set", "max_length=10", "--noenv_processes"],
}


def test_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = TUTORIAL.read_text()
    for name, content in re.findall(r"as `(\S+)`:\n\n```\w+\n(.*?)```", text, re.DOTALL):
        Path(name).write_text(content)
    printed = ""
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        program, *arguments = shlex.split(line)
        if program == "python":
            printed += subprocess.check_output([sys.executable, *arguments], text=True)
        else:
            name = program.removeprefix("minitaur-")
            assert run_command(name, *arguments, *SHORTER.get(name, [])) == 0, line

    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")
    frames, seconds = imageio_ffmpeg.count_frames_and_secs("videos/episode-0.mp4")
    assert (frames, seconds) == (11, pytest.approx(0.5, abs=0.11))
    # The exported policy ends up where the trainer's own does.
    policy = agents.Policy.load("runs/first-reach", "best")
    with envs.make("reach.py:Reach") as env:
        observ, _ = env.reset(seed=0)
        for _ in range(60):
            observ, reward, *_ = env.step(policy.act([observ])[0])
    assert float(re.search(r"is (\S+) m from", printed)[1]) == pytest.approx(-reward, abs=2e-3)
