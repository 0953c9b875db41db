"""Runs a demo in a window or, without a display, matches between bots."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tools import run_suites, stage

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
    return run_suites.run_aloud(godot, project, f"suites/demos/{game}_match_test.gd", MATCH)


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/demo", description=__doc__)
    parser.add_argument("game", nargs="?", choices=("arena", "crates", "yard"))
    parser.add_argument("--menu", action="store_true", help="start at the menu")
    parser.add_argument("--headless", action="store_true", help="run the matches between bots")
    parser.add_argument("--relay", metavar="URL", help="with --menu: a relay, for join codes")
    options = parser.parse_args()
    if options.relay is not None and not options.menu:
        parser.error("--relay needs --menu, where the code is shown and typed")
    headless = options.headless or not has_display()
    if headless and (options.menu or options.game == "crates"):
        parser.error("without a display there are only the matches of Arena and Yard")
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-demo-") as scratch:
            godot, project = stage.find_godot(), Path(scratch, "project")
            if headless:
                return play_headless(godot, project, [options.game] if options.game else [*MATCHES])
            arguments = [options.game or "arena"] + ([] if options.menu else ["--play"])
            if options.relay:
                # The whole line that the relay prints will do too.
                arguments.append(f"--relay={options.relay.removeprefix('relay_url=')}")
            return play(godot, project, arguments)
    except stage.StageError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    sys.exit(main())
