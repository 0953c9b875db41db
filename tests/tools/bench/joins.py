"""Times joins by a code, and the stall after a router's change, through Linux's NAT."""

import argparse
import sys
import tempfile
from pathlib import Path

from tools import run_suites, stage

SCRIPT = "suites/internet/join_times.gd"
METHODS = (
    "measure_joins_from_a_home_that_keeps_its_ports",
    "measure_joins_from_a_home_with_random_ports",
    "measure_stalls",
)


def main() -> int:
    argparse.ArgumentParser(prog="ci/bench joins", description=__doc__).parse_args()
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-bench-") as scratch:
            godot, project = stage.find_godot(), Path(scratch, "project")
            run_suites.prepare(godot, project)
            return run_suites.run_aloud(godot, project, SCRIPT, *METHODS)
    except stage.StageError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    sys.exit(main())
