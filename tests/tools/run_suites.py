"""Runs the Godot suites, each in a process of its own. See tests/godot/README.md."""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

from tools import isolation, release, samples, self_test, stage, suite
from tools.suite import Outcome, Suite

SOURCES = [stage.ROOT / name for name in ("tests/bench", "godot_project", "tests/godot")]
#: It loads every script, and runs none.
COMPILE_ONLY = "suites/source_test.gd"
SUITES = ("suites/**/*_test.gd", "faulty/*_test.gd")
#: It runs on Linux, and starts processes under Wine.
CROSSING = "suites/windows/crossing.gd"
SHOWN_LINES = 40


def prepare(godot: str, project: Path) -> None:
    """Assembles and imports the project of the tests, and its twin without the addon."""
    stage.assemble(project, SOURCES)
    demos = (stage.ROOT / "godot_project/project.godot").read_text()
    with open(project / "project.godot", "a") as settings:
        settings.writelines(re.findall(r"\n\[input\]\n.*?(?=\n\[|\Z)", demos, re.DOTALL))
    stage.run_editor(godot, project, "--import")
    stage.copy_without_addon(project, project.with_name(suite.STOCK_PROJECT))


def select(project: Path, filters: list[str], patterns: Sequence[str] = SUITES) -> list[Suite]:
    """The suites, cut down to the tests whose `path::name` contains one of `filters`."""
    chosen = []
    for file in sorted(file for pattern in patterns for file in project.glob(pattern)):
        found = Suite.read(project, file.relative_to(project).as_posix())
        if filters:
            found.tests = [
                test for test in found.tests if any(f in f"{found.path}::{test}" for f in filters)
            ]
        if found.tests or not filters:
            chosen.append(found)
    return chosen


def keep_portable(suites: list[Suite]) -> list[Suite]:
    kept = [replace(s, tests=tests) for s in suites if (tests := s.portable_tests())]
    left_out = sum(len(s.tests) for s in suites) - sum(len(s.tests) for s in kept)
    print(f"{left_out} tests run only on Linux.")
    return kept


def show(name: str, outcome: Outcome, verbose: bool) -> None:
    verdict = "FAIL" if outcome.failed else "SKIP" if outcome.skipped else "ok  "
    print(f"{verdict} {name}: {len(outcome.passed)} passed in {outcome.seconds:.1f} s")
    for test, reason in outcome.skipped.items():
        print(f"  {name}::{test}: {reason}")
    for test in dict.fromkeys([*(outcome.output if verbose else []), *outcome.failed]):
        print(f"  {name}::{test}")
        for reason in outcome.failed.get(test, [])[:SHOWN_LINES]:
            print(f"    - {reason}")
        for line in outcome.output.get(test, [])[: None if verbose else SHOWN_LINES]:
            print(f"    | {line}")
    sys.stdout.flush()


def run_all(scratch: Path, options: argparse.Namespace) -> list[Outcome]:
    filters, jobs, verbose = options.filters, options.jobs, options.verbose
    only_release, on_linux = options.release, sys.platform == "linux" and not options.wine
    godot = stage.find_godot()
    project = scratch / "project"
    prepare(godot, project)
    suites = select(project, filters)
    if not on_linux:
        suites = keep_portable(suites)
    engine = os.environ["TANDEM_WINE_GODOT"] if options.wine else godot
    crossing = select(project, filters, [CROSSING]) if options.wine else []
    if not suites and not crossing:
        raise stage.StageError(f"no test matches {' '.join(filters)}")

    outcomes, loaded = [], set()
    pool = ThreadPoolExecutor(jobs)
    try:
        runs = {
            pool.submit(suite.run, engine, project, s): (s, s.path)
            for s in ([] if only_release else suites)
        }
        exported = [s for s in suites if on_linux and (only_release or s.constant("RELEASE"))]
        game = release.export(godot, project) if exported else ""
        for s in exported:
            runs[pool.submit(suite.run, game, project, s)] = (s, f"{s.path} (release)")
        if with_jolt := [s for s in suites if s.constant("JOLT") == "true" and not only_release]:
            jolt = stage.copy_with_jolt(project, project.with_name(suite.JOLT_PROJECT))
            for s in with_jolt:
                runs[pool.submit(suite.run, engine, jolt, s)] = (s, f"{s.path} (Jolt)")
        for run in as_completed(runs):
            (done, name), outcome = runs[run], run.result()
            if done.path.startswith("faulty/"):
                outcome = self_test.invert(done, outcome)
            if done.path != COMPILE_ONLY:
                loaded |= outcome.scripts
            show(name, outcome, verbose)
            outcomes.append(outcome)
    finally:
        pool.shutdown(cancel_futures=True)
    for s in crossing:
        outcomes.append(suite.run(godot, project, s))
        show(s.path, outcomes[-1], verbose=True)
    # A suite in the editor may write scripts of its own, in its own copy of the project.
    scripts = [project / path for path in loaded if (project / path).exists()]
    if on_linux and not filters and (complaints := samples.untested(scripts)):
        outcomes.append(Outcome(failed={"samples": complaints}))
        show("the manual", outcomes[-1], verbose)
    return outcomes


def run_aloud(godot: str, project: Path, path: str, *methods: str) -> int:
    """Runs these methods of a suite, shows what they print, and returns the exit status."""
    chosen = Suite.read(project, path)
    chosen.tests = list(methods)
    outcome = suite.run(godot, project, chosen)
    for method in methods:
        for line in outcome.output.get(method, []):
            print(line)
    reasons = [*outcome.skipped.values(), *(r for each in outcome.failed.values() for r in each)]
    for reason in reasons:
        print(f"error: {reason}", file=sys.stderr)
    return 1 if reasons else 0


def conclude(outcomes: list[Outcome]) -> int:
    """Prints the total, and returns the exit status."""
    passed = sum(len(outcome.passed) for outcome in outcomes)
    failed = sum(len(outcome.failed) for outcome in outcomes)
    skipped = sum(len(outcome.skipped) for outcome in outcomes)
    must_run_all = bool(os.environ.get("CI"))
    if skipped and must_run_all:
        print("error: CI is set, so no test may be skipped. Install what they need.")
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed or (skipped and must_run_all) else 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/test godot", description=__doc__)
    parser.add_argument("filters", nargs="*", help="parts of path::test_name")
    # Without namespaces, the suites' ports would collide.
    jobs = min((os.cpu_count() or 1) + 1, 6) if isolation.prefix() else 1
    parser.add_argument("-j", "--jobs", type=int, default=jobs)
    parser.add_argument("--wine", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("-v", "--verbose", action="store_true", help="show all output")
    parser.add_argument("--release", action="store_true", help="run under the release template")
    options = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory(
            prefix="tandem-test-", ignore_cleanup_errors=True
        ) as scratch:
            outcomes = run_all(Path(scratch), options)
    except stage.StageError as error:
        sys.exit(f"error: {error}")
    return conclude(outcomes)


if __name__ == "__main__":
    sys.exit(main())
