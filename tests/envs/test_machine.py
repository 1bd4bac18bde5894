"""Limits of containers, read from made-up /proc and cgroup files, and displays that are silent."""

import ctypes.util
import os
import socket
import sys

import pytest

from envs import machine

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Reads Linux's files.")

VERSION_2 = {
    "cgroup": "0::/jobs/7\n",
    "mountinfo": "1 0 0:1 / {}/fs rw shared:4 - cgroup2 cgroup2 rw\n",
    "fs/jobs/cpu.max": "250000 100000\n",
    "fs/jobs/memory.max": "max\n",
    "fs/jobs/7/cpu.max": "max 100000\n",
    "fs/jobs/7/memory.max": "5000\n",
}
VERSION_1_IN_A_CONTAINER = {
    "cgroup": "4:memory:/docker/a\n3:cpuset:/other\n2:cpu,cpuacct:/docker/a\n0::/\n",
    "mountinfo": "1 0 0:1 /docker/a {0}/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
    "2 0 0:2 /docker/a {0}/memory rw - cgroup cgroup rw,memory\n",
    "cpu/cpu.cfs_quota_us": "150000\n",
    "cpu/cpu.cfs_period_us": "50000\n",
    "memory/memory.limit_in_bytes": "5000\n",
}


@pytest.fixture
def pretend(tmp_path, monkeypatch):
    def pretend(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text.format(tmp_path))

    monkeypatch.setattr(machine, "_THIS_PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(8)))
    return pretend


@pytest.mark.parametrize("files", [VERSION_2, VERSION_1_IN_A_CONTAINER])
def test_a_control_groups_limits_hold(pretend, files):
    pretend(files)
    assert (machine.usable_cores(), machine.usable_memory()) == (3, 5000)


def test_without_a_quota_the_affinity_holds(pretend):
    assert machine.usable_cores() == 8
    pretend(VERSION_1_IN_A_CONTAINER | {"cpu/cpu.cfs_quota_us": "-1\n"})
    assert machine.usable_cores() == 8


@pytest.mark.skipif(not ctypes.util.find_library("X11"), reason="Needs Xlib.")
def test_a_display_that_accepts_and_stays_silent_does_not_answer(monkeypatch):
    monkeypatch.setattr(machine, "_DISPLAY_SECONDS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("DISPLAY", f"127.0.0.1:{silent.getsockname()[1] - 6000}")
        assert not machine.display_answers()
        silent.settimeout(0)
        silent.accept()[0].close()  # It was asked.
