"""Holds the modules of the Godot crate to their order, so that none imports another in a circle."""

import re
import tempfile
import unittest
from pathlib import Path

from tools.stage import ROOT

#: From the bottom up. A module may name those in the layers below its own.
LAYERS = [
    {"engine"},
    {"settings"},
    {"diagnostics"},
    {"value"},
    {"casts"},
    {"peer"},
    {"link"},
    {"session", "world"},
    {"runtime"},
    {"api"},
    {"nodes", "objects", "editor"},
]
LEVEL = {module: level for level, layer in enumerate(LAYERS) for module in layer}
COMMENT = re.compile(r"^\s*//.*$", re.MULTILINE)
TOKEN = re.compile(r"::|\w+|\S")


def named_from_root(source: str, depth: int) -> set[str]:
    """What follows `crate::`, or as many `super::` as the file is modules deep."""
    root = re.compile(rf"\b(?:crate::|(?:super::){{{depth}}})")
    # In a module that is written inside the file, `super` is only the file.
    source = re.sub(r"^ +use super::.*$", "", COMMENT.sub("", source), flags=re.MULTILINE)
    names = set()
    for found in root.finditer(source):
        nesting, previous = 0, "{"
        for match in TOKEN.finditer(source, found.end()):
            token = match[0]
            if nesting <= 1 and previous in "{," and token.isidentifier():
                names.add(token)
            nesting += (token == "{") - (token == "}")
            previous = token
            if nesting == 0:
                break
    return names


def breaches(source_folder: Path) -> list[str]:
    found = []
    for file in sorted(source_folder.rglob("*.rs")):
        path = file.relative_to(source_folder)
        modules = [part for part in path.with_suffix("").parts if part != "mod"]
        own = modules[0]
        if own == "lib":
            continue
        if own not in LEVEL:
            found.append(f"{path.as_posix()} is in no layer")
            continue
        for name in sorted(named_from_root(file.read_text(encoding="utf-8"), len(modules))):
            if name != own and LEVEL.get(name, len(LAYERS)) >= LEVEL[own]:
                found.append(f"{path.as_posix()} names {name}, which is not below {own}")
    return found


class LayersTest(unittest.TestCase):
    def test_each_module_names_only_those_below_it(self) -> None:
        self.maxDiff = None
        self.assertEqual(breaches(ROOT / "rust/tandem-godot/src"), [])

    def test_each_way_to_name_a_module_is_seen(self) -> None:
        files = {
            "lib.rs": "use crate::api;",
            "other.rs": "",
            "peer/a.rs": "use super::api; use crate::{engine::{x, api}, peer, link::y};",
            "session/mod.rs": "// crate::api\nfn f() { crate::world::g(super::runtime::h) }",
            "value/a/mod.rs": "use super::super::nodes; use crate::settings::api;",
        }
        with tempfile.TemporaryDirectory() as folder:
            for name, text in files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text(text)
            self.assertEqual(
                breaches(Path(folder)),
                [
                    "other.rs is in no layer",
                    "peer/a.rs names link, which is not below peer",
                    "session/mod.rs names runtime, which is not below session",
                    "session/mod.rs names world, which is not below session",
                    "value/a/mod.rs names nodes, which is not below value",
                ],
            )
