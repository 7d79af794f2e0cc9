"""Every link between the pages of the manual leads to a file, and to a heading in it."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in re.findall("(?m)^#+ (.*)", prose(page))}


def test_no_link_is_broken():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")):
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
