import re
from pathlib import Path

from docs import generate_settings

ROOT = Path(__file__).parents[1]


def test_the_settings_page_is_up_to_date():
    assert generate_settings.PAGE.read_text(encoding="utf-8") == generate_settings.page()


def test_links_between_pages_lead_somewhere():
    links = [
        page.parent / target
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [link for link in links if not link.exists()] == []
