"""The README and the pages under docs/ hold together."""

import re

from support.commands import PROJECT

README = PROJECT / "README.md"
CONTENTS = PROJECT / "docs/README.md"
PAGES = sorted(PROJECT.glob("docs/**/*.md"))


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield ((page.parent / path).resolve() if path else page), anchor


def test_each_link_leads_to_a_file_and_a_heading():
    dead = [
        f"{page.relative_to(PROJECT)}: {target.name}#{anchor}"
        for page in (README, PROJECT / "CHANGELOG.md", *PAGES)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert dead == []


def test_the_readme_leads_to_the_contents_and_those_to_each_page():
    assert CONTENTS in {target for target, _ in links(README)}
    assert set(PAGES) - {target for target, _ in links(CONTENTS)} == {CONTENTS}
