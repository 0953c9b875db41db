"""Measures a client in Chromium beside a native one: prediction, hits, and CPU in Arena."""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import run_suites, stage
from tools.bench import markdown, run
from tools.bench.prediction import command, figures
from tools.bench.prediction.trial import measure
from tools.web import engine, site

LINK = command.LINKS["prediction"]


def measure_client(program: Path, client: list[str], seconds: float) -> list[figures.Figure]:
    """Without a `client` it is `program`, over UDP."""
    shots = round(command.SHOTS_A_MINUTE * seconds / 60)
    with ThreadPoolExecutor(2) as pool:
        started = [
            pool.submit(measure, program, name, LINK, seconds, count, over_websocket=client)
            for name, count in (("running", 0), ("shooting", shots))
        ]
        running, shooting = (future.result() for future in started)
    if errors := running.errors + shooting.errors:
        raise run.BenchError("\n".join(errors))
    return figures.running(running, seconds) + figures.shooting(shooting)


def compare_prediction(scratch: Path, seconds: float) -> int:
    program = run.export_scene(scratch, "prediction/main.tscn", figures.TICK_RATE)
    project = scratch / "project"
    site.export(stage.find_godot(), project)
    clients = {
        "Native, UDP": [],
        "Native, WebSocket": [str(program)],
        "Browser": [sys.executable, "-um", engine.__name__, "--path", str(project)],
    }
    columns = [measure_client(program, client, seconds) for client in clients.values()]
    rows = [
        [row[0].measure, *(f"{round(figure.value, 2):g}{figure.unit}" for figure in row)]
        for row in zip(*columns, strict=True)
    ]
    print(markdown.table([["Figure", *clients], *rows]))
    return 0


def compare_cpu(scratch: Path) -> int:
    godot, project = stage.find_godot(), scratch / "project"
    engine.prepare(godot, project)
    return run_suites.run_aloud(godot, project, "suites/web/cost.gd", "measure_a_match")


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/bench web", description=__doc__)
    parser.add_argument("part", choices=("prediction", "cpu"))
    parser.add_argument("--seconds", type=float, default=30.0, help="of each run of prediction")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    try:
        if not options.isolated:
            # Whatever must be fetched is fetched before the network is left.
            for kind in ("", "--template", "--web"):
                stage.find_godot(kind)
            again = [*engine.require_isolation(), sys.executable, "-m", "tools.bench.web"]
            os.execvp(again[0], [*again, "--isolated", *sys.argv[1:]])
        with tempfile.TemporaryDirectory(prefix="tandem-", ignore_cleanup_errors=True) as scratch:
            if options.part == "cpu":
                return compare_cpu(Path(scratch))
            return compare_prediction(Path(scratch), options.seconds)
    except (stage.StageError, run.BenchError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    sys.exit(main())
