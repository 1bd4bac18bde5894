"""Writes named values, a config or a video to TensorBoard's event files."""

import contextlib
import io
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from PIL import Image
from tensorboard.plugins.hparams import summary_v2 as hparams
from tensorboard.plugins.text import summary_v2 as text

from agents.runs.errors import writing_to
from configs import Config
from configs.loading import dump_stored

_HISTOGRAM_BINS = 30


class EventWriter:
    """Every event reaches the file before the call returns, and so does any error."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._path = folder / f"events.out.tfevents.{time.time_ns()}"
        with self._plain_errors():
            folder.mkdir(parents=True, exist_ok=True)
            self._file = tf.io.TFRecordWriter(os.fsencode(self._path))
        self._write(file_version="brain.Event:2")
        # Makes TensorBoard's Python loader forget the points from `first_step` on.
        self._write(step=first_step, session_log=tf.SessionLog(status=tf.SessionLog.START))

    def add(
        self,
        step: int,
        scalars: Mapping[str, Any] | None = None,
        histograms: Mapping[str, Any] | None = None,
    ) -> None:
        """Writes numbers, and histograms of arrays of any shape, under exactly these names."""
        summary = scalar_summary(scalars or {})
        for name, array in (histograms or {}).items():
            if histogram := _histogram(array):
                summary.value.add(tag=_tag(name), histo=histogram)
        self._write(step=int(step), summary=summary)

    def add_config(self, step: int, config: Config, run_name: str) -> None:
        for summary in config_summaries(config, run_name):
            self.add_summary(summary, step)

    def add_video(self, step: int, frames: Sequence[np.ndarray], fps: float) -> None:
        self._write(step=step, summary=video_summary(frames, fps))

    def add_picture(self, step: int, name: str, picture: np.ndarray) -> None:
        png = io.BytesIO()
        Image.fromarray(picture).save(png, "PNG")
        height, width = picture.shape[:2]
        image = {"height": height, "width": width, "encoded_image_string": png.getvalue()}
        self._write(step=step, summary=tf.Summary(value=[{"tag": _tag(name), "image": image}]))

    def add_summary(self, summary: Any, step: int) -> None:
        """`summary` is a protocol buffer, serialised or not."""
        serialized = summary if isinstance(summary, bytes) else summary.SerializeToString()
        self._write(step=step, summary=tf.Summary.FromString(serialized))

    def add_graph(self, graph: tf.Graph) -> None:
        self._write(graph_def=graph.as_graph_def().SerializeToString())

    def close(self) -> None:
        with contextlib.suppress(tf.errors.OpError):  # The write that failed has reported it.
            self._file.close()

    def _write(self, **fields: Any) -> None:
        with self._plain_errors():
            self._file.write(tf.Event(wall_time=time.time(), **fields).SerializeToString())
            self._file.flush()

    @contextlib.contextmanager
    def _plain_errors(self) -> Iterator[None]:
        with writing_to(self._path):
            try:
                yield
            except tf.errors.OpError as error:
                raise OSError(error.message.rpartition("; ")[2]) from None


def _tag(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()


def _histogram(array: Any) -> dict[str, Any] | None:
    """The fields of a histogram of the finite entries, if there are any."""
    values = np.asarray(array, np.float64).ravel()
    if not (finite := np.isfinite(values)).all():
        values = values[finite]
    if not values.size:
        return None
    low, high = values.min(), values.max()
    width = (high - low) / _HISTOGRAM_BINS
    bins = ((values - low) / (width or 1)).astype(np.intp)
    counts = np.bincount(np.minimum(bins, _HISTOGRAM_BINS - 1))
    return {
        "min": low,
        "max": high,
        "num": values.size,
        "sum": values.sum(),
        "sum_squares": np.square(values).sum(),
        "bucket_limit": np.linspace(low, high, counts.size + 1)[1:].tolist(),
        "bucket": counts.tolist(),
    }


def scalar_summary(values: Mapping[str, float]) -> tf.Summary:
    entries = [{"tag": _tag(name), "simple_value": float(value)} for name, value in values.items()]
    return tf.Summary(value=entries)


def config_summaries(config: Config, run_name: str) -> list[Any]:
    """The config for the Text and HParams views."""
    # Indented, it is a Markdown code block, in which nothing is read as markup.
    block = "".join(f"    {line}\n" for line in dump_stored(config).splitlines())
    settings = {
        key: value if isinstance(value, bool | int | float | str) else str(value)
        for key, value in config.model_dump(mode="json").items()
    }
    return [text.text_pb("config", block), hparams.hparams_pb(settings, trial_id=_tag(run_name))]


def video_summary(frames: Sequence[np.ndarray], fps: float) -> tf.Summary:
    """An animated GIF for the Images view."""
    first, *rest = map(Image.fromarray, frames)
    gif = io.BytesIO()
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=1000 / fps, loop=0)
    image = {"height": first.height, "width": first.width, "encoded_image_string": gif.getvalue()}
    return tf.Summary(value=[{"tag": "video", "image": image}])
