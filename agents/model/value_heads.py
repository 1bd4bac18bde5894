"""Value heads turn a network's features into a value, and give the loss per step that trains it."""

import tensorflow.compat.v1 as tf

from agents.model.layers import Layers
from configs.sections import ValueLossSettings


class SquaredValue:
    """One number, trained on ½(return - value)²."""

    def __init__(self, settings: ValueLossSettings, features: int, layers: Layers) -> None:
        self._output = layers.dense("value/output", features, 1)

    def value(self, features: tf.Tensor) -> tf.Tensor:
        return tf.squeeze(self._output(features), 1)

    def loss(self, features: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        return 0.5 * tf.square(target - self.value(features))


class HuberValue(SquaredValue):
    """One number, trained on Huber's loss over the deviation of the batch's returns."""

    def loss(self, features: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        error = tf.abs(target - self.value(features))
        quadratic = tf.minimum(error, 1.0)
        huber = 0.5 * tf.square(quadratic) + (error - quadratic)
        return huber / (tf.math.reduce_std(target) + 1e-6)


class BucketValue:
    """A distribution over buckets that lie evenly around zero. The value is its expectation."""

    def __init__(self, settings: ValueLossSettings, features: int, layers: Layers) -> None:
        self._count, self._width = settings.value_buckets, settings.value_bucket_width
        self._output = layers.dense("value/output", features, self._count)

    def value(self, features: tf.Tensor) -> tf.Tensor:
        centers = [(index - (self._count - 1) / 2) * self._width for index in range(self._count)]
        return tf.reduce_sum(tf.nn.softmax(self._output(features)) * centers, 1)

    def loss(self, features: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """Cross-entropy with the return's bucket, or with the end bucket if it lies outside."""
        bucket = tf.floor(target / self._width + self._count / 2)
        bucket = tf.cast(tf.clip_by_value(bucket, 0, self._count - 1), tf.int32)
        return tf.nn.sparse_softmax_cross_entropy_with_logits(
            labels=bucket, logits=self._output(features)
        )


VALUE_HEADS: dict[str, type[SquaredValue] | type[BucketValue]] = {
    "squared": SquaredValue,
    "huber": HuberValue,
    "buckets": BucketValue,
}
