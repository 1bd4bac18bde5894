"""How observations and actions look when a robot's left and right change places."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np


class Mirror:
    """Swaps pairs of named entries along an array's last axis, and negates some."""

    def __init__(
        self, names: Sequence[str], pairs: Mapping[str, str], negated: Collection[str] = ()
    ) -> None:
        partners = {**pairs, **{right: left for left, right in pairs.items()}}
        self._order = np.array([names.index(partners.get(name, name)) for name in names])
        self._signs = np.array([-1 if name in negated else 1 for name in names], np.int8)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        values = np.asarray(values)
        if values.shape[-1:] != self._order.shape:
            raise ValueError(f"The mirror takes {len(self._order)} values, not {values.shape}.")
        return values[..., self._order] * self._signs
