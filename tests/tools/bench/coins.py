"""Measures the traffic of a four-player game at each step of docs/existing-games.md."""

import argparse
import dataclasses
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tools import isolation, stage
from tools.bench import markdown, run, solo
from tools.bench.links import Link

TICK_RATE = 60
LINK = Link(rtt_ms=100, loss=0.01)
SLIMES = (0, 20)
#: What a trial may take beyond its window: starting, joining and warming up.
SPARE_SECONDS = 120
#: Each step's title, its folder in tests/bench/coins, and whether it runs under Tandem's API.
STEPS = [
    ("Stock Godot", "0_stock", False),
    ("1. Addon installed", "0_stock", True),
    ("2. Room", "2_room", True),
    ("3. Coins, slimes and scores", "3_replicas", True),
    ("4. Players", "4_players", True),
    ("5. Prediction", "5_prediction", True),
]


def measure_step(program: Path, seconds: int, step: tuple[str, str, bool]) -> list[str]:
    title, folder, addon = step
    # The game listens on every address, as games do, so it gets a network of its own.
    command = [*isolation.prefix(), str(program), "--fixed-fps", str(TICK_RATE)]
    config = {
        "folder": folder,
        "addon": addon,
        "seconds": seconds,
        "link": dataclasses.asdict(LINK),
    }
    row = [title]
    for slimes in SLIMES:
        found = solo.measure(
            command, program.parent, {**config, "slimes": slimes}, seconds + SPARE_SECONDS
        )
        row += [f"{found['down'] / 1000:.1f}", f"{found['up'] / 1000:.1f}"]
    return [*row, f"{found['datagrams']:.0f}"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/bench coins", description=__doc__)
    parser.add_argument("--seconds", type=int, default=20, help="length of the measured window")
    options = parser.parse_args()
    if not 0 < options.seconds <= 600:
        parser.error("--seconds must be from 1 to 600")
    if not isolation.prefix():
        sys.exit("error: this needs `unshare --map-root-user --net` to work")
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-bench-") as scratch:
            program = run.export_scene(Path(scratch), "coins/measure.tscn", TICK_RATE)
            # The trials mostly sleep, so they can share the machine.
            with ThreadPoolExecutor(3) as pool:
                rows = list(pool.map(partial(measure_step, program, options.seconds), STEPS))
    except (stage.StageError, run.BenchError, subprocess.TimeoutExpired) as error:
        sys.exit(f"error: {error}")
    ways = [f"{slimes} slimes: {way}" for slimes in SLIMES for way in ("down", "up")]
    print("For each client. Down and up are in kB/s.\n")
    print(markdown.table([["After step", *ways, f"{SLIMES[-1]} slimes: packets/s"], *rows]))
    return 0


if __name__ == "__main__":
    sys.exit(main())
