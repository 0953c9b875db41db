"""Checks the manual against the listing of the public API.

Each node has a page with all its properties, and what is named on `session` or `world` exists.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from tools.stage import ROOT

LISTING = "tests/godot/suites/api/api.txt"
NODE = re.compile(r"^class (\w+) extends (?:Node\w*|Control|\w+Container|TandemObject)\b", re.M)
MEMBER = re.compile(r"^(property|method|signal) (\w+)\.(\w+)", re.MULTILINE)
USE = re.compile(r"`(?:multiplayer\.)?(session|world)\.(\w+)")


def complaints(root: Path = ROOT) -> Iterator[str]:
    listing = (root / LISTING).read_text()
    members = MEMBER.findall(listing)
    pages = [page.read_text() for page in sorted(root.glob("docs/nodes/*.md"))]
    for node in NODE.findall(listing):
        if not any(node in page for page in pages):
            yield f"docs/nodes: no page has {node}"
        for page in (page for page in pages if node in page.partition("\n")[0]):
            for kind, owner, name in members:
                if (kind, owner) == ("property", node) and f"`{name}`" not in page:
                    yield f"docs/nodes: the page of {node} lacks `{name}`"
    known = {(owner, name) for _, owner, name in members}
    for file in [*root.glob("README.md"), *sorted(root.glob("docs/**/*.md"))]:
        for receiver, name in USE.findall(file.read_text()):
            if (f"Tandem{receiver.title()}", name) not in known:
                yield f"{file.relative_to(root)}: there is no {receiver}.{name}"


if __name__ == "__main__":
    sys.exit("\n".join(complaints()) or None)
