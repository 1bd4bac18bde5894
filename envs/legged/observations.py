"""What the policy and the value function see, entry by entry."""

import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import gymnasium
import numpy as np

from envs.legged.arguments import LEGS
from envs.legged.model import OTHER_SIDE, QuadrupedModel

_XYZ = ("x", "y", "z")
_COMMAND = ("forward", "left", "turn")
_ARROW, _AXIS, _TRAVEL = (1, -1, 1), (-1, 1, -1), (1, -1, -1)  # How each kind of triple mirrors.
_NOISE_ROWS = 128  # Steps' worth of noise that are drawn at once.

Observation = dict[str, np.ndarray]


class _Block(NamedTuple):
    name: str
    parts: Sequence[str]
    signs: Sequence[float] | np.ndarray  # In the mirror image,
    order: Sequence[int] | np.ndarray | None = None  # in which entries may also change places.
    noise: float = 0.0  # The largest error of the sensor.
    zero: float | np.ndarray = 0.0  # The true value at which the entry is zero.


class Layout:
    """One key of the observation."""

    def __init__(self, blocks: Sequence[_Block]) -> None:
        self.names = [f"{block.name}_{part}" for block in blocks for part in block.parts]
        self.noise = np.array([block.noise for block in blocks for _ in block.parts])
        self.zero = np.concatenate([np.resize(block.zero, len(block.parts)) for block in blocks])
        self.space = gymnasium.spaces.Box(-np.inf, np.inf, (len(self.names),))
        self._signs = np.concatenate([block.signs for block in blocks]).astype(np.float32)
        self._order: list[int] = []
        for block in blocks:
            order = range(len(block.parts)) if block.order is None else block.order
            self._order += [len(self._order) + index for index in order]

    def mirror(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(values)[..., self._order] * self._signs


def layouts(model: QuadrupedModel) -> dict[str, Layout]:
    joints = model.joint_names, model.mirror_signs, model.mirror_order
    feet = LEGS, (1, 1, 1, 1), OTHER_SIDE
    sensors = [
        _Block("gyro", _XYZ, _AXIS, noise=0.2),
        _Block("gravity", _XYZ, _ARROW, noise=0.05),
        _Block("angle", *joints, noise=0.02, zero=model.pose),
        _Block("speed", *joints, noise=1.5),
        _Block("action", *joints),
        _Block("command", _COMMAND, _TRAVEL),
        _Block("clock", ("sine", "cosine"), (-1, -1)),  # The mirror image is half a stride on.
    ]
    privileged = [
        _Block("velocity", _XYZ, _ARROW),
        _Block("true_gyro", _XYZ, _AXIS),
        _Block("true_gravity", _XYZ, _ARROW),
        _Block("motion", _COMMAND, _TRAVEL),
        _Block("trunk", ("height",), (1,)),
        _Block("contact", *feet),
        _Block("foot_height", *feet),
        _Block("ground", *feet),
        _Block("drawn", ("friction", "trunk_mass", "motor_strength", "latency"), (1, 1, 1, 1)),
        _Block("terrain", ("level",), (1,)),
    ]
    return {"privileged": Layout(privileged), "sensors": Layout(sensors)}


class Observer:
    """Makes one episode's observations from true values."""

    def __init__(
        self, layouts: Mapping[str, Layout], noise_factor: float, random: np.random.Generator
    ) -> None:
        self._noise = noise_factor * np.concatenate([each.noise for each in layouts.values()])
        self._zero = np.concatenate([each.zero for each in layouts.values()])
        self._split = len(layouts["privileged"].names)
        self._format = f"{len(self._zero)}f"
        self._random = random
        self._offsets: list[np.ndarray] = []

    def observe(self, *values: float) -> Observation:
        if not self._offsets:
            noise = self._noise * self._random.uniform(-1, 1, (_NOISE_ROWS, len(self._noise)))
            self._offsets = list((noise - self._zero).astype(np.float32))
        # Packing is several times as fast as np.array.
        entries = (
            np.frombuffer(struct.pack(self._format, *values), np.float32) + self._offsets.pop()
        )
        return {"privileged": entries[: self._split], "sensors": entries[self._split :]}
