"""Runs a demo in a window or a browser or, without a display, matches between bots."""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from tools import run_suites, stage
from tools.processes import Processes, free_port
from tools.web import site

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


def serve_to_browser(godot: str, project: Path, game: str) -> int:
    """Both the page and the room are on loopback."""
    folder, port = site.export_demos(godot, project), free_port()
    room = ["--server", "--bind=127.0.0.1", f"--port={free_port(socket.SOCK_DGRAM)}"]
    arguments = ["--", game, f"--join=ws://127.0.0.1:{port}"]
    script = f"engine.config.args = {json.dumps(arguments)};"
    with Processes() as processes, site.serve(folder, script) as address:
        command = [godot, "--headless", "--path", str(project), "--", game, *room]
        server = processes.start([*command, f"--websocket-port={port}"])
        print(f"Open {address} in one window or more, and press Ready. Ctrl+C ends it.", flush=True)
        try:
            return server.wait()
        except KeyboardInterrupt:
            return 0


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
    parser.add_argument("--web", action="store_true", help="serve the game to a browser")
    parser.add_argument("--relay", metavar="URL", help="with --menu: a relay, for join codes")
    options = parser.parse_args()
    if options.relay is not None and not options.menu:
        parser.error("--relay needs --menu, where the code is shown and typed")
    if options.web and (options.menu or options.headless):
        parser.error("--web goes with neither --menu nor --headless")
    headless = options.headless or not (options.web or has_display())
    if headless and (options.menu or options.game == "crates"):
        parser.error("without a display there are only the matches of Arena and Yard")
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-demo-") as scratch:
            godot, project = stage.find_godot(), Path(scratch, "project")
            if options.web:
                return serve_to_browser(godot, project, options.game or "arena")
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
