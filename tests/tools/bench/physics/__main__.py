"""Measures predicted physics. Exits non-zero if a process fails or logs an error."""

import argparse
import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tools import stage
from tools.bench import markdown, run
from tools.bench.physics.figures import ROWS
from tools.bench.prediction.figures import TICK_RATE, Figure
from tools.bench.prediction.trial import Link, Trial, measure

TYPICAL = Link(rtt_ms=150, jitter_ms=20, loss_percent=2)


@dataclass(frozen=True)
class Column:
    title: str
    engine: str = "Jolt Physics"
    link: Link = TYPICAL
    replay: bool = True


COLUMNS = {
    "jolt": Column("Jolt"),
    "forecast": Column("Jolt, forecast", replay=False),
    "godot": Column("Godot Physics", engine="GodotPhysics3D"),
    "harsh": Column("Jolt, 300 ms and 10%", link=Link(rtt_ms=300, jitter_ms=20, loss_percent=10)),
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ci/bench physics", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help=f"rows ({', '.join(ROWS)}) and columns ({', '.join(COLUMNS)})")
    add("--seconds", type=float, default=30.0, help="length of each trial")
    add("-j", "--jobs", type=int, default=4, help="how many trials run at once")
    add("--json", type=Path, metavar="FILE", help="also write every figure here")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.names if name not in ROWS and name not in COLUMNS]:
        parser.error(f"there is no row or column called {unknown[0]}")
    if not 8 <= options.seconds <= 80:
        parser.error("--seconds must be from 8 to 80")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    options.rows = [name for name in ROWS if name in options.names] or list(ROWS)
    options.columns = [name for name in COLUMNS if name in options.names] or list(COLUMNS)
    return options


def export(scratch: Path, engine: str) -> Path:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    settings = f'3d/physics_engine="{engine}"\n'
    return run.export_scene(folder, "prediction/main.tscn", TICK_RATE, settings)


def measure_column(
    program: Path, column: Column, options: argparse.Namespace
) -> tuple[list[Figure], list[str]]:
    """The figures, and the errors that were logged."""

    def play(name: str) -> Trial:
        row = ROWS[name]
        seconds = row.timed_seconds or options.seconds
        return measure(
            program,
            name,
            column.link,
            seconds,
            suite="physics",
            clients=row.clients,
            replay=column.replay,
        )

    untimed = [name for name in options.rows if not ROWS[name].timed_seconds]
    with ThreadPoolExecutor(options.jobs) as pool:
        trials = dict(zip(untimed, pool.map(play, untimed), strict=True))
    trials |= {name: play(name) for name in options.rows if name not in trials}
    if any(trial.client["is_replay"] != column.replay for trial in trials.values()):
        raise run.BenchError("this build of Godot cannot replay; measure the column forecast")
    found = [
        it for name, trial in trials.items() for it in ROWS[name].figures(trial, options.seconds)
    ]
    return found, [error for trial in trials.values() for error in trial.errors]


def table(results: dict[str, list[Figure]]) -> str:
    rows = [
        [figures[0].measure, *(f"{round(figure.value, 1):g}{figure.unit}" for figure in figures)]
        for figures in zip(*results.values(), strict=True)
    ]
    return markdown.table([["Figure", *(COLUMNS[name].title for name in results)], *rows])


def main() -> int:
    options = parse_options()
    results, errors = {}, []
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-bench-") as scratch:
            engines = {COLUMNS[name].engine for name in options.columns}
            programs = {engine: export(Path(scratch), engine) for engine in engines}
            for name in options.columns:
                column = COLUMNS[name]
                print(f"Measuring {column.title}", file=sys.stderr, flush=True)
                results[name], logged = measure_column(programs[column.engine], column, options)
                errors += logged
    except (stage.StageError, run.BenchError) as error:
        sys.exit(f"error: {error}")
    print(table(results))
    if options.json:
        raw = {name: {it.measure: it.value for it in found} for name, found in results.items()}
        options.json.write_text(json.dumps(raw, indent=1) + "\n")
    for line in errors:
        print(line, file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
