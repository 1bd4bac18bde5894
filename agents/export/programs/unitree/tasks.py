"""What the motors should do in each period: walk by the remote, or swing to be measured."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from link import MOTORS, TRICK_BUTTONS, Orders, Reading, passive
from numpy_controller import PASSIVE, STAND, WALK, NumpyController

CONTROLLER = NumpyController.load(Path(__file__).with_name("controller.json"))
PERIOD = CONTROLLER.interface["control_period"]
DRIVEN = [list(MOTORS["name"]).index(name) for name in CONTROLLER.interface["joint_names"]]
LEGS = slice(12)
TRICKS = dict(zip(TRICK_BUTTONS, CONTROLLER.interface["tricks"].items()))  # noqa: B905
CENTRED = 0.1  # Of a stick's travel.
EASING_SECONDS = 2.0

SWEEPS, SWEEP_SECONDS = 2, 12.0
SLOWEST, FASTEST = 0.3, 6.0  # Hz
MAX_SWING = 0.2  # rad
MAX_EFFORT = 8.0  # N·m, which a joint would give if it were held at the middle of its swing.
MAX_SPEED = 2.5  # rad/s
MAX_ERROR = 0.5  # rad
MAX_TURN = 0.15  # rad, by which the trunk may tilt on its stand.


class Stop(Exception):
    """Ends the program, once the motors have damped. Its text is the cause."""


class Finished(Stop):
    pass


def eased(share: float) -> float:
    share = min(max(share, 0), 1)
    return share * share * (3 - 2 * share)


class Task:
    def __init__(self) -> None:
        self.status, self.command = PASSIVE, np.zeros(3)
        self._seconds = 0.0  # Since the motors became stiff.
        self._start: Reading

    def step(self, reading: Reading, pressed: set[str]) -> Orders:
        raise NotImplementedError

    def _hold(self, reading: Reading) -> Orders:
        """Eases every joint from where it was into its pose, while the status is positive."""
        if self.status <= PASSIVE:
            self._seconds, self._start = 0.0, reading
            return passive(reading.angles)
        self._seconds += PERIOD
        start = passive(self._start.angles).targets
        targets = start + eased(self._seconds / EASING_SECONDS) * (MOTORS["pose"] - start)
        return Orders(targets, MOTORS["stiffness"].copy(), MOTORS["damping"].copy())


class Walking(Task):
    HELP = "On the remote, A stands, X walks, and B lets the robot sink."
    HELP += "".join(f" {key.title()} performs {name!r}." for key, (name, _) in TRICKS.items())
    _mode = PASSIVE

    def step(self, reading: Reading, pressed: set[str]) -> Orders:
        if "B" in reading.buttons:
            self._mode = PASSIVE
        elif "A" in pressed:
            self._mode = STAND
        elif "X" in pressed and np.abs(reading.sticks).max() < CENTRED:
            self._mode = WALK
        elif "X" in pressed:
            print("Centre the sticks, and press X again.")
        sticks = reading.sticks if self._mode == WALK else np.zeros(3)
        self.command = sticks * CONTROLLER.interface["max_command"]
        asked = [number for key, (_, number) in TRICKS.items() if key in pressed]
        output = CONTROLLER.step(
            self._mode,
            gyro=reading.gyro,
            gravity=reading.gravity,
            angles=reading.angles[DRIVEN],
            speeds=reading.speeds[DRIVEN],
            command=self.command,
            **({"trick": asked[0]} if asked else {}),
        )
        self.status = output.status
        orders = self._hold(reading)
        if self.status > PASSIVE:
            for name, values in orders._asdict().items():
                values[DRIVEN] = getattr(output, name)
        return orders


class Measuring(Task):
    """Slow, wide swings show a motor's friction, and quick, small ones its rotor and the delay."""

    HELP = "The trunk must be fixed, with the feet in the air. A starts the routine, and B ends it."

    def step(self, reading: Reading, pressed: set[str]) -> Orders:
        if "B" in pressed and self.status == STAND:
            raise Stop("B was pressed.")
        if "A" in pressed and "B" not in reading.buttons:
            self.status = STAND
        orders = self._hold(reading)
        if self.status == PASSIVE:
            return orders
        sweep, seconds = divmod(self._seconds - EASING_SECONDS, SWEEP_SECONDS)
        if sweep >= SWEEPS:
            raise Finished("The routine is done.")
        if sweep >= 0:
            swung = orders.targets + self._swings(sweep, seconds)
            orders.targets[LEGS] = swung.clip(MOTORS["lower"], MOTORS["upper"])[LEGS]
        errors = np.abs(orders.targets - reading.angles)
        if not errors.max() < MAX_ERROR:
            raise Stop(f"{MOTORS['name'][errors.argmax()]} does not follow its target.")
        if not np.linalg.norm(reading.gravity - self._start.gravity) < MAX_TURN:
            raise Stop("The trunk moves. Fix it, with the feet in the air.")
        return orders

    def _swings(self, sweep: float, seconds: float) -> np.ndarray:
        growth = np.log(FASTEST / SLOWEST) / SWEEP_SECONDS
        rate = 2 * np.pi * SLOWEST * np.exp(growth * seconds)  # rad/s
        sizes = np.minimum(MAX_EFFORT / MOTORS["stiffness"], min(MAX_SWING, MAX_SPEED / rate))
        # Joints that swung in step could not be told apart.
        phases = rate / growth + (2.4 + sweep) * np.arange(len(sizes))
        return eased(seconds) * eased(2 * (SWEEP_SECONDS - seconds)) * sizes * np.sin(phases)
