"""Plays Arena with bots that join, drop and change scene over a bad link."""

import argparse
import json
import os
import sys
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from tools import isolation, run_suites, stage, suite

SUITE = "suites/soak/soak_test.gd"
TEST = "test_bots_come_and_go_and_nothing_diverges_or_grows"
#: For the first joins and the last round, on a busy machine.
SPARE_SECONDS = 900
#: The meaning of each, its default, and its range.
OPTIONS = {
    "minutes": ("the length, to the end of a round", 30, 0, 1440),
    "bots": ("clients", 16, 5, 32),
    "round": ("seconds of play between comparisons", 20, 5, 120),
    "ticks": ("physics ticks a second", 60, 20, 120),
}


def follow(scratch: Path, run: Future[suite.Outcome]) -> set[str]:
    """Prints each round as it ends, and returns those lines. The last may end with the suite."""
    shown: set[str] = set()
    while not wait([run], timeout=1).done:
        for log in scratch.glob("*/suite.log"):
            try:
                lines = log.read_text(errors="replace").split("\n")[:-1]
            except FileNotFoundError:
                continue
            for line in lines:
                if line.startswith("round ") and line not in shown:
                    print(line, flush=True)
                    shown.add(line)
    return shown


def soak(scratch: Path, seconds: float) -> suite.Outcome:
    godot, project = stage.find_godot(), scratch / "project"
    run_suites.prepare(godot, project)
    source = f"const TIMEOUT := {seconds + SPARE_SECONDS}\n"
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(suite.run, godot, project, suite.Suite(SUITE, source, [TEST]))
        shown = follow(scratch, run)
    outcome = run.result()
    for line in outcome.output.get(TEST, [])[-200:]:
        if line not in shown:
            print(line)
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/soak", description=__doc__)
    for name, (meaning, default, low, high) in OPTIONS.items():
        text = f"{meaning}: {low} to {high}, by default {default}"
        parser.add_argument(f"--{name}", type=int, default=default, help=text)
    options = parser.parse_args()
    for name, (_, _, low, high) in OPTIONS.items():
        if not low <= getattr(options, name) <= high:
            parser.error(f"--{name} must be from {low} to {high}")
    if not isolation.prefix():
        sys.exit("error: the soak needs Linux, and `unshare --map-root-user --net` fails here")
    plan = {
        "seconds": options.minutes * 60,
        "bots": options.bots,
        "round_seconds": options.round,
        "tick_rate": options.ticks,
    }
    os.environ["TANDEM_SOAK"] = json.dumps(plan)
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-soak-") as scratch:
            outcome = soak(Path(scratch), plan["seconds"])
    except stage.StageError as error:
        sys.exit(f"error: {error}")
    for test, reason in outcome.skipped.items():
        outcome.fail(test, reason)
    for reasons in outcome.failed.values():
        print("\n".join(f"error: {reason}" for reason in reasons), file=sys.stderr)
    print("FAILED" if outcome.failed else "passed")
    return 1 if outcome.failed else 0


if __name__ == "__main__":
    sys.exit(main())
