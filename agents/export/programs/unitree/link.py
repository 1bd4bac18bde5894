"""All that speaks to Unitree's SDK. Arrays are in the order of the motors in robot.json."""

from __future__ import annotations

import importlib
import json
import math
import struct
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from unitree_sdk2py.comm.motion_switcher.motion_switcher_client import MotionSwitcherClient
from unitree_sdk2py.core.channel import ChannelPublisher, ChannelSubscriber
from unitree_sdk2py.idl import default
from unitree_sdk2py.utils.crc import CRC

ROBOT = json.loads(Path(__file__).with_name("robot.json").read_bytes())
MOTORS = {key: np.array([motor[key] for motor in ROBOT["motors"]]) for key in ROBOT["motors"][0]}
MESSAGES = importlib.import_module(f"unitree_sdk2py.idl.{ROBOT['messages']}.msg.dds_")
SEND_SECONDS = 0.004  # unitree_mujoco finds torques only on a message, and steps by 5 ms.
DAMP_SECONDS = 1.0
BUTTONS = {"A": 1 << 8, "B": 1 << 9, "X": 1 << 10}
TRICK_BUTTONS = {"up": 1 << 12, "right": 1 << 13, "down": 1 << 14, "left": 1 << 15}
BUTTONS.update(TRICK_BUTTONS)


class Reading(NamedTuple):
    gyro: np.ndarray
    gravity: np.ndarray
    angles: np.ndarray
    speeds: np.ndarray
    sticks: np.ndarray  # Forward, to the left and turning left, each from -1 to 1.
    buttons: set[str]


class Orders(NamedTuple):
    targets: np.ndarray
    stiffness: np.ndarray
    damping: np.ndarray


def passive(angles: np.ndarray) -> Orders:
    targets = np.where(np.isfinite(angles), angles, MOTORS["pose"])
    return Orders(targets, np.zeros(len(angles)), MOTORS["passive_damping"])


class Sensors:
    def __init__(self) -> None:
        self.heard = -math.inf
        self.state: Any = None
        self._subscriber = ChannelSubscriber("rt/lowstate", MESSAGES.LowState_)
        self._subscriber.Init(self._hear)

    def _hear(self, state: Any) -> None:
        self.state, self.heard = state, time.monotonic()

    def wait(self, seconds: float = 10) -> None:
        """A robot that is still starting sends zeros."""
        end = time.monotonic() + seconds
        while not (
            self.state and any(self.state.imu_state.quaternion) and self.read().angles.any()
        ):
            if time.monotonic() > end and self.state:
                sys.exit("The robot sends only zeros. Let it finish starting, and try again.")
            if time.monotonic() > end:
                sys.exit(f"No {ROBOT['model']} is heard. Check the cable, interface and --domain.")
            time.sleep(0.02)

    def read(self) -> Reading:
        state = self.state
        w, x, y, z = state.imu_state.quaternion
        motors = state.motor_state[: len(ROBOT["motors"])]
        keys, left_x, right_x, left_y = struct.unpack_from(
            "<2xH2f8xf", bytes(state.wireless_remote)
        )
        return Reading(
            gyro=np.array(state.imu_state.gyroscope),
            # A quaternion of zeros gives zeros in this form, and so is not believed.
            gravity=np.array(
                [2 * (w * y - x * z), -2 * (w * x + y * z), x**2 + y**2 - z**2 - w**2]
            ),
            angles=np.array([motor.q for motor in motors]),
            speeds=np.array([motor.dq for motor in motors]),
            sticks=np.array([left_y, -left_x, -right_x]),
            buttons={name for name, bit in BUTTONS.items() if keys & bit},
        )

    def close(self) -> None:
        self._subscriber.Close()


class Motors:
    def __init__(self, machine: int) -> None:
        """A G1 obeys only messages that repeat its own `mode_machine`."""
        self._message = getattr(default, f"{ROBOT['messages']}_msg_dds__LowCmd_")()
        if ROBOT["messages"] == "unitree_hg":
            self._message.mode_machine = machine
            self._message.mode_pr = 0  # Ankles and waist take pitch and roll, as in the URDF.
        else:
            self._message.head, self._message.level_flag = [0xFE, 0xEF], 0xFF
        self._crc = CRC()
        self._publisher = ChannelPublisher("rt/lowcmd", MESSAGES.LowCmd_)
        self._publisher.Init()

    def send(self, orders: Orders, until: float) -> None:
        """Sends them at least once, and repeats them until that time."""
        for place, values in enumerate(np.transpose(orders).tolist()):
            motor = self._message.motor_cmd[place]
            motor.mode, (motor.q, motor.kp, motor.kd) = 1, values
        self._message.crc = self._crc.Crc(self._message)
        while True:
            self._publisher.Write(self._message)
            time.sleep(min(max(until - time.monotonic(), 0), SEND_SECONDS))
            if time.monotonic() >= until:
                return

    def damp(self) -> None:
        self.send(passive(MOTORS["pose"]), time.monotonic() + DAMP_SECONDS)


def release_unitrees_controller(sensors: Sensors) -> None:
    switcher = MotionSwitcherClient()
    switcher.SetTimeout(5.0)
    switcher.Init()
    for attempt in range(10):
        code, mode = switcher.CheckMode()
        if code != 0:
            sys.exit(
                f"The robot does not say whether its own controller runs (error {code}). "
                "If it is unitree_mujoco, pass --simulator."
            )
        if not mode["name"]:
            return
        if attempt == 0:  # This also shows that the button which stops the robot works.
            print("The robot will go limp. Lay it down or hang it up, and then press B.")
            while "B" not in sensors.read().buttons:
                time.sleep(0.02)
        switcher.ReleaseMode()
        time.sleep(1)
    sys.exit("Unitree's own controller does not let go of the motors.")


def require_no_other_driver() -> None:
    heard: list[Any] = []
    subscriber = ChannelSubscriber("rt/lowcmd", MESSAGES.LowCmd_)
    subscriber.Init(heard.append)
    time.sleep(0.5)
    subscriber.Close()
    if heard:
        sys.exit("Another program is sending to the motors. End it first.")
