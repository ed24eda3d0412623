"""Every relative link in the project's Markdown leads to a file, and to a heading if it names one."""

import re

import pytest
from harness import ROOT

FOLDERS = ("bench", "corpus", "docs", "examples", "tests")
PAGES = sorted(
    [*ROOT.glob("*.md"), *(page for folder in FOLDERS for page in (ROOT / folder).rglob("*.md"))]
)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    """The headings, as GitHub spells them in a link."""
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def broken_links(page):
    links = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    return [link for link in links if not re.match(r"[a-z]+:", link) and not resolves(page, link)]


def test_links_resolve():
    assert ROOT / "docs/architecture.md" in PAGES
    assert [
        (str(page.relative_to(ROOT)), link) for page in PAGES for link in broken_links(page)
    ] == []


@pytest.mark.parametrize("link", ["absent.md", "#absent", "page.md#comment"])
def test_broken_link_is_noticed(tmp_path, link):
    page = tmp_path / "page.md"
    page.write_text(
        f"# It's `here`\n```sh\n# comment\n```\n[good](page.md#its-here), [bad]({link})\n"
    )
    assert broken_links(page) == [link]
