import re
from pathlib import Path

from docs import generate_settings

ROOT = Path(__file__).parents[1]


def test_the_settings_page_is_up_to_date():
    assert generate_settings.PAGE.read_text(encoding="utf-8") == generate_settings.page()


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_links_between_pages_lead_somewhere():
    links = [
        (page.parent / file if file else page, anchor)
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8"))
    ]
    assert links
    assert [file for file, _ in links if not file.exists()] == []
    assert [
        (file, anchor) for file, anchor in links if anchor and anchor not in anchors(file)
    ] == []
