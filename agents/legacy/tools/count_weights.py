"""Counts a graph's trainable numbers."""

import re
from typing import Any


def count_weights(scope: str | None = None, exclude: str | None = None, graph: Any = None) -> int:
    """Counts those within `scope`, less the variables whose names match the pattern `exclude`."""
    import tensorflow.compat.v1 as tf

    prefix = f"{scope.rstrip('/')}/" if scope else ""
    trainable = (graph or tf.get_default_graph()).get_collection(tf.GraphKeys.TRAINABLE_VARIABLES)
    return sum(
        each.shape.num_elements()
        for each in trainable
        if each.name.startswith(prefix) and not (exclude and re.match(exclude, each.name))
    )
