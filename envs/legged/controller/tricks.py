"""How a walking robot is asked for a trick, stops, performs it, and is handed back."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from envs.legged.controller.data import Controller
from envs.legged.controller.pilot import Orders, Pilot
from envs.legged.controller.step import FADED, LEAST_ALERTNESS, Array, Values, any_of

# For which the legs must have stopped. In that time a crouched trunk rises, and a biped that is
# slowly tipping steps again, unless it has been numbed too soon.
CALM_SECONDS, NUMBING_SECONDS = 1.2, 4.0
PATIENCE_SECONDS = 8.0  # A robot that has not come to rest by then goes on without the trick.


class Performance(NamedTuple):
    """What the tricks make of a period."""

    is_asked: Array  # The robot is to stop, or has begun.
    has_begun: Array
    orders: Orders
    down: Array  # Where gravity should point.
    memory: Values


class Tricks:
    """All of them take a step in each period, and only that which is performed remembers it."""

    def __init__(self, pilots: Sequence[Pilot], whole: Controller) -> None:
        self._pilots, self._whole = pilots, whole
        # `number` is that of the trick that is under way. The two others are seconds.
        self.memory_sizes = dict.fromkeys(("number", "waited", "calm"), 1)
        for number, pilot in enumerate(pilots, 1):
            self.memory_sizes |= {f"{n}_{number}": size for n, size in pilot.memory_sizes.items()}

    def is_known(self, given: Values) -> Array:
        return any_of(np.equal(given["trick"], np.arange(len(self._pilots) + 1)))

    def stopping(self, before: Values, given: Values) -> tuple[dict[str, Array], Array]:
        """The inputs and the alertness with which a robot comes to stand once a trick is asked for.

        Its own steps can sway it enough to step on, so it minds that less as it waits.
        """
        asks = given.keys() & {"command", "height"}
        usual = {name: np.where(before["number"] > 0, 0, given[name]) for name in sorted(asks)}
        alertness = (1 - before["waited"] / NUMBING_SECONDS).clip(LEAST_ALERTNESS, 1.0)
        return {**given, **usual}, alertness

    def step(
        self, memory: Mapping[str, Values], given: Values, orders: Orders, holding: Array
    ) -> Performance:
        """`memory` is the whole controller's, and `orders` are those while no trick has begun."""
        before, period = memory["tricks"], self._whole.period
        has_begun, is_over = before["calm"] > CALM_SECONDS, before["waited"] > PATIENCE_SECONDS
        down = np.array([0.0, 0.0, -1.0])
        kept: dict[str, Array] = {}
        for number, pilot in enumerate(self._pilots, 1):
            assert pilot.deployment.motion
            own = {name: before[f"{name}_{number}"] for name in pilot.memory_sizes}
            after, performed, now = pilot.step(own, given, self._whole, holding)
            is_on = has_begun & np.equal(before["number"], number)
            orders, down = orders.unless(is_on, performed), np.where(is_on, now["down"], down)
            is_over = is_over | np.equal(own["phase"], pilot.deployment.motion.last)
            kept |= {f"{name}_{number}": np.where(is_on, x, 0) for name, x in after.items()}

        asked, is_asked = given["trick"].astype("float32"), before["number"] > 0
        is_new = ~np.equal(asked, memory["request"]["trick"])
        is_calm = is_asked & (has_begun | (memory["walk"]["amplitude"] < FADED))
        kept |= {
            "number": np.where(is_asked, before["number"], np.where(is_new, asked, 0)),
            "waited": np.where(is_asked & ~has_begun, before["waited"] + period, 0),
            "calm": np.where(is_calm, before["calm"] + period, 0),
        }
        kept = {name: np.where(is_over, 0, value) for name, value in kept.items()}
        return Performance(is_asked, has_begun, orders, down, kept)
