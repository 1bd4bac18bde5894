"""Lets our graph code run in a program that has called `tf.disable_v2_behavior()`."""

import contextlib
from collections.abc import Iterator

import tensorflow.compat.v1 as tf


@contextlib.contextmanager
def current_shapes_and_control_flow() -> Iterator[None]:
    """Within it, dimensions are integers and conditionals are subgraphs, as our code expects."""
    with contextlib.ExitStack() as stack:
        if not isinstance(tf.TensorShape([1])[0], int):
            tf.enable_v2_tensorshape()
            stack.callback(tf.disable_v2_tensorshape)
        if not tf.control_flow_v2_enabled():
            tf.enable_control_flow_v2()
            stack.callback(tf.disable_control_flow_v2)
        yield
