"""Running statistics in the graph."""

from typing import Any

import tensorflow.compat.v1 as tf

from agents.model import summaries
from agents.model.description import DIVISORS
from agents.model.graph import variable


class StreamingNormalize:
    """Centres, scales and clips values like `template` by the statistics of those seen so far.

    The count has 64 bits and the sums double precision, so that long runs stay exact.
    """

    def __init__(
        self,
        template: tf.Tensor,
        center: bool = True,
        scale: bool = True,
        clip: float | None = 10,
        name: str = "normalize",
    ) -> None:
        self._center, self._scale, self.clip, self._name = center, scale, clip, name
        self.count = variable(f"{name}/count", tf.zeros((), tf.int64))
        self.mean = variable(f"{name}/mean", tf.zeros(template.shape, tf.float64))
        self.var_sum = variable(f"{name}/var_sum", tf.zeros(template.shape, tf.float64))
        self.variables = [self.count, self.mean, self.var_sum]
        self.divisor = DIVISORS["box"]

    def transform(self, value: tf.Tensor) -> tf.Tensor:
        """Normalises one value or any batch of them."""
        value = tf.convert_to_tensor(value)
        if self._center:
            value -= tf.cast(self.mean, tf.float32)
        if self._scale:
            value /= self.std()
        return tf.clip_by_value(value, -self.clip, self.clip) if self.clip else value

    def update(self, value: tf.Tensor) -> tf.Tensor:
        """Takes in one value or a batch. Returns a summary of their mean."""
        with tf.control_dependencies([self.take_in(value)]):
            return summaries.scalars({f"{self._name}/value": tf.reduce_mean(value)})

    def take_in(self, value: tf.Tensor) -> tf.Operation:
        """`update` without the summary."""
        batch = tf.cast(tf.reshape(value, [-1, *self.mean.shape]), tf.float64)
        count = self.count + tf.shape(batch, out_type=tf.int64)[0]
        old_mean = self.mean.read_value()
        deviation = batch - old_mean
        mean = old_mean + tf.reduce_sum(deviation, 0) / tf.cast(count, tf.float64)
        spread = tf.reduce_sum(deviation * (batch - mean), 0)
        return tf.group(
            self.count.assign(count, read_value=False),
            self.mean.assign(mean, read_value=False),
            self.var_sum.assign_add(spread, read_value=False),
        )

    def reset(self) -> tf.Operation:
        return tf.group(*(each.assign(tf.zeros_like(each)) for each in self.variables))

    def statistics(self) -> dict[str, tf.Tensor]:
        return {f"{self._name}/mean": self.mean, f"{self._name}/stddev": self.std()}

    def summary(self) -> tf.Tensor:
        write = summaries.histograms if self.mean.shape.rank else summaries.scalars
        return write(self.statistics())

    def std(self) -> tf.Tensor:
        """The divisor: 1 until two values have been seen."""
        count = tf.cast(self.count, tf.float64)
        std = self.divisor(self.var_sum / tf.maximum(count - 1, 1), self.mean)
        return tf.where_v2(count > 1, tf.cast(std, tf.float32), 1.0)


class StreamingMean:
    """The mean of the values submitted since it was last cleared."""

    def __init__(self, shape: Any, dtype: tf.DType) -> None:
        self._sum = variable("mean_temporary/sum", lambda: tf.zeros(shape, dtype))
        self.count = variable("mean_temporary/count", lambda: tf.zeros((), tf.int64))

    @property
    def value(self) -> tf.Tensor:
        return self._sum / tf.cast(self.count, self._sum.dtype)

    def submit(self, value: tf.Tensor) -> tf.Operation:
        """Takes in one value or a batch."""
        batch = tf.reshape(value, [-1, *self._sum.shape])
        return tf.group(
            self._sum.assign_add(tf.reduce_sum(batch, 0)),
            self.count.assign_add(tf.shape(batch, out_type=tf.int64)[0]),
        )

    def clear(self) -> tf.Tensor:
        """Returns the mean and forgets the values."""
        value = self.value
        with tf.control_dependencies([value]):
            cleared = [each.assign(tf.zeros_like(each)) for each in (self._sum, self.count)]
        with tf.control_dependencies(cleared):
            return tf.identity(value)
