"""What all commands share: a terminal that closes, and flags as people paste them."""

import os
import signal
import subprocess
import sys
import threading

import pytest

from agents.cli import command
from tests.playback_helpers import run_command
from tests.small_tasks import Slider

SAVES_WHEN_STOPPED = """
import fcntl, pathlib, signal, sys, termios, threading
from absl import flags, logging
from agents.cli import command

def body(arguments):
    stop = threading.Event()
    with command.stop_on_signals(stop) as signals:
        while not stop.is_set():
            print("Training.", flush=True)
            stop.wait(0.01)
        logging.warning("Saving.")
        pathlib.Path(arguments[0]).touch()
    print("Saved.")
    return 128 + signals[0]

signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may be running under nohup.
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
command.run("", flags.FlagValues(), body)
"""


class ExitsWhenClosed(Slider):
    def close(self):
        sys.exit()


def test_an_exit_anywhere_in_a_users_code_is_a_failure(tmp_path, capsys):
    flags = ["--config=pendulum", f"--env={__name__}:ExitsWhenClosed", f"--logdir={tmp_path}"]
    assert run_command("train", *flags) == 1
    assert "it called exit() (test_command.py, line" in capsys.readouterr().err


def test_closing_the_terminal_lets_a_command_save(tmp_path, pytestconfig):
    window, terminal = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    program = [sys.executable, "-c", SAVES_WHEN_STOPPED, tmp_path / "saved"]
    process = subprocess.Popen(
        program, start_new_session=True, cwd=pytestconfig.rootpath, **streams
    )
    try:
        os.close(terminal)
        assert os.read(window, 8) == b"Training"
        os.close(window)
        assert process.wait(60) == 128 + signal.SIGHUP
    finally:
        process.kill()
    assert (tmp_path / "saved").exists()


def test_under_nohup_a_hang_up_changes_nothing():
    stop, usual = threading.Event(), signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with command.stop_on_signals(stop):
            signal.raise_signal(signal.SIGHUP)
    finally:
        signal.signal(signal.SIGHUP, usual)
    assert not stop.is_set()


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("\N{EN DASH}out=a.png", "typographic dash"),
        ("--out=a.png\N{NO-BREAK SPACE}--x=time", "no-break space"),
        ("--out=\u201ca.png\u201d", "curly quotes"),
    ],
)
def test_a_flag_that_only_looks_right_is_explained(argument, cause, capsys):
    assert run_command("plot", "run", argument) == 2
    assert cause in capsys.readouterr().err


def test_a_timestamp_must_be_text():
    assert command.folder_prefix("été") == "été"
    with pytest.raises(command.UsageError, match="not UTF-8"):
        command.folder_prefix(os.fsdecode("été".encode("latin-1")))
