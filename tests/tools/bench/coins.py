"""Measures the traffic of a four-player game at each step of docs/existing-games.md."""

import argparse
import dataclasses
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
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


def measure_all(
    scratch: Path, scene: str, link: Link, seconds: int, trials: Sequence[dict[str, object]]
) -> list[dict[str, float]]:
    scratch.mkdir(exist_ok=True)
    program = run.export_scene(scratch, scene, TICK_RATE)
    # The game listens on every address, as games do, so it gets a network of its own.
    command = [*isolation.prefix(), str(program), "--fixed-fps", str(TICK_RATE)]

    def measure(trial: dict[str, object]) -> dict[str, float]:
        config = {**trial, "seconds": seconds, "link": dataclasses.asdict(link)}
        return solo.measure(command, program.parent, config, seconds + SPARE_SECONDS)

    # The trials mostly sleep, so they can share the machine.
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(measure, trials))


def report(scratch: Path, seconds: int) -> str:
    trials: list[dict[str, object]] = [
        {"folder": folder, "addon": addon, "clients": 3, "is_still": False, "slimes": slimes}
        for _, folder, addon in STEPS
        for slimes in SLIMES
    ]
    found = iter(measure_all(scratch, "coins/measure.tscn", LINK, seconds, trials))
    rows = []
    for title, _, _ in STEPS:
        games = [next(found) for _ in SLIMES]
        rates = [f"{game[way] / 1000:.1f}" for game in games for way in ("down", "up")]
        rows.append([title, *rates, f"{games[-1]['datagrams']:.0f}"])
    ways = [f"{slimes} slimes: {way}" for slimes in SLIMES for way in ("down", "up")]
    table = markdown.table([["After step", *ways, f"{SLIMES[-1]} slimes: packets/s"], *rows])
    return f"For each client. Down and up are in kB/s.\n\n{table}"


def main(name: str, description: str | None, make_report: Callable[[Path, int], str]) -> int:
    parser = argparse.ArgumentParser(prog=f"ci/bench {name}", description=description)
    parser.add_argument("--seconds", type=int, default=20, help="length of the measured window")
    options = parser.parse_args()
    if not 0 < options.seconds <= 600:
        parser.error("--seconds must be from 1 to 600")
    if not isolation.prefix():
        sys.exit("error: this needs `unshare --map-root-user --net` to work")
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-bench-") as scratch:
            print(make_report(Path(scratch), options.seconds))
    except (stage.StageError, run.BenchError, subprocess.TimeoutExpired) as error:
        sys.exit(f"error: {error}")
    return 0


if __name__ == "__main__":
    sys.exit(main("coins", __doc__, report))
