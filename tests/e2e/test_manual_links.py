"""Every link in the manual leads somewhere, and the index leads to every page."""

import re
from collections import Counter
from functools import cache
from pathlib import Path

from harness import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
SOURCE_FOLDERS = ["bench", "cmake", "examples", "packaging", "python", "scripts", "share", "sites"]
SOURCE_FOLDERS += ["src", "tests"]


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text())


@cache
def anchors(page: Path) -> set[str]:
    """The anchors of its headings, as GitHub makes them."""
    seen: Counter[str] = Counter()
    found = set()
    for heading in re.findall(r"(?m)^#+ (.*)", prose(page)):
        anchor = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        found.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return found


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each link that stays in the repository."""
    text = re.sub(r"`[^`\n]*`", "code", prose(page))
    assert "]()" not in text, f"{page} has an empty link"
    targets = [link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", text)]
    return [
        ((page.parent / path).resolve() if path else page, anchor)
        for path, _, anchor in targets
        if "://" not in path
    ]


def test_every_link_leads_to_a_file_and_a_heading() -> None:
    found = [(page, *link) for page in PAGES for link in links(page)]
    broken = [
        f"{page.relative_to(ROOT)}: {target}#{anchor}"
        for page, target, anchor in found
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert len(found) > 300
    assert not broken, "\n".join(broken)


def test_the_index_lists_every_page() -> None:
    index = DOCS / "README.md"
    listed = {target for target, _ in links(index)}
    assert set(DOCS.rglob("*.md")) - listed - {index} == set()


def test_every_page_that_the_source_names_exists() -> None:
    """Comments name a page from the top of the repository, and messages from docs/."""
    mention = re.compile(rb"docs/([\w/-]+\.md)|([\w/-]+\.md) in (?:the|berth's) manual")
    files = [file for folder in SOURCE_FOLDERS for file in (ROOT / folder).rglob("*")]
    named = {
        (str(file.relative_to(ROOT)), (in_comment or in_message).decode())
        for file in [ROOT / "Makefile", *files]
        if file.is_file() and file.suffix not in (".pyc", ".h")
        for in_comment, in_message in mention.findall(file.read_bytes())
    }
    assert len(named) > 15
    assert {(file, page) for file, page in named if not (DOCS / page).exists()} == set()
