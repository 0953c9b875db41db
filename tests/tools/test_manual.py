import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from tools import members, messages
from tools.stage import ROOT


class ManualTest(unittest.TestCase):
    def tree(self, files: dict[str, str]) -> Path:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        for name, text in files.items():
            path = Path(folder.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return Path(folder.name)

    def test_a_link_to_a_missing_file_or_heading_is_named(self) -> None:
        page = "# The host's `x_y`\n[a](#the-hosts-x_y) ![b](b.png) [c](a.md#c) `[d](code)`"
        check = subprocess.run(
            ["lychee", self.tree({"a.md": page})], cwd=ROOT, capture_output=True, text=True
        )
        self.assertNotEqual(check.returncode, 0)
        self.assertCountEqual(re.findall(r"\[ERROR\] \S*/(\S+)", check.stdout), ["b.png", "a.md#c"])

    def test_a_message_counts_only_in_a_string_that_ships(self) -> None:
        source = (
            '// "In a comment"\nlet (a, b) = (\'"\', "Port {port} is \\\n    in \\"use\\".");\n'
            '#[cfg(test)]\nmod tests { "In a test" }'
        )
        page = '| `Port … is in "use".` | `fix` |\n| `In a comment`, `In a test` | |\n'
        root = self.tree({"rust/a/src/lib.rs": source, messages.PAGE: page})
        complaints = messages.stale(root, ["rust/a/src/lib.rs"])
        self.assertEqual([c.split("`")[1] for c in complaints], ["In a comment", "In a test"])

    def test_an_unexplained_sentence_and_an_unprovoked_message_are_named(self) -> None:
        root = self.tree(
            {
                "rust/a/src/lib.rs": '"The room is full."',
                "tests/godot/suites/manual/a_test.gd": 'expect_error("Seen")',
                messages.PAGE: f"{messages.ENGINE_HEADING}\n| `Seen`, `Unseen` | |\n",
            }
        )
        complaints = messages.stale(root, ["rust/a/src/lib.rs"])
        self.assertEqual([c.split("`")[1] for c in complaints], ["Unseen", "The room is full."])

    def test_a_missing_page_property_or_member_is_named(self) -> None:
        listing = (
            "class A extends Node\nproperty A.x: int\nproperty A.y: int\n"
            "class B extends Control in res://b.gd\nmethod TandemWorld.spawn()\n"
        )
        page = "# A\n`x`, `world.spawn()`, `session.spawn()`"
        root = self.tree({members.LISTING: listing, "docs/nodes/a.md": page})
        self.assertEqual(
            list(members.complaints(root)),
            [
                "docs/nodes: the page of A lacks `y`",
                "docs/nodes: no page has B",
                "docs/nodes/a.md: there is no session.spawn",
            ],
        )
