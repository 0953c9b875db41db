"""Measures Tandem beside stock Godot. Exits non-zero unless every Tandem run is correct."""

import argparse
import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from tools import stage
from tools.bench import figures, plot, report, run, sides
from tools.bench.prediction import command as prediction
from tools.bench.rows import ROWS, Workload


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ci/bench", description=__doc__)
    parser.epilog = f"These have tables of their own, and run alone: {', '.join(prediction.LINKS)}."
    add = parser.add_argument
    add("rows", nargs="*", help=f"any of: {', '.join(ROWS)}; by default all")
    add("--seconds", type=float, default=10.0, help="length of the measured window")
    add("--only", choices=("stock", "tandem"), help="leave the other side out")
    add("--against", type=Path, metavar="LIBRARY", help="another build, in place of stock Godot")
    add("--seed", type=int, default=1, help="of the motion and the loss")
    add("--room", action="store_true", help="run Tandem in an encrypted room")
    add("--json", type=Path, metavar="FILE", help="also write every figure here")
    add("--plot", type=Path, metavar="FILE", help="also draw the replication rows, as SVG")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"there is no row called {unknown[0]}; choose from {', '.join(ROWS)}")
    if not 0 < options.seconds <= 600:
        parser.error("--seconds must be above 0 and at most 600")
    if options.against and not options.against.is_file():
        parser.error(f"there is no library at {options.against}")
    if options.plot and options.only:
        parser.error("--plot needs both sides")
    return options


def side(program: Path, adapter: str, workload: Workload) -> sides.Side:
    return lambda ready: figures.of_run(workload, run.measure(program, adapter, workload, ready))


def measure_rows(program: Path, options: argparse.Namespace) -> dict[str, report.Result]:
    results = {}
    other = run.with_library(program, options.against) if options.against else None
    print(report.heading("Other" if other else "Stock"), flush=True)
    for name in options.rows or ROWS:
        row = ROWS[name]
        plain = replace(row.workload, seconds=options.seconds, seed=options.seed)
        workload = replace(plain, room=options.room)
        both = {
            "stock": side(other, "tandem", workload) if other else side(program, row.stock, plain),
            "tandem": side(program, "tandem", workload),
        }
        names = [options.only] if options.only else list(both)
        chosen = [both[name] for name in names]
        runs = sides.together(chosen) if plain.is_steady else sides.in_turns(chosen, plain.rounds)
        found = dict(zip(names, runs, strict=True))
        results[name] = report.Result(row, found.get("stock", {}), found.get("tandem", {}))
        print(report.lines(results[name]), flush=True)
    return results


def main() -> int:
    if prediction.LINKS.keys() & sys.argv[1:]:
        return prediction.main()
    options = parse_options()
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-bench-") as scratch:
            results = measure_rows(run.export_timed(Path(scratch)), options)
    except (stage.StageError, run.BenchError) as error:
        sys.exit(f"error: {error}")
    raw = {name: {"stock": r.stock, "tandem": r.tandem} for name, r in results.items()}
    for name, both in raw.items():
        for label, found in both.items():
            if found and (found["errors"] or not found["correct"]):
                print(f"{name}, {label}: {json.dumps(found)}", file=sys.stderr)
    if options.json:
        options.json.write_text(json.dumps(raw, indent=1) + "\n")
    if options.plot:
        options.plot.write_text(plot.draw(list(results.values())))
    return 0 if all(r.tandem.get("correct", True) for r in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
