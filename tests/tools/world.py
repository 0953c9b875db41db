"""Runs the example world on this machine, until its window is closed or it is interrupted."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tools import stage
from tools.processes import Processes

SCENE = "res://world/main.tscn"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ci/world", description=__doc__)
    add = parser.add_argument
    add("shape", nargs="?", choices=("single", "cluster"), default="single")
    add("--database", type=Path, required=True, help="where accounts and avatars are saved")
    add("--port", type=int, default=7198, help="the first server's; the second takes the next")
    add("--players", type=int, choices=range(9), default=1, help="windows to open (default 1)")
    add("--godot", help="the engine to run, in place of the one that ci/godot finds")
    options = parser.parse_args()
    if not 0 < options.port < 65535:
        parser.error("--port must be from 1 to 65534")
    has_display = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if options.players and not has_display:
        parser.error("there is no display for a player's window; --players 0 runs only the world")
    return options


def plan(options: argparse.Namespace, bus: str) -> list[tuple[bool, list[str]]]:
    """For each Godot, whether it has a window, and its arguments."""
    ports = [options.port, options.port + 1] if bus else [options.port]
    shared = [f"--bus={bus}", f"--database={options.database.resolve()}", "--bind=127.0.0.1"]
    players = []
    for player in range(options.players):
        first = player % len(ports)
        servers = ",".join(f"127.0.0.1:{port}" for port in ports[first:] + ports[:first])
        players.append((True, ["--roles=client", f"--servers={servers}"]))
    if not bus:
        roles = "--roles=server,login,district" + (",client" if players else "")
        return [(bool(players), [roles, f"--port={options.port}", *shared]), *players[1:]]
    ais = [(False, [f"--roles={role}", *shared]) for role in ("login", "district")]
    gates = [(False, ["--roles=server", f"--port={port}", *shared]) for port in ports]
    return [*ais, *gates, *players]


def run(options: argparse.Namespace, project: Path, processes: Processes) -> int:
    godot = options.godot or stage.find_godot()
    stage.assemble(project, [])
    shutil.copytree(stage.ROOT / "godot_project/world", project / "world")
    (project / "project.godot").write_text(
        '[application]\nconfig/name="Tandem world"\nrun/flush_stdout_on_print=true\n'
    )
    stage.run_editor(godot, project, "--import")
    bus = processes.start_nats()[1] if options.shape == "cluster" else ""
    windows: list[subprocess.Popen[str]] = []
    others: list[subprocess.Popen[str]] = []
    for has_window, arguments in plan(options, bus):
        display = [] if has_window else ["--headless"]
        process = processes.start([godot, *display, "--path", project, SCENE, "--", *arguments])
        print(f"process {process.pid}: {arguments[0]}", flush=True)
        (windows if has_window else others).append(process)
    watched, running = windows or others, list(others)
    while any(process.poll() is None for process in watched):
        for process in [process for process in running if process.poll() is not None]:
            print(f"process {process.pid} ended with status {process.returncode}", flush=True)
            running.remove(process)
        time.sleep(0.2)
    return int(any(process.returncode for process in watched))


def main() -> int:
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-world-") as scratch, Processes() as started:
            return run(options, Path(scratch) / "project", started)
    except stage.StageError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        return 0


if __name__ == "__main__":
    sys.exit(main())
