"""Checks that each relative link in the Markdown files leads to a file, and to a heading in it."""

import re
import sys
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from tools.stage import ROOT

FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"`[^`\n]*`")
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)")
HEADING = re.compile(r"^#{1,6} +(.+)$", re.MULTILINE)
SCHEME = re.compile(r"[a-z]+:")


def _prose(page: Path) -> str:
    """The page with its blocks of code blanked, so that the lines keep their numbers."""
    return FENCED.sub(lambda block: "\n" * block[0].count("\n"), page.read_text())


def anchors(page: Path) -> set[str]:
    """The names that GitHub gives to the page's headings."""
    headings = (LINK.sub("", heading).strip() for heading in HEADING.findall(_prose(page)))
    names = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{name}-{n}" if n else name for name, count in names.items() for n in range(count)}


def _problem(page: Path, link: str) -> str | None:
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    if path.startswith("/") or not target.exists():
        return "there is no such file"
    if anchor and target.suffix == ".md" and anchor not in anchors(target):
        return "there is no such heading"
    return None


def broken(root: Path = ROOT) -> list[str]:
    """A complaint for each link under `root` that leads nowhere."""
    complaints = []
    for page in sorted(root.rglob("*.md")):
        if {"target", ".godot"} & set(page.relative_to(root).parts):
            continue
        for number, line in enumerate(_prose(page).splitlines(), 1):
            for link in LINK.findall(CODE.sub("", line)):
                if not SCHEME.match(link) and (problem := _problem(page, link)):
                    complaints.append(f"{page.relative_to(root)}:{number}: {link}: {problem}")
    return complaints


if __name__ == "__main__":
    sys.exit("\n".join(broken()) or None)
