"""Writes TensorBoard's event files, and builds the summaries that come from outside the graph."""

import io
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from PIL import Image
from tensorboard.plugins.hparams import summary_v2 as hparams
from tensorboard.plugins.text import summary_v2 as text

from configs import Config
from configs.loading import dump_stored


class EventWriter:
    """Every event reaches the file before the call returns, and so does any error."""

    def __init__(self, folder: Path, first_step: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._file = tf.io.TFRecordWriter(str(folder / f"events.out.tfevents.{time.time_ns()}"))
        self._write(file_version="brain.Event:2")
        # Makes TensorBoard forget what a killed run logged after its last checkpoint.
        self._write(step=first_step, session_log=tf.SessionLog(status=tf.SessionLog.START))

    def add_summary(self, summary: Any, step: int) -> None:
        """`summary` is a protocol buffer, serialised or not."""
        serialized = summary if isinstance(summary, bytes) else summary.SerializeToString()
        self._write(step=step, summary=tf.Summary.FromString(serialized))

    def add_graph(self, graph: tf.Graph) -> None:
        self._write(graph_def=graph.as_graph_def().SerializeToString())

    def _write(self, **fields: Any) -> None:
        self._file.write(tf.Event(wall_time=time.time(), **fields).SerializeToString())
        self._file.flush()


def scalar_summary(values: Mapping[str, float]) -> tf.Summary:
    return tf.Summary(value=[{"tag": tag, "simple_value": value} for tag, value in values.items()])


def read_scalars(summary: bytes) -> dict[str, float]:
    values = tf.Summary.FromString(summary).value
    return {each.tag: each.simple_value for each in values if each.HasField("simple_value")}


def config_summaries(config: Config, run_name: str) -> list[Any]:
    """The config for the Text and HParams views."""
    # Indented, it is a Markdown code block, in which nothing is read as markup.
    block = "".join(f"    {line}\n" for line in dump_stored(config).splitlines())
    settings = {
        key: value if isinstance(value, bool | int | float | str) else str(value)
        for key, value in config.model_dump(mode="json").items()
    }
    return [text.text_pb("config", block), hparams.hparams_pb(settings, trial_id=run_name)]


def video_summary(frames: Sequence[np.ndarray], fps: float) -> tf.Summary:
    """An animated GIF for the Images view."""
    first, *rest = map(Image.fromarray, frames)
    gif = io.BytesIO()
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=1000 / fps, loop=0)
    image = {"height": first.height, "width": first.width, "encoded_image_string": gif.getvalue()}
    return tf.Summary(value=[{"tag": "video", "image": image}])
