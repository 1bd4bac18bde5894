"""Reads which variables a `tf.compat.v1.train.Saver` holds, for which it has no public method.

Programs written for the original hand us a saver to say what a checkpoint should restore.
"""

from typing import Any


def variables_of(saver: Any) -> Any:
    return saver._var_list
