"""Checks that each GDScript sample in the manual is part of a script that the tests run.

As a lint it searches all suites and demos. A whole run of the suites checks again, with only the
scripts that were really loaded.
"""

import re
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path

from tools.stage import ROOT

SAMPLE = re.compile(r"^ *```gdscript\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def contains(script: str, sample: str) -> bool:
    """Whether `script` has the lines of `sample` in a row, blank ones and shared indent aside."""
    wanted, lines = _lines(textwrap.dedent(sample)), _lines(script)
    return any(
        _lines(textwrap.dedent("\n".join(lines[start : start + len(wanted)]))) == wanted
        for start, line in enumerate(lines)
        if wanted and line.strip() == wanted[0].strip()
    )


def untested(scripts: Iterable[Path], root: Path = ROOT) -> list[str]:
    """A complaint for each sample under `root` that none of `scripts` holds."""
    sources = [script.read_text() for script in scripts]
    complaints = []
    for page in [*root.glob("README.md"), *sorted(root.glob("docs/**/*.md"))]:
        text = page.read_text()
        for sample in SAMPLE.finditer(text):
            if not any(contains(source, sample[1]) for source in sources):
                place = f"{page.relative_to(root)}:{len(text[: sample.start()].splitlines()) + 1}"
                complaints.append(f"{place}: this sample is in no script that the tests run")
    return complaints


def main() -> int:
    folders = ("tests/godot/suites", "tests/bench/coins", "godot_project")
    complaints = untested(file for name in folders for file in ROOT.glob(f"{name}/**/*.gd"))
    for complaint in complaints:
        print(complaint)
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main())
