"""Measures prediction and lag compensation. Exits non-zero if a process fails or logs an error."""

import argparse
import dataclasses
import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import stage
from tools.bench import markdown, run
from tools.bench.prediction import figures
from tools.bench.prediction.trial import Link, measure

LINKS = {
    "prediction": Link(rtt_ms=150, jitter_ms=20, loss_percent=2),
    "prediction-harsh": Link(rtt_ms=300, jitter_ms=20, loss_percent=10, rewind_ms=1000),
}
SHOTS_A_MINUTE = 1000
RAY_SECONDS = 3.0


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ci/bench", description=__doc__)
    add = parser.add_argument
    add("link", choices=LINKS)
    add("--seconds", type=float, default=60.0, help="length of the run; the shots scale with it")
    add("--json", type=Path, metavar="FILE", help="also write every figure here")
    options = parser.parse_args()
    if not 5 <= options.seconds <= 600:
        parser.error("--seconds must be from 5 to 600")
    return options


def measure_all(
    program: Path, link: Link, seconds: float
) -> tuple[list[figures.Figure], list[str]]:
    """The figures, and the errors that were logged."""
    shots = round(SHOTS_A_MINUTE * seconds / 60)
    # These mostly sleep, so they can share the machine. The rays are timed, and run alone.
    with ThreadPoolExecutor(3) as pool:
        started = [
            pool.submit(measure, program, "running", link, seconds),
            pool.submit(measure, program, "shooting", link, seconds, shots),
            pool.submit(measure, program, "knock_back", link, seconds * 0.5),
            pool.submit(measure, program, "running", Link(), seconds * 0.3),
        ]
        running, shooting, knock_back, clean = (future.result() for future in started)
    rays = measure(program, "rays", link, RAY_SECONDS)
    found = [
        *figures.running(running, seconds),
        *figures.clean_link(clean),
        *figures.knock_back(knock_back),
        *figures.shooting(shooting),
        *figures.rays(rays),
    ]
    trials = (running, shooting, knock_back, clean, rays)
    return found, [error for trial in trials for error in trial.errors]


def table(found: list[figures.Figure]) -> str:
    rows = [[figure.measure, f"{round(figure.value, 2):g}{figure.unit}"] for figure in found]
    return markdown.table([["Figure", "Result"], *rows])


def main() -> int:
    options = parse_options()
    link = LINKS[options.link]
    print(
        f"{link.rtt_ms} ms round trip, {link.jitter_ms} ms jitter, {link.loss_percent}% loss;"
        f" rewinding up to {link.rewind_ms} ms\n",
        flush=True,
    )
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-bench-") as scratch:
            program = run.export_scene(Path(scratch), "prediction/main.tscn", figures.TICK_RATE)
            found, errors = measure_all(program, link, options.seconds)
    except (stage.StageError, run.BenchError) as error:
        sys.exit(f"error: {error}")
    print(table(found))
    if options.json:
        options.json.write_text(json.dumps([dataclasses.asdict(f) for f in found], indent=1) + "\n")
    for line in errors:
        print(line, file=sys.stderr)
    return 1 if errors else 0
