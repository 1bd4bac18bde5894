import re
from pathlib import Path

from agents.runs.opening import PRETRAINED
from configs import catalogue, preset_descriptions

DOCS = Path(__file__).parents[2] / "docs"


def test_every_preset_is_listed_once_under_a_heading():
    *groups, _ = catalogue.listing().split("\n\n")
    listed = {
        title: [line[2:].split()[0] for line in lines]
        for title, *lines in map(str.splitlines, groups)
    }
    assert sorted(name for names in listed.values() for name in names) == [*preset_descriptions()]
    assert "hopper_fast" in listed["Tuned to walk:"]
    assert all(listed.values())


def test_the_marked_presets_are_those_with_a_published_result():
    pages = (DOCS / f"{name}.md" for name in ("results", "legged", "skills", "pixels", "simulator"))
    rows = re.findall(r"(?m)^\| `(\w+)`", "".join(page.read_text("utf-8") for page in pages))
    *groups, _ = catalogue.listing().split("\n\n")
    marked = set(re.findall(r"(?m)^\* (\w+)", "\n".join(groups)))
    assert marked == catalogue.SHOWN_TO_LEARN == preset_descriptions().keys() & rows
    assert {folder.name for folder in PRETRAINED.iterdir()} <= marked
