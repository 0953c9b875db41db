"""Runs a demo in a window or, without a display, matches between bots."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tools import run_suites, stage, suite

MATCHES = {
    "arena": "Arena: a dedicated server and three bot clients",
    "yard": "Yard: a dedicated server with two bots, and two bot clients",
}
MATCH = "test_every_client_ends_in_the_state_of_the_server"


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def play(godot: str, project: Path, arguments: list[str]) -> int:
    stage.assemble(project, [stage.ROOT / "godot_project"])
    stage.run_editor(godot, project, "--import")
    return subprocess.run([godot, "--path", project, "--", *arguments]).returncode


def play_headless(godot: str, project: Path, games: list[str]) -> int:
    run_suites.prepare(godot, project)
    return max([play_match(godot, project, game) for game in games])


def play_match(godot: str, project: Path, game: str) -> int:
    print(MATCHES[game], flush=True)
    match = suite.Suite.read(project, f"suites/demos/{game}_match_test.gd")
    match.tests = [MATCH]
    outcome = suite.run(godot, project, match)
    for line in outcome.output.get(MATCH, []):
        print(line)
    for reasons in outcome.failed.values():
        print("\n".join(f"error: {reason}" for reason in reasons), file=sys.stderr)
    return 1 if outcome.failed else 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/demo", description=__doc__)
    parser.add_argument("game", nargs="?", choices=("arena", "crates", "yard"))
    parser.add_argument("--menu", action="store_true", help="start at the menu")
    parser.add_argument("--headless", action="store_true", help="run the matches between bots")
    options = parser.parse_args()
    headless = options.headless or not has_display()
    if headless and (options.menu or options.game == "crates"):
        parser.error("without a display there are only the matches of Arena and Yard")
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-demo-") as scratch:
            godot, project = stage.find_godot(), Path(scratch, "project")
            if headless:
                return play_headless(godot, project, [options.game] if options.game else [*MATCHES])
            game = options.game or "arena"
            return play(godot, project, [game] + ([] if options.menu else ["--play"]))
    except stage.StageError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    sys.exit(main())
