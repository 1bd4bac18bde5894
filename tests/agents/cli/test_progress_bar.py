import sys

from agents.cli import progress_bar
from agents.training.progress import Progress

UPDATES = [Progress(0), Progress(1000, 50.0, -3.5), Progress(4000, 2000.0, 12.345, 250.4)]
LAST = "step 4,000, 2,000 steps/s, score 12.35, eval 250, 00:00 left"


def test_plain_lines_away_from_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(progress_bar, "_FIRST_LINE_SECONDS", 0)
    progress_bar.show(UPDATES, total=4000)
    assert capsys.readouterr() == (f"step 1,000, 50 steps/s, score -3.50, 01:00 left\n{LAST}\n", "")


def test_a_bar_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    progress_bar.show(UPDATES, total=4000)
    out, bar = capsys.readouterr()
    assert not out
    assert bar.count("\n") == 1
    assert bar.rpartition("\r")[2].startswith("100% |")
    assert bar.rstrip().endswith(LAST)
