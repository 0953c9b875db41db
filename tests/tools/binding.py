"""Writes the part of Godot's API that godot-rust is to bind. See docs/architecture.md."""

import argparse
import json
import re
import subprocess
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tools.stage import ROOT

FOLDER = ROOT / "rust/tandem-godot/binding"
CARGO_CONFIG = ROOT / ".cargo/config.toml"
OLDEST_GODOT = "4.6"
PROSE = ("description", "brief_description")
Entry = dict[str, Any]


def without_prose(pairs: list[tuple[str, Any]]) -> Entry:
    return {key: value for key, value in pairs if key not in PROSE}


def whole_api(version: str) -> Entry:
    """Godot's description of itself, as godot-rust carries it, without the help texts."""
    asked = ["cargo", "metadata", "--locked", "--format-version", "1"]
    packages = json.loads(subprocess.check_output(asked, cwd=ROOT))["packages"]
    crate = next(Path(p["manifest_path"]) for p in packages if p["name"] == "gdextension-api")
    text = (crate.parent / "src" / version / "extension_api.json").read_text()
    api: Entry = json.loads(text, object_pairs_hook=without_prose)
    return api


def with_ancestors(names: set[str], classes: dict[str, Entry]) -> set[str]:
    if unknown := names - classes.keys():
        sys.exit(f"error: Godot has no class called {', '.join(sorted(unknown))}")
    parents = {classes[name]["inherits"] for name in names if "inherits" in classes[name]}
    return names if parents <= names else with_ancestors(names | parents, classes)


def types_of(member: Entry) -> Iterator[str]:
    """The words in the types of a method or a signal, as in `typedarray::Node`."""
    for part in [*member.get("arguments", []), member.get("return_value", {"type": ""})]:
        yield from re.findall(r"\w+", part["type"])


def trim(api: Entry, wanted: set[str]) -> Entry:
    """Keeps those classes, less the members that name any other."""
    classes = {entry["name"]: entry for entry in api["classes"]}
    kept = with_ancestors(wanted, classes)
    absent = (classes.keys() - kept) | {entry["name"] for entry in api["native_structures"]}

    def cut(entry: Entry) -> Entry:
        members = {
            kind: [member for member in entry[kind] if absent.isdisjoint(types_of(member))]
            for kind in ("methods", "signals")
            if kind in entry
        }
        return {key: value for key, value in entry.items() if key != "properties"} | members

    return api | {
        "classes": [cut(entry) for entry in api["classes"] if entry["name"] in kept],
        "singletons": [entry for entry in api["singletons"] if entry["type"] in kept],
        "native_structures": [e for e in api["native_structures"] if e["name"] == "ObjectID"],
    }


def describe(version: str) -> str:
    wanted = re.sub("#.*", "", (FOLDER / "classes.txt").read_text()).split()
    text = json.dumps(trim(whole_api(version), set(wanted)), separators=(",", ":"))
    return re.sub(r'(?<=,)(?=\{"name":"[A-Z][a-z])', "\n", text) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="ci/binding", description=__doc__)
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--check", action="store_true", help="fail if it is out of date")
    action.add_argument("--print", metavar="VERSION", help="print that of a later Godot")
    options = parser.parse_args()
    text = describe(options.print or OLDEST_GODOT)
    # godot-rust builds again when the path changes, and not when the file does.
    file = FOLDER / f"api-{zlib.crc32(text.encode()):08x}.json"
    config = re.sub(r"api-\w+\.json", file.name, CARGO_CONFIG.read_text())
    if options.print:
        print(text, end="")
    elif not options.check:
        for old in FOLDER.glob("api-*.json"):
            old.unlink()
        file.write_text(text)
        CARGO_CONFIG.write_text(config)
    elif config != CARGO_CONFIG.read_text() or not file.exists() or file.read_text() != text:
        sys.exit(f"error: {FOLDER.relative_to(ROOT)} is out of date. Run ci/binding.")


if __name__ == "__main__":
    main()
