"""Turns named tensors into summaries whose tags are exactly those names."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import tensorflow.compat.v1 as tf

from agents.model.graph import CPU

Tensors = Mapping[str, tf.Tensor]


class Metrics(NamedTuple):
    """Named values, as tensors or as what a session made of them."""

    scalars: dict[str, Any]
    histograms: dict[str, Any]


def of(metrics: Metrics) -> tf.Tensor:
    return merge([scalars(metrics.scalars), histograms(metrics.histograms)])


def scalars(values: Tensors) -> tf.Tensor:
    with tf.device(CPU):
        numbers = [tf.cast(value, tf.float32) for value in values.values()]
        return tf.raw_ops.ScalarSummary(tags=list(values), values=tf.stack(numbers))


def histograms(values: Tensors) -> tf.Tensor:
    summaries = []
    with tf.device(CPU):
        for tag, value in values.items():
            value = tf.reshape(tf.cast(value, tf.float32), [-1])
            # The summary would raise, and hide the message of the check that knows the cause.
            finite = tf.where_v2(tf.is_finite(value), value, 0.0)
            summaries.append(tf.raw_ops.HistogramSummary(tag=tag, values=finite))
    return merge(summaries)


def merge(summaries: Sequence[tf.Tensor]) -> tf.Tensor:
    with tf.device(CPU):
        return tf.raw_ops.MergeSummary(inputs=list(summaries)) if summaries else tf.constant("")


def grouped(prefix: str, tensors: Tensors, patterns: Mapping[str, str]) -> dict[str, tf.Tensor]:
    """For each pattern, all the numbers of the tensors whose names it matches."""
    groups = {
        f"{prefix}/{group}": [
            tf.reshape(tensor, [-1]) for name, tensor in tensors.items() if re.match(pattern, name)
        ]
        for group, pattern in patterns.items()
    }
    return {tag: tf.concat(members, 0) for tag, members in groups.items() if members}
