import tempfile
import unittest
from pathlib import Path

from tools import samples

SCRIPT = "extends Node\n\n\nfunc _ready():\n\tif true:\n\t\tprint(1)\n\n\tprint(2)\n"


class SamplesTest(unittest.TestCase):
    def test_indent_and_blank_lines_do_not_matter(self) -> None:
        self.assertTrue(samples.contains(SCRIPT, "if true:\n\tprint(1)\nprint(2)\n"))

    def test_nesting_and_order_do(self) -> None:
        self.assertFalse(samples.contains(SCRIPT, "if true:\n\tprint(1)\n\tprint(2)\n"))
        self.assertFalse(samples.contains(SCRIPT, "extends Node\nprint(2)\n"))

    def test_an_untested_sample_is_named(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            (root / "a.gd").write_text(SCRIPT)
            (root / "README.md").write_text(
                "```gdscript\nprint(2)\n```\n```gdscript\nprint(3)\n```"
            )
            [complaint] = samples.untested([root / "a.gd"], root)
            self.assertIn("README.md:4:", complaint)
