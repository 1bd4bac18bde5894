"""Storage for transitions, in variables of the graph."""

from collections.abc import Sequence
from typing import Any

import tensorflow.compat.v1 as tf

from agents.model.graph import variable


class EpisodeMemory:
    """`capacity` rows of up to `max_length` transitions, each a sequence of tensors as `template`.

    `rows` is a vector of row numbers and defaults to all. What lies past a row's length is junk.
    """

    def __init__(self, template: Sequence[Any], capacity: int, max_length: int, scope: str) -> None:
        self._capacity = capacity
        self._max_length = max_length
        self._length = variable(f"{scope}/length", tf.zeros(capacity, tf.int32))
        self._buffers = [
            variable(
                f"{scope}/buffer_{index}", tf.zeros([capacity, max_length, *each.shape], each.dtype)
            )
            for index, each in enumerate(template)
        ]

    def length(self, rows: tf.Tensor | None = None) -> tf.Tensor:
        return tf.gather(self._length, self._rows(rows))

    def append(
        self, transitions: Sequence[tf.Tensor], rows: tf.Tensor | None = None
    ) -> tf.Operation:
        """Adds one transition to each row. Fails if a row is full."""
        rows = self._rows(rows)
        length = self.length(rows)
        positions = tf.stack([rows, length], 1)
        writes = [
            tf.raw_ops.ResourceScatterNdUpdate(ref=buffer.handle, indices=positions, updates=values)
            for buffer, values in zip(self._buffers, transitions, strict=True)
            if buffer.shape.num_elements()
        ]
        with tf.control_dependencies(writes):
            return self._set_length(rows, length + 1)

    def fill_last(self, field: int, value: int, rows: tf.Tensor) -> tf.Operation:
        """Sets one field of each row's latest transition, if it has one and the field is zero."""
        length, buffer = self.length(rows), self._buffers[field]
        positions = tf.stack([self._rows(rows), tf.maximum(length - 1, 0)], 1)
        old = buffer.gather_nd(positions)
        new = tf.where_v2((length > 0) & tf.equal(old, 0), value, old)
        return tf.raw_ops.ResourceScatterNdUpdate(ref=buffer.handle, indices=positions, updates=new)

    def replace(
        self, episodes: Sequence[tf.Tensor], length: tf.Tensor, rows: tf.Tensor | None = None
    ) -> tf.Operation:
        """Overwrites whole rows."""
        rows = self._rows(rows)
        fits = tf.assert_less_equal(length, self._max_length, message="max length exceeded")
        with tf.control_dependencies([fits]):
            writes = [
                tf.scatter_update(buffer, rows, values).op
                for buffer, values in zip(self._buffers, episodes, strict=True)
            ]
        with tf.control_dependencies(writes):
            return self._set_length(rows, length)

    def data(self, rows: tf.Tensor | None = None) -> tuple[list[tf.Tensor], tf.Tensor]:
        """The padded rows, [rows, max_length, ...], and their lengths."""
        rows = self._rows(rows)
        return [tf.gather(buffer, rows) for buffer in self._buffers], self.length(rows)

    def packed(self, rows: tf.Tensor | None = None) -> tuple[list[tf.Tensor], tf.Tensor]:
        """The real steps only, row after row, as [steps, ...], and each one's place in its row."""
        rows = self._rows(rows)
        real = tf.where(tf.sequence_mask(self.length(rows)))
        index, time = tf.unstack(tf.cast(real, tf.int32), 2, 1)
        positions = tf.stack([tf.gather(rows, index), time], 1)
        return [
            buffer.gather_nd(positions)
            if buffer.shape.num_elements()
            else tf.zeros([tf.size(time), *buffer.shape[2:]], buffer.dtype)
            for buffer in self._buffers
        ], time

    def clear(self, rows: tf.Tensor | None = None) -> tf.Operation:
        rows = self._rows(rows)
        return self._set_length(rows, tf.zeros_like(rows))

    def _rows(self, rows: tf.Tensor | None) -> tf.Tensor:
        return tf.range(self._capacity) if rows is None else tf.convert_to_tensor(rows, tf.int32)

    def _set_length(self, rows: tf.Tensor, length: tf.Tensor) -> tf.Operation:
        return tf.raw_ops.ResourceScatterUpdate(
            resource=self._length.handle, indices=rows, updates=length
        )


class StepStore:
    """Up to `capacity` steps without padding. Use it where operations run in order."""

    def __init__(self, template: Sequence[Any], capacity: int, scope: str) -> None:
        self.size = variable(f"{scope}/size", 0)
        self._buffers = [
            variable(f"{scope}/buffer_{index}", tf.zeros([capacity, *each.shape], each.dtype))
            for index, each in enumerate(template)
        ]

    def extend(self, steps: Sequence[tf.Tensor]) -> None:
        count = tf.shape(steps[0])[0]
        positions = self.size + tf.range(count)
        for buffer, values in zip(self._buffers, steps, strict=True):
            tf.raw_ops.ResourceScatterUpdate(
                resource=buffer.handle, indices=positions, updates=values
            )
        self.size.assign_add(count)

    def column(self, field: int) -> tf.Tensor:
        return tf.gather(self._buffers[field], tf.range(self.size))

    def take(self, count: tf.Tensor) -> list[tf.Tensor]:
        """Removes the oldest `count` steps and returns them."""
        taken, left = (
            [tf.gather(buffer, positions) for buffer in self._buffers]
            for positions in (tf.range(count), tf.range(count, self.size))
        )
        self.size.assign(0)
        self.extend(left)
        return taken
