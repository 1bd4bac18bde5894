"""Plays a checkpoint's episodes into videos, a window or only scores."""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from absl import logging

from agents.playback import video
from agents.playback.episodes import Episode, Watcher, play
from agents.playback.opening import require_matching_sizes
from agents.runs.checkpoints import Checkpoint
from agents.runs.errors import writing_to
from agents.runs.files import replacing
from configs import Config
from envs.group import EnvRecipe
from envs.pool import WorkerPool
from envs.quiet import silenced
from envs.workers import InProcessWorker, ProcessWorker, usable_cores


@dataclasses.dataclass(frozen=True)
class Showing:
    outdir: Path | None = None
    episodes: int = 1
    agents: int | None = None  # By default one per usable core.
    seed: int = 0
    output: Literal["mp4", "gif", "window"] | None = None
    env_processes: bool = True
    make_env: Callable[..., Any] | None = None  # In place of `config.env`.


def show(config: Config, checkpoint: Checkpoint, showing: Showing) -> list[Episode]:
    recipe = EnvRecipe(showing.make_env or config.env, config.env_args, config.max_length)
    spaces = recipe.probe()
    require_matching_sizes(checkpoint, config, spaces)
    if showing.outdir:
        with writing_to(showing.outdir):
            showing.outdir.mkdir(parents=True, exist_ok=True)
    if showing.output:
        mode = "human" if showing.output == "window" else "rgb_array"
        recipe = dataclasses.replace(recipe, env_args={**config.env_args, "render_mode": mode})
    agents = 1 if showing.output == "window" else showing.agents or usable_cores()
    slots = range(min(agents, showing.episodes))
    in_process = showing.output == "window" or not showing.env_processes
    size = 1 if in_process else min(len(slots), usable_cores())
    worker = InProcessWorker if in_process else ProcessWorker
    with WorkerPool(recipe, spaces, size, worker, config.worker_timeout) as pool:
        pool.open(slots)
        with silenced():
            from agents.playback.actor import Actor
        actor = Actor.restore(config, checkpoint)
        logging.info("Playing the policy of step %s.", f"{checkpoint.step:,}")
        # Two numbers where evaluation has one, so these are not the episodes that chose `best`.
        seed, watch = [showing.seed, 2**31], _watcher(pool, showing)
        episodes = play(actor, pool, slots, showing.episodes, seed, config.eval_temperature, watch)
    if showing.outdir:
        scores = {"scores": [e.score for e in episodes], "lengths": [e.length for e in episodes]}
        with replacing(showing.outdir / "scores.json") as file:
            file.write(json.dumps(scores).encode() + b"\n")
    return episodes


def _watcher(pool: WorkerPool, showing: Showing) -> Watcher:
    outdir, suffix = showing.outdir, showing.output
    if suffix == "window":
        return video.Window(pool)
    if not (outdir and suffix):
        return lambda episodes: None
    return video.Filming(
        pool,
        video.GIF_FPS if suffix == "gif" else video.MP4_FPS,
        lambda number, fps: video.file_sink(outdir / f"episode-{number}.{suffix}", fps),
    )
