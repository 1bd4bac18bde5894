"""What was released stays. Never remove anything from tests/data/surface.json."""

import json
from pathlib import Path

import pytest

from tests import surface

RELEASED = json.loads((Path(__file__).parent / "data" / "surface.json").read_text())


@pytest.fixture(scope="module")
def current():
    return surface.surface()


def accepts_old_calls(old, new):
    """Positions stay, keywords stay, and whatever is new is optional."""
    positional = [each for each in old if " positional" in each]
    added = [each for each in new if each not in old and " var_" not in each]
    return (
        new[: len(positional)] == positional
        and set(old) <= set(new)
        and not any(each.endswith(" required") for each in added)
    )


def test_names_keep_their_arguments(current):
    now = current["names"]
    broken = {
        name: now.get(name)
        for name, old in RELEASED["names"].items()
        if name not in now or not accepts_old_calls(old, now[name])
    }
    assert not broken


@pytest.mark.parametrize("kind", ["flags", "settings", "configs"])
def test_defaults_and_choices_stay(current, kind):
    now = current[kind]
    broken = {
        name: now.get(name)
        for name, old in RELEASED[kind].items()
        if name not in now or not set(old) <= set(now[name])
    }
    assert not broken


@pytest.mark.parametrize(
    "new",
    [
        ["b positional_or_keyword 1", "a positional_or_keyword required"],
        ["a positional_or_keyword required", "b positional_or_keyword 2"],
        [
            "a positional_or_keyword required",
            "b positional_or_keyword 1",
            "c keyword_only required",
        ],
    ],
)
def test_a_break_would_be_noticed(new):
    old = ["a positional_or_keyword required", "b positional_or_keyword 1"]
    assert accepts_old_calls(old, [*old, "c keyword_only None"])
    assert not accepts_old_calls(old, new)
