"""Times each feature through what scripts call. Fails if a trial goes wrong or logs an error."""

import argparse
import fnmatch
import json
import socket
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import stage
from tools.bench import markdown, run
from tools.bench.features.rows import ROWS, Row
from tools.processes import free_port

TICK_RATE = 60
TIMEOUT = 300
#: The release template says this of its own path cache, whenever a connection ends.
ENGINE_NOISE = "ERROR: Attempt to disconnect a nonexistent connection"
HEADING = ["Row", "For", "Server CPU, µs", "Client CPU, µs", "Bytes"]
WIDTHS = [max(map(len, ROWS)), max(len(row.title) for row in ROWS.values()), 26, 26, 26]

#: By side: each round's figures.
Rounds = dict[str, list[dict[str, float]]]


def play(program: Path, config: dict[str, object]) -> Rounds:
    """Runs the server or the client of a row."""
    with tempfile.TemporaryDirectory(dir=program.parent) as home:
        done = subprocess.run(
            [program, "--headless", "--fixed-fps", str(TICK_RATE), "--", json.dumps(config)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            env=stage.private_environment(Path(home)),
            check=False,
        )
    if done.returncode != 0 or "ERROR" in done.stderr.replace(ENGINE_NOISE, ""):
        raise run.BenchError(f"the trial {config} failed:\n{done.stderr[:2000]}")
    rounds: Rounds = {}
    for line in done.stdout.splitlines():
        if line.startswith("FIGURES "):
            figures = json.loads(line.removeprefix("FIGURES "))
            rounds.setdefault(figures.pop("side"), []).append(figures)
    return rounds


def measure(program: Path, row: Row, rounds: int, only: str | None) -> list[Rounds]:
    """The server's rounds, and the client's."""
    sides = ["stock", "tandem"] if row.has_stock else ["tandem"]
    config = {
        "trial": row.trial,
        "options": row.options,
        "rounds": rounds,
        "sides": [only] if only in sides else sides,
        "port": free_port(socket.SOCK_DGRAM),
        "lockstep_port": free_port(socket.SOCK_STREAM),
    }
    with ThreadPoolExecutor(2) as pool:
        peers = [pool.submit(play, program, {**config, "is_server": it}) for it in (True, False)]
        return [peer.result() for peer in peers]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{max(value, 0):.{1 if value >= 10 else 2}f}"


def cell(sides: list[list[float]]) -> str:
    """The median of each side's rounds, and the median ratio of a round to the one beside it."""
    text = " → ".join(number(statistics.median(rounds)) for rounds in sides)
    if len(sides) == 1 or min(min(rounds) for rounds in sides) <= 0:
        return text
    ratio = statistics.median(stock / tandem for stock, tandem in zip(*sides, strict=True))
    return f"{text} ({ratio:,.{0 if ratio >= 100 else 1}f}x)"


def cells(server: Rounds, client: Rounds) -> list[str]:
    times = [[[it["usec"] for it in side] for side in peer.values()] for peer in (server, client)]
    sent = [
        [down["bytes"] + up["bytes"] for down, up in zip(rounds, client[side], strict=True)]
        for side, rounds in server.items()
    ]
    return [cell(sides) for sides in (*times, sent)]


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/bench features", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", help=f"names or patterns such as 'rpc*', of: {', '.join(ROWS)}")
    add("--rounds", type=int, choices=range(1, 100), default=5, metavar="N", help="of each side")
    add("--only", choices=("stock", "tandem"), help="leave the other side out")
    options = parser.parse_args()
    if unknown := [pattern for pattern in options.rows if not fnmatch.filter(ROWS, pattern)]:
        parser.error(f"there is no row called {unknown[0]}; choose from {', '.join(ROWS)}")
    names = [name for pattern in options.rows or ["*"] for name in fnmatch.filter(ROWS, pattern)]
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-bench-") as scratch:
            program = run.export_scene(Path(scratch), "features/main.tscn", TICK_RATE)
            print(markdown.heading(HEADING, WIDTHS), flush=True)
            for name in names:
                figures = cells(*measure(program, ROWS[name], options.rounds, options.only))
                print(markdown.row([name, ROWS[name].title, *figures], WIDTHS), flush=True)
    except (stage.StageError, run.BenchError, subprocess.TimeoutExpired) as error:
        sys.exit(f"error: {error}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
