"""Runs the tests that need a web export. See tests/godot/README.md."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from tools import run_suites, stage, suite
from tools.web import engine, site

#: These run on Linux, and start browsers.
AROUND = ["suites/web/rooms.gd", "suites/web/demo.gd"]
#: These run in the browser, whose pointers have 32 bits.
INSIDE = [
    "suites/web/alone.gd",
    "suites/demos/arena_test.gd",
    *(f"suites/world/{name}_test.gd" for name in ("rewind", "rpc", "state", "transform")),
    "suites/world/variables_test.gd",
]


def run_all(scratch: Path, filters: list[str], verbose: bool) -> list[suite.Outcome]:
    godot, project = stage.find_godot(), scratch / "project"
    browser = engine.prepare(godot, project)
    runs = [(browser, chosen) for chosen in run_suites.select(project, filters, INSIDE)]
    runs += [(godot, chosen) for chosen in run_suites.select(project, filters, AROUND)]
    if not runs:
        raise stage.StageError(f"no test matches {' '.join(filters)}")
    if any(chosen.path == AROUND[1] for _, chosen in runs):
        site.export_demos(godot, scratch / "demos")
        os.environ["TANDEM_WEB_DEMOS"] = str(scratch / "demos")
    outcomes = []
    for program, chosen in runs:
        outcomes.append(suite.run(program, project, chosen))
        run_suites.show(chosen.path, outcomes[-1], verbose)
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/test web", description=__doc__)
    parser.add_argument("filters", nargs="*", help="parts of path::test_name")
    parser.add_argument("-v", "--verbose", action="store_true", help="show all output")
    options = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-", ignore_cleanup_errors=True) as scratch:
            return run_suites.conclude(run_all(Path(scratch), options.filters, options.verbose))
    except stage.StageError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    sys.exit(main())
