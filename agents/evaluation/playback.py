"""Plays a checkpoint's episodes into videos, a window or only scores."""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from absl import logging

from agents.evaluation import video
from agents.evaluation.episodes import Episode, Watcher, play
from agents.runs.checkpoints import Checkpoint
from agents.runs.errors import writing_to
from agents.runs.files import replacing
from agents.runs.opening import require_matching_sizes
from configs import Config
from envs.machine import usable_cores
from envs.quiet import silenced
from envs.vector.group import EnvRecipe
from envs.vector.pool import WorkerPool
from envs.vector.workers import InProcessWorker, ProcessWorker


@dataclasses.dataclass(frozen=True)
class PlaybackOptions:
    outdir: Path | None = None
    episodes: int = 1
    agents: int | None = None  # By default one per usable core.
    seed: int = 0
    output: Literal["mp4", "gif", "window"] | None = None
    env_processes: bool = True
    make_env: Callable[..., Any] | None = None  # In place of `config.env`.


def show(config: Config, checkpoint: Checkpoint, options: PlaybackOptions) -> list[Episode]:
    recipe = EnvRecipe(options.make_env or config.env, config.env_args, config.max_length)
    spaces = recipe.probe()
    require_matching_sizes(checkpoint, config, spaces)
    if options.outdir:
        with writing_to(options.outdir):
            options.outdir.mkdir(parents=True, exist_ok=True)
    if options.output:
        mode = "human" if options.output == "window" else "rgb_array"
        recipe = dataclasses.replace(recipe, env_args={**config.env_args, "render_mode": mode})
    agents = 1 if options.output == "window" else options.agents or usable_cores()
    slots = range(min(agents, options.episodes))
    in_process = options.output == "window" or not options.env_processes
    size = 1 if in_process else min(len(slots), usable_cores())
    worker = InProcessWorker if in_process else ProcessWorker
    with WorkerPool(recipe, spaces, size, worker, config.worker_timeout) as pool:
        pool.open(slots)
        with silenced():
            from agents.evaluation.actor import Actor
        actor = Actor.restore(config, checkpoint)
        logging.info("Playing the policy of step %s.", f"{checkpoint.step:,}")
        # Two numbers where evaluation has one, so these are not the episodes that chose `best`.
        seed, watch = [options.seed, 2**31], _watcher(pool, options)
        episodes = play(actor, pool, slots, options.episodes, seed, config.eval_temperature, watch)
    if options.outdir:
        scores = {"scores": [e.score for e in episodes], "lengths": [e.length for e in episodes]}
        with replacing(options.outdir / "scores.json") as file:
            file.write(json.dumps(scores).encode() + b"\n")
    return episodes


def _watcher(pool: WorkerPool, options: PlaybackOptions) -> Watcher:
    outdir, suffix = options.outdir, options.output
    if suffix == "window":
        return video.Window(pool)
    if not (outdir and suffix):
        return lambda episodes: None
    return video.Filming(
        pool,
        video.GIF_FPS if suffix == "gif" else video.MP4_FPS,
        lambda number, fps: video.file_sink(outdir / f"episode-{number}.{suffix}", fps),
    )
