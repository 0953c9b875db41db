"""Holds docs/limits.md to the code. Each row there ends in a comment of constants and tests."""

import math
import re
import unittest
from collections import defaultdict

from tools.stage import ROOT

PAGE = (ROOT / "docs/limits.md").read_text()
CONSTANT = re.compile(r"\bconst ([A-Z_]+): \w+ =\s+([^;]+);")
SETTING = re.compile(r'=\s+"([a-z_/]+)",\s+([^,;]+)')
#: A constant with such a name, or in a limits.rs, is taken for a limit.
LIMIT = re.compile(r"^(MAX|MOST|LONGEST)(_|$)|_(PER_SECOND|BURST|BOUND)$")
UNITS = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20}
#: These bound nothing that a game can run into, or follow from a limit on the page.
INTERNAL = {
    "core": "FIELDS MAX_AUDIENCE MAX_BITS MAX_COLUMNS MAX_FRAMES MAX_PLAYERS MAX_RUNS MAX_SAMPLES "
    "MAX_SLEW MAX_STATES MAX_UNRELIABLE MAX_WRITES MAX_ZOOM",
    "godot": "MAX_CHAT_BYTES MOST_ARRIVING MOST_FAILURES MOST_FORESEEN MOST_NODES",
    "objects": "AUDIT AUDIT_SIZE CONNECTION_TIMEOUT HEARTBEAT SILENCE STALL MAX_GIVEN_UP "
    "MAX_WARNINGS",
    "relay": "",
    "rendezvous": "",
    "transport": "LARGEST_BURST MAX_BYTES MAX_CANDIDATES MAX_CLOSE_TEXT_BYTES MAX_CONTROL_BYTES "
    "MAX_DATAGRAM_BYTES MAX_HEADER_BYTES MAX_MEMBERS MAX_SLOTS",
}


def evaluate(expression: str, known: dict[str, str]) -> float | None:
    """The value of a number, a product or a shift in Rust; a duration in seconds."""
    if duration := re.fullmatch(r"Duration::from_(secs|millis)\((\d+)\)", expression):
        return int(duration[2]) / (1000 if duration[1] == "millis" else 1)
    plain = re.sub(r"(?:\w+::)?([A-Z][A-Z_]+)", lambda name: known.get(name[1], "?"), expression)
    plain = re.sub(r" as \w+|[_()\s]", "", plain)
    if shift := re.fullmatch(r"(\d+)<<(\d+)", plain):
        return int(shift[1]) << int(shift[2])
    if re.fullmatch(r"[\d.]+(\*[\d.]+)*", plain):
        return math.prod(map(float, plain.split("*")))
    return None


def read_code() -> tuple[dict[str, set[float | None]], set[str]]:
    """The values of each `crate:NAME` and `setting:name`, and those of them that are limits."""
    values: dict[str, set[float | None]] = defaultdict(set)
    limits = set()
    for crate, internal in INTERNAL.items():
        for file in (ROOT / f"rust/tandem-{crate}/src").rglob("*.rs"):
            source = file.read_text()
            constants = CONSTANT.findall(source)
            for name, expression in constants:
                values[f"{crate}:{name}"].add(evaluate(expression, dict(constants)))
                if (
                    file.name == "limits.rs" or LIMIT.search(name)
                ) and name not in internal.split():
                    limits.add(f"{crate}:{name}")
            for name, expression in SETTING.findall(source) if file.stem == "settings" else []:
                values[f"setting:{name}"].add(evaluate(expression, {}))
                if "limits/" in name:
                    limits.add(f"setting:{name}")
    return values, limits


def rows(page: str) -> list[list[str]]:
    cells = [line.strip("| ").split(" | ") for line in page.splitlines() if line.startswith("| ")]
    return [row for row in cells if len(row) == 3 and row[0] != "What"]


def problems(page: str) -> list[str]:
    values, limits = read_code()
    files = [*ROOT.glob("rust/**/*.rs"), *ROOT.glob("tests/godot/suites/**/*.gd")]
    sources = "".join(file.read_text() for file in files)
    tests = set(re.findall(r"(?:#\[test\]\s+fn |\nfunc (?=test_))(\w+)", sources))
    found = []
    for what, limit, past in rows(page):
        words = "".join(re.findall(r"<!--(.*)-->", past)).split()
        stated = re.findall(r"(\d[\d,]*(?:\.\d+)?) ?([KM]iB)?", limit)
        numbers = {float(number.replace(",", "")) * UNITS[unit] for number, unit in stated}
        if all(":" in word for word in words):
            found.append(f"'{what}' names no test")
        for word in words:
            limits.discard(word)
            if ":" not in word and word not in tests:
                found.append(f"'{what}' names the test {word}, which does not exist")
            elif ":" in word and not numbers & values[word]:
                found.append(f"'{what}' says '{limit}', but {word} is {values[word] or 'gone'}")
    advice = "give it a row in docs/limits.md and a test, or list it as INTERNAL here"
    return found + [f"{name} looks like a limit: {advice}" for name in sorted(limits)]


class LimitsTest(unittest.TestCase):
    def test_the_page_agrees_with_the_code(self) -> None:
        found = problems(PAGE)
        self.assertFalse(found, "\n" + "\n".join(found))

    def test_each_kind_of_drift_is_noticed(self) -> None:
        for old, new, complaint in [
            ("| 1 MiB |", "| 1 KiB |", "but core:VALUE_BYTES is {1048576}"),
            ("`: 4,000", "`: 4,001", "but setting:client_limits/packets_per_second is"),
            ("core:VALUE_DEPTH", "", "core:VALUE_DEPTH looks like a limit"),
            ("core:VALUE_DEPTH", "core:VALUE_HEIGHT", "is gone"),
            ("test_the_length_of_a_name", "", "names no test"),
            ("test_the_length_of_a_name", "test_nothing", "does not exist"),
        ]:
            self.assertIn(complaint, "\n".join(problems(PAGE.replace(old, new))))
