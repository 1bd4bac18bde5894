"""Finds the observations that `scale_observ: box` hides from the network."""

from collections.abc import Mapping

import numpy as np
from absl import logging

from agents.model.description import DIVISORS
from envs.spaces import Spaces

_LEAST_DEVIATION = 0.2  # Of a normalised input, which should have 1.
_ROUNDING = 1e-6  # An input that varies less than this, in its own units, is a constant.
_WIDE_RADIUS = 1e5  # In 32 bits, such a box loses small changes altogether.
_MOST_LISTED = 8


def warn_if_squashed(arrays: Mapping[str, np.ndarray], spaces: Spaces) -> None:
    count, radius = int(arrays["normalize_observ/count"]), np.abs(spaces.observ.radius).ravel()
    variance = arrays["normalize_observ/var_sum"][-radius.size :] / max(count - 1, 1)
    seen = np.sqrt(variance) / DIVISORS["box"](variance, 0)
    varies = (np.sqrt(variance) * radius > _ROUNDING) | (radius >= _WIDE_RADIUS)
    squashed = np.flatnonzero(varies & (seen < _LEAST_DEVIATION)).tolist()
    if count < 2 or not squashed:
        return
    names = spaces.labels.observation_names
    named = isinstance(names, list) and len(names) == radius.size
    listed = [
        f"{names[index] if named else f'observation[{index}]'} ({seen[index]:.2g})"  # type: ignore[index]
        for index in squashed[:_MOST_LISTED]
    ]
    more = f" and {len(squashed) - _MOST_LISTED} more" if len(squashed) > _MOST_LISTED else ""
    logging.warning(
        "With scale_observ: box, these inputs are squashed, and reach the network with a deviation "
        "far below 1: %s%s. A new run with scale_observ=statistics sees them in full.",
        ", ".join(listed),
        more,
    )
