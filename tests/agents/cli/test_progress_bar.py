import sys

from agents.cli import progress_bar
from agents.training.progress import Progress

UPDATES = [
    Progress(0),
    Progress(800, 50.0, -3.5, collecting=200),
    Progress(4000, 2000.0, 12.345, 250.4),
]
LAST = "step 4,000, 2,000 steps/s, score 12.35, eval 250, 00:00 left"


def test_plain_lines_away_from_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(progress_bar, "_FIRST_LINE_SECONDS", 0)
    list(map(progress_bar.Display(4000), UPDATES))
    assert capsys.readouterr() == (f"step 1,000, 50 steps/s, score -3.50, 01:00 left\n{LAST}\n", "")


def test_a_bar_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    list(map(progress_bar.Display(4000), UPDATES))
    out, bar = capsys.readouterr()
    assert not out
    assert bar.count("\n") == 1
    assert bar.rpartition("\r")[2].startswith("100% |")
    assert bar.rstrip().endswith(LAST)
