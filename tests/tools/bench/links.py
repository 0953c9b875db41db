"""Measures transfers, blackouts and a bottleneck beside stock ENet. Fails if a process does."""

import argparse
import dataclasses
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import stage
from tools.bench import markdown, run, solo

TICK_RATE = 60
TIMEOUT = 120
UNITS = {
    "seconds": ("Time to arrive", "{:.1f} s"),
    "delay_ms": ("Extra delay of a call", "{:,.0f} ms"),
    "resume_ms": ("Calls resume after", "{:,.0f} ms"),
    "arrived_percent": ("Share that arrives", "{:.0f}%"),
    "used_percent": ("Share of the link used", "{:.0f}%"),
}


@dataclasses.dataclass(frozen=True)
class Link:
    rtt_ms: int = 100
    #: In bytes a second, or 0 for any.
    rate: int = 0
    queue: int = 512 << 10
    loss: float = 0.0
    loss_burst: float = 1.0


NARROW = Link(rate=256 << 10)
ROWS: list[tuple[str, str, Link, dict[str, float]]] = [
    ("5 MB", "transfer", Link(), {"bytes": 5e6}),
    ("5 MB, 2% loss in bursts of 4", "transfer", Link(loss=0.02, loss_burst=4), {"bytes": 5e6}),
    ("2 MB at 256 KiB/s", "transfer", NARROW, {"bytes": 2e6}),
    ("1,000 moving objects at 256 KiB/s", "crowd", NARROW, {}),
    ("A 4 s outage", "blackout", Link(), {"seconds": 4}),
    ("200 KB, then `close()`", "last_words", Link(), {"bytes": 2e5}),
]


def measure_all(program: Path) -> list[list[str]]:
    table = [["Over a 100 ms round trip", "Figure", "Stock ENet", "Tandem"]]
    for title, trial, link, arguments in ROWS:
        config = {"trial": trial, "link": dataclasses.asdict(link), **arguments}
        # The two sides mostly sleep, so they can share the machine.
        with ThreadPoolExecutor(2) as pool:
            sides = [
                pool.submit(
                    solo.measure, [program], program.parent, {**config, "tandem": t}, TIMEOUT
                )
                for t in (False, True)
            ]
            stock, tandem = (side.result() for side in sides)
        for key, (figure, unit) in UNITS.items():
            if key in stock:
                table.append([title, figure, unit.format(stock[key]), unit.format(tandem[key])])
                title = ""
    return table


def main() -> int:
    argparse.ArgumentParser(prog="ci/bench links", description=__doc__).parse_args()
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-bench-") as scratch:
            program = run.export_scene(Path(scratch), "links/main.tscn", TICK_RATE)
            print(markdown.table(measure_all(program)))
    except (stage.StageError, run.BenchError, subprocess.TimeoutExpired) as error:
        sys.exit(f"error: {error}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
