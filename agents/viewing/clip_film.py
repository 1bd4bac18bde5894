"""Films a clip as the robot is to perform it, without physics or a policy."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from agents.evaluation.outdir import Outdir
from agents.evaluation.setup import PlayingRecipe
from agents.viewing import video
from configs import Config
from envs.legged import MimicEnv


def film_clip(
    config: Config,
    folder: Path,
    output: str,
    size: tuple[int, int] | None,
    view: Mapping[str, float],
    slow_motion: float,
) -> str:
    """Returns what to tell of it."""
    outdir, fps = Outdir(folder, rf"clip\.{output}"), video.FPS[output]
    recipe = PlayingRecipe.of(config, view=view, size=size).drawing()
    with recipe.opened() as env, outdir.claimed():
        task = env.unwrapped
        assert isinstance(task, MimicEnv)
        motion, path = task.motion, outdir.path(f"clip.{output}")
        assert motion
        rows = np.arange(0, motion.last + 1, 1 / (fps * slow_motion * motion.period)).astype(int)
        with contextlib.closing(video.file_sink(path, fps)) as sink:
            next(sink)
            for row in rows.tolist():
                sink.send(task.picture_of_clip(row))
    lines = [
        f"The clip lasts {(len(motion.own) - 1) * motion.period:.3g} s, and "
        f"{motion.last * motion.period:.3g} s with the ways from standing and back."
    ]
    if extras := task.arguments.extra_joints:
        lines.append(f"Besides the legs, it moves {', '.join(extras)}.")
    return "\n".join([*lines, f"The video is {path}"])
