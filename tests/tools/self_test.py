"""Proves that the runner can fail.

Each suite in tests/godot/faulty says how, in lines of the form `# Fails TEST: part of the reason`.
Its other tests must pass.
"""

import re

from tools.suite import Outcome, Suite


def invert(suite: Suite, outcome: Outcome) -> Outcome:
    """The outcome in which a test passes if it failed as announced."""
    announced = dict(re.findall(r"^# Fails (\S+): (.+)$", suite.source, re.MULTILINE))
    verdict = Outcome(output=outcome.output, seconds=outcome.seconds)
    for test in dict.fromkeys([*suite.tests, *announced, *outcome.failed]):
        reasons = outcome.failed.get(test, [])
        if test not in announced:
            if reasons:
                verdict.failed[test] = reasons
        elif not any(announced[test] in reason for reason in reasons):
            verdict.fail(test, f"it should have failed with '{announced[test]}', not {reasons}")
        if test not in verdict.failed:
            verdict.passed.append(test)
    return verdict
