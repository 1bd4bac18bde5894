"""A policy in its skill, as a part of a whole controller."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from envs.legged.controller.data import Controller
from envs.legged.controller.deployment import Deployment
from envs.legged.controller.observations import observe, sensor_terms
from envs.legged.controller.performing import skill_of
from envs.legged.controller.step import Array, Values


class Orders(NamedTuple):
    targets: Array
    stiffness: Array
    damping: Array

    def unless(self, condition: Array, other: "Orders") -> "Orders":
        return Orders(*(np.where(condition, *pair) for pair in zip(other, self, strict=True)))


class Pilot:
    """`network` takes an observation and its memory. It gives `action`, `next_memory` and, if the
    deployment says that it estimates the velocity, `estimate`.
    """

    def __init__(
        self, deployment: Deployment, network: Callable[[Array, Array], Values], memory_size: int
    ) -> None:
        self.deployment, self.skill = deployment, skill_of(deployment.controller, deployment.motion)
        self._network = network
        self._terms = sensor_terms(deployment.body, deployment.controller)
        self.memory_sizes = self.skill.memory_sizes | {"network": memory_size}

    def step(
        self,
        memory: Values,
        given: Values,
        whole: Controller,
        holding: Array,
        alertness: Array = 1.0,
    ) -> tuple[Values, Orders, Values]:
        """What to remember, the orders, and what the skill and the network made of the inputs.

        `given` and the orders have the joints of `whole`. Those that this policy lacks get the
        targets in `holding`.
        """
        own = self.deployment.controller
        choice = _choice(whole.joints, own.joints)
        if own.joints != whole.joints:
            given = {**given, **{n: np.vecmat(given[n], choice) for n in ("angles", "speeds")}}
        remembered = {name: memory[name] for name in self.skill.memory_sizes}
        now = self.skill.before(remembered, given, alertness)
        acted = self._network(observe(self._terms, now), memory["network"])
        after, targets = self.skill.after(now, acted["action"])
        orders = Orders(targets, own.stiffness, own.damping)
        if own.joints != whole.joints:
            pairs = zip(orders, (holding, whole.stiffness, whole.damping), strict=True)
            is_held = 1 - choice.sum(1)
            orders = Orders(*(np.vecmat(mine, choice.T) + is_held * rest for mine, rest in pairs))
        return after | {"network": acted["next_memory"]}, orders, {**now, **acted}


def _choice(among: Sequence[str], chosen: Sequence[str]) -> np.ndarray:
    """The matrix that takes a number for each of `among` to one for each of `chosen`."""
    return np.array([[name == each for each in chosen] for name in among], float)


class Pilots(NamedTuple):
    """The policies of one controller."""

    main: Pilot
    getup: Pilot | None = None
    tricks: Mapping[str, Pilot] = {}  # By name.

    @property
    def deployment(self) -> Deployment:
        main, tricks = self.main.deployment, {n: p.deployment for n, p in self.tricks.items()}
        return main.with_tricks(tricks) if tricks else main
