import contextlib
import io
import os
import unittest
from pathlib import Path
from unittest import mock

from tools import run_suites, suite
from tools.suite import Outcome, Suite


class SkipsTest(unittest.TestCase):
    def test_a_suite_that_lacks_a_program_skips_each_test(self) -> None:
        for constant, program in [('NEEDS := "chromium"', "chromium"), ("WINDOW := true", "xvfb")]:
            needy = Suite("a_test.gd", f"const {constant}\n", ["test_a", "test_b"])
            with mock.patch.dict(os.environ, PATH=""):
                outcome = suite.run("godot", Path("project"), needy)
            self.assertEqual((outcome.passed, outcome.failed), ([], {}))
            self.assertEqual(list(outcome.skipped), needy.tests)
            self.assertIn(program, outcome.skipped["test_a"])

    def test_the_total_counts_them_and_only_ci_fails(self) -> None:
        outcomes = [Outcome(passed=["test_a"]), Outcome(skipped={"test_b": "it needs ip"})]
        for ci, status in [("", 0), ("true", 1)]:
            with (
                mock.patch.dict(os.environ, CI=ci),
                contextlib.redirect_stdout(io.StringIO()) as output,
            ):
                self.assertEqual(run_suites.conclude(outcomes), status)
                self.assertEqual(run_suites.conclude(outcomes[:1]), 0)
            self.assertIn("1 passed, 0 failed, 1 skipped\n", output.getvalue())
