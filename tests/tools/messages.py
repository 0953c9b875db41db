"""Checks docs/troubleshooting.md against the messages in the source.

A first cell of a table that holds only code spans quotes messages. `…` stands for what varies.
"""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

from tools.stage import ROOT

PAGE = "docs/troubleshooting.md"
#: Under this heading are the engine's messages, each of which a test of the manual provokes.
ENGINE_HEADING = "## Godot's own messages"
SOURCES = ("rust/*/src/**/*.rs", "addons/**/*.gd")
#: The page must explain every sentence in these: why a player was refused or dropped.
EXPLAINED = (
    "rust/tandem-core/src/session/admission.rs",
    "rust/tandem-core/src/session/reasons.rs",
    "rust/tandem-transport/src/resolve.rs",
    "rust/tandem-transport/src/secure/caller.rs",
)
# Comments and characters are matched so that a quotation mark in one opens no string.
STRING = r"""'\\?"'|"((?:[^"\\]|\\.)*)\""""
TOKEN = {
    ".rs": re.compile(rf"//[^\n]*|{STRING}", re.DOTALL),
    ".gd": re.compile(rf"#[^\n]*|{STRING}", re.DOTALL),
}


def strings(file: Path) -> list[str]:
    """The string literals of a Rust or GDScript file, without those of its unit tests."""
    code = re.split(r"#\[cfg\(test\)\]\nmod \w+ \{", file.read_text())[0]
    literals = filter(None, TOKEN[file.suffix].findall(code))
    return [re.sub(r"\\\n\s*", "", literal).replace('\\"', '"') for literal in literals]


def quoted(text: str) -> list[str]:
    first_cells = re.findall(r"^\| ((?:`[^`]+`,? )+)\|", text, re.MULTILINE)
    return [message for cell in first_cells for message in re.findall(r"`([^`]+)`", cell)]


def _is_part_of(message: str, literal: str) -> bool:
    parts = (re.escape(part.strip()) for part in message.split("…"))
    return re.search(".*".join(parts), literal) is not None


def _missing(messages: list[str], files: Iterable[Path]) -> list[str]:
    literals = [text for file in files if file.name != "tests.rs" for text in strings(file)]
    return [m for m in messages if not any(_is_part_of(m, literal) for literal in literals)]


def stale(root: Path = ROOT, explained: Iterable[str] = EXPLAINED) -> list[str]:
    """A complaint for each message that is quoted and gone, or is to be explained and is not."""
    own, _, rest = (root / PAGE).read_text().partition(ENGINE_HEADING)
    messages = quoted(own)
    sources = (file for pattern in SOURCES for file in root.glob(pattern))
    tests = root.glob("tests/godot/suites/manual/*_test.gd")
    return [
        *(f"{PAGE}: the source does not say `{m}`" for m in _missing(messages, sources)),
        *(f"{PAGE}: no test provokes `{m}`" for m in _missing(quoted(rest), tests)),
        *(
            f"{PAGE}: add `{text}`, from {path}"
            for path in explained
            for text in strings(root / path)
            if re.fullmatch(r"[A-Z].* .*\.", text)
            and not any(_is_part_of(message, text) for message in messages)
        ),
    ]


if __name__ == "__main__":
    sys.exit("\n".join(stale()) or None)
