"""Finds the observations that either way of scaling hides from the network."""

from collections.abc import Mapping

import numpy as np
from absl import logging

from agents.model.description import DIVISORS
from envs.spaces import Spaces

_LEAST_DEVIATION = 0.2  # Of a normalised input, which should have 1.
_ROUNDING = 1e-6  # An input that varies less than this, in its own units, is a constant.
_WIDE_RADIUS = 1e5  # In 32 bits, such a box loses small changes altogether.
_NARROW_SHARE = 1e-6  # Of a box's distance from zero. 32 bits have about ten steps in this much.
_MOST_LISTED = 8


def warn_if_too_fine(spaces: Spaces) -> None:
    """For `scale_observ: statistics`, which rounds observations to 32 bits in their own units."""
    box = spaces.observ
    width = box.upper - box.lower
    fine = np.flatnonzero((width > 0) & (width < _NARROW_SHARE * np.abs(box.lower))).tolist()
    if fine:
        logging.warning(
            "These inputs have a box that is tiny beside its distance from zero, so rounding hides "
            "their changes: %s. Subtract the offset in the environment, or set scale_observ=box.",
            _listed([_name(spaces, index) for index in fine]),
        )


def warn_if_squashed(arrays: Mapping[str, np.ndarray], spaces: Spaces) -> None:
    count, radius = int(arrays["normalize_observ/count"]), np.abs(spaces.observ.radius).ravel()
    variance = arrays["normalize_observ/var_sum"][-radius.size :] / max(count - 1, 1)
    seen = np.sqrt(variance) / DIVISORS["box"](variance, 0)
    varies = (np.sqrt(variance) * radius > _ROUNDING) | (radius >= _WIDE_RADIUS)
    squashed = np.flatnonzero(varies & (seen < _LEAST_DEVIATION)).tolist()
    if count < 2 or not squashed:
        return
    logging.warning(
        "With scale_observ: box, these inputs are squashed, and reach the network with a deviation "
        "far below 1: %s. A new run with scale_observ=statistics sees them in full.",
        _listed([f"{_name(spaces, index)} ({seen[index]:.2g})" for index in squashed]),
    )


def _name(spaces: Spaces, index: int) -> str:
    names = spaces.labels.observation_names
    if isinstance(names, list) and len(names) == spaces.observ_size:
        return str(names[index])
    return f"observation[{index}]"


def _listed(inputs: list[str]) -> str:
    more = f" and {len(inputs) - _MOST_LISTED} more" if len(inputs) > _MOST_LISTED else ""
    return ", ".join(inputs[:_MOST_LISTED]) + more
