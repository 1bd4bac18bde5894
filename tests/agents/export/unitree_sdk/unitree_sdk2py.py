"""Stands in for Unitree's SDK and a robot, whose stiff joints go straight to their targets.

Its clock moves only when the program sleeps. $SCENE is JSON: the attributes of `robot` at the
start, and under `events` those that change at so many seconds after the first message. Each
process writes the messages that it sends to a file named after its script.
"""

import json
import os
import random
import select
import signal
import struct
import sys
import time
import zlib
from pathlib import Path
from types import SimpleNamespace as Bag

KEYS = {"A": 0x01, "B": 0x02, "X": 0x04, "^": 0x10}  # In the remote's fourth byte.
IS_GUARD = Path(sys.argv[0]).stem == "guard"
robot = Bag(now=0.0, first=None, listeners={}, sent=Path(f"{Path(sys.argv[0]).stem}.jsonl"))
vars(robot).update(keys="", lx=0, ly=0, rx=0, quaternion=[1, 0, 0, 0], gyro=[0, 0, 0], stuck=None)
vars(robot).update(silent=False, zeros_until=0, releases_needed=0, code=0, rival=False, events=[])
vars(robot).update(signal=None, broken=False, pause=0, patience=30, speeds=[0] * 35, noise=1e-4)
vars(robot).update(json.loads(os.environ["SCENE"]))


def _state():
    def noisy(values):
        is_up = robot.now >= robot.zeros_until
        return [is_up * (each + random.gauss(0, robot.noise)) for each in values]

    remote = bytearray(40)
    remote[3] = sum(KEYS[key] for key in robot.keys)
    for place, value in {4: robot.lx, 8: robot.rx, 12: 0.77, 20: robot.ly}.items():
        remote[place : place + 4] = struct.pack("<f", value)
    motors = [Bag(q=q, dq=dq) for q, dq in zip(noisy(robot.angles), robot.speeds, strict=False)]
    state = Bag(
        imu_state=Bag(quaternion=noisy(robot.quaternion), gyroscope=noisy(robot.gyro)),
        motor_state=None if robot.broken else motors,
        wireless_remote=list(remote),
    )
    return Bag(**vars(state), mode_machine=5) if robot.messages == "unitree_hg" else state


def _sleep(seconds):
    robot.now += max(seconds, 0.005)
    if IS_GUARD:
        return
    while (
        robot.events and robot.first is not None and robot.now >= robot.first + robot.events[0][0]
    ):
        vars(robot).update(robot.events.pop(0)[1])
    if robot.pause:  # Until the guard has taken over.
        while not Path("guard.jsonl").exists():
            _real_sleep(0.02)
        robot.now, robot.pause = robot.now + robot.pause, 0
    if name := robot.signal:
        robot.signal = None
        if name == "SIGHUP":  # The terminal is gone too.
            os.close(1)
        os.kill(os.getpid(), getattr(signal, name))
    if not robot.silent and (hear := robot.listeners.get(("rt/lowstate", robot.messages))):
        hear(_state())
    if robot.rival and (hear := robot.listeners.get(("rt/lowcmd", robot.messages))):
        hear(Bag())


def _select(read, write, other, seconds):
    """The guard waits on a real pipe, and a busy machine must not pass for a stall."""
    return _real_select(read, write, other, seconds * robot.patience)


_real_sleep, _real_select = time.sleep, select.select
time.sleep, time.monotonic, select.select = _sleep, lambda: robot.now, _select


def _checksum(message):
    return zlib.crc32(repr(vars(message) | {"crc": 0}).encode())


class ChannelSubscriber:
    def __init__(self, topic, kind):
        self.key = topic, kind

    def Init(self, handler):
        robot.listeners[self.key] = handler

    def Close(self):
        del robot.listeners[self.key]


class ChannelPublisher:
    def __init__(self, topic, kind):
        assert (topic, kind) == ("rt/lowcmd", robot.messages)

    def Init(self):
        pass

    def Write(self, message):
        assert message.crc == _checksum(message) and not robot.releases_needed
        robot.first = robot.now if robot.first is None else robot.first
        motors = [[m.mode, m.q, m.kp, m.kd] for m in message.motor_cmd]
        for place, (_, target, stiffness, _) in enumerate(motors):
            if stiffness and place != robot.stuck:
                robot.angles[place] = target
        line = vars(message) | {"time": robot.now - robot.first, "motor_cmd": motors}
        with robot.sent.open("a") as file:
            print(json.dumps(line | {"network": robot.network}), file=file)


class MotionSwitcherClient:
    SetTimeout = Init = lambda *_: None

    def CheckMode(self):
        return robot.code, None if robot.code else {"name": "ai" if robot.releases_needed else ""}

    def ReleaseMode(self):
        assert "B" in robot.keys
        robot.releases_needed -= 1
        return 0, None


def _command(count, **fields):
    return Bag(motor_cmd=[Bag(mode=0, q=0, kp=0, kd=0) for _ in range(count)], crc=0, **fields)


for name, members in {
    "core.channel": {
        "ChannelFactoryInitialize": lambda *network: setattr(robot, "network", network),
        "ChannelPublisher": ChannelPublisher,
        "ChannelSubscriber": ChannelSubscriber,
    },
    "comm.motion_switcher.motion_switcher_client": {"MotionSwitcherClient": MotionSwitcherClient},
    "utils.crc": {"CRC": lambda: Bag(Crc=_checksum)},
    "idl": {
        "default": Bag(
            unitree_go_msg_dds__LowCmd_=lambda: _command(20, head=[0, 0], level_flag=0),
            unitree_hg_msg_dds__LowCmd_=lambda: _command(35, mode_pr=0, mode_machine=0),
        )
    },
    "idl.unitree_go.msg.dds_": dict.fromkeys(("LowCmd_", "LowState_"), "unitree_go"),
    "idl.unitree_hg.msg.dds_": dict.fromkeys(("LowCmd_", "LowState_"), "unitree_hg"),
}.items():
    parts = f"{__name__}.{name}".split(".")
    for length in range(2, len(parts) + 1):
        module = sys.modules.setdefault(".".join(parts[:length]), type(sys)(parts[length - 1]))
    vars(module).update(members)
