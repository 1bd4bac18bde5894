import re
from pathlib import Path

import pytest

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


def test_every_shipped_policy_has_its_result_listed():
    assert {folder.name for folder in PRETRAINED.iterdir()} <= catalogue.RESULTS.keys()


@pytest.mark.parametrize("name", catalogue.RESULTS)
def test_a_listed_result_is_the_one_that_the_docs_publish(name):
    score, minutes = catalogue.RESULTS[name]
    assert re.search(rf"^\* {name} +{score} in {minutes:g} min", catalogue.listing(), re.MULTILINE)
    text = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    rows = re.findall(rf"^\| `{name}`.*", text.replace("\N{MINUS SIGN}", "-"), re.MULTILINE)
    published = re.findall(r"-?[\d.]+%?", " ".join(rows))
    assert score in published
    assert minutes in [float(each) for each in published if each[-1].isdigit()]
