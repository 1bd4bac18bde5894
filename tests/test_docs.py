"""The docs' own examples. The tutorials, python.md and the export pages have their own tests."""

import importlib
import pkgutil
import re
import shlex
from pathlib import Path

import pytest

import configs
from agents.cli import command
from docs import generate_settings

ROOT = Path(__file__).parents[1]
FILES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *ROOT.glob("docs/*.md")]
PAGES = {page.name: page.read_text("utf-8") for page in FILES}
TEXT = "\n".join(PAGES.values())
COMMANDS = re.findall(
    r"(?m)^(?:minitaur-|python (?=\w+\.py))(\w+)(?:\.py)? ([^[\n]+)$",
    "".join(re.findall(r"(?s)```sh\n(.*?)```", TEXT)).replace("\\\n", ""),
)


@pytest.mark.parametrize(("name", "line"), COMMANDS)
def test_a_commands_flags_preset_and_settings_exist(name, line):
    values = importlib.reload(importlib.import_module(f"agents.cli.{name}")).FLAGS
    arguments = values([name, *shlex.split(line, comments=True)])[1:]
    if name == "train" and re.fullmatch(r"[a-z0-9_]+", values.config or ""):
        configs.load(values.config, command.overrides(values, arguments))


@pytest.mark.slow
def test_the_names_in_the_text_exist():
    names = set(re.findall(r"`((?:agents|configs|envs)(?:\.\w+)+)[`(]", TEXT))
    assert {"agents.train", "configs.load", "envs.EnvError"} <= names
    for name in names - {"configs.py"}:  # The original's file.
        pkgutil.resolve_name(name)
    for base in re.findall(r"\bbase: (\w+)(?![\w.])", TEXT):
        configs.load(base, {"env": "Pendulum-v1"})


@pytest.mark.slow
@pytest.mark.parametrize("page", ["minitaur.md", "walkers.md", "configs.md", "migrating.md"])
def test_a_python_example_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = re.findall(r"(?s)```python\n(.*?)```", PAGES[page])[-1]
    brief = "configs.pendulum(), steps=20, max_length=2, eval_episodes=1, update_every=10"
    variables = {"configs": configs}
    exec(example.replace("configs.pendulum()", brief), variables)
    if "env" in variables:
        variables["env"].close()


def test_the_settings_page_is_up_to_date():
    assert generate_settings.PAGE.read_text(encoding="utf-8") == generate_settings.page()


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_links_between_pages_lead_somewhere():
    links = [
        (page.parent / file if file else page, anchor)
        for page in (*FILES, ROOT / "CHANGELOG.md")
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8"))
    ]
    assert links
    assert [file for file, _ in links if not file.exists()] == []
    assert [
        (file, anchor) for file, anchor in links if anchor and anchor not in anchors(file)
    ] == []
