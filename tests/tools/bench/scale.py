"""Measures one Godot server with 10,000 objects and 256 light clients, beside a tenth of that.

Exits non-zero unless every run is correct.
"""

import argparse
import contextlib
import json
import math
import os
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from tools import stage
from tools.bench import checks, run, scale_report, sides
from tools.bench.relay import Relay
from tools.bench.rows import Workload
from tools.bench.run import Json

#: Light clients have no view time, so an interpolated object would count as new in every packet.
UNDRAWN = {"undrawn": "on"}
FULL = Workload(entities=10_000, clients=256, radius=50, warmup=5, settle=3, options=UNDRAWN)
TENTH = replace(FULL, entities=1000, clients=26, side=FULL.side / math.sqrt(10), warmup=3)
SIZES = {"tenth": TENTH, "full": FULL, "full-60": replace(FULL, rate=60)}
#: For the clients alone. They hold 120,000 objects in one process, which no real client does, and
#: with small pages they spend half their time looking up addresses and fall behind.
HUGE_PAGES = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"


def _peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def measure(program: Path, crowd: Path, workload: Workload) -> Json:
    """One run. The clients talk straight to the server, since a relay would take a core."""
    folder = Path(tempfile.mkdtemp(dir=program.parent))
    with (
        # With no clients of its own, it only picks the server's port and watches it for drops.
        contextlib.closing(Relay(replace(workload, clients=0))) as relay,
        contextlib.closing(run.Processes(folder, relay)) as processes,
    ):
        config = run.configuration("tandem", workload, relay)
        (folder / "config.json").write_text(json.dumps(config))
        processes.launch([str(program)], "server", workload.rate)
        relay.await_server(run.PHASE_TIMEOUT)
        arguments = (relay.server_port, workload.clients, workload.rate, config["lifetime"])
        processes.launch(
            ["nice", "env", HUGE_PAGES, str(crowd)], "clients", workload.rate, *arguments
        )

        server, clients = processes.play(workload)
        # Read before the dump, whose memory is the benchmark's own.
        megabytes = _peak_megabytes(processes.pid("server"))
        truth, *copies = processes.dump()
        check = checks.compare(truth, copies, workload.radius)
        cpu = 1e3 * server["cpu"] / server["ticks"]
        objects, updates = (
            len(truth["entities"]),
            clients["updates"] / (clients["ticks"] or math.inf),
        )
        return check | {
            "correct": check["correct"] and not truth["disconnects"],
            "tick_rate": server["ticks"] / server["wall"],
            "net_cpu_ms_per_tick": cpu,
            "main_cpu_ms_per_tick": 1e3 * server["main_cpu"] / server["ticks"],
            "main_wall_ms_per_tick": 1e3 * server["main_wall"] / server["ticks"],
            "net_cpu_ns_per_item": 1e6 * cpu / (objects + updates),
            "peak_megabytes": megabytes,
            "objects_per_tick": objects,
            "updates_per_tick": updates,
            "clients": len(copies),
            "disconnects": truth["disconnects"],
            "socket_drops": relay.drops(),
            "errors": processes.errors(),
            "load_average": os.getloadavg()[0],
        }


def side(program: Path, crowd: Path, workload: Workload) -> sides.Side:
    return lambda _: measure(program, crowd, workload)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="ci/bench scale", description=__doc__)
    add = parser.add_argument
    add("sizes", nargs="*", help=f"any of: {', '.join(SIZES)}; by default all")
    add("--crowd", type=Path, required=True, help=argparse.SUPPRESS)
    add("--seconds", type=float, default=10.0, help="length of the measured window")
    add("--rounds", type=int, default=1, help="runs of each, of which the median counts")
    add(
        "--against",
        type=Path,
        nargs=2,
        metavar=("LIBRARY", "CLIENTS"),
        help="also run another build, with the light_clients of its own commit",
    )
    add("--json", type=Path, metavar="FILE", help="also write every figure here")
    options = parser.parse_args()
    if unknown := [name for name in options.sizes if name not in SIZES]:
        parser.error(f"there is no size called {unknown[0]}; choose from {', '.join(SIZES)}")
    if missing := [path for path in options.against or [] if not path.is_file()]:
        parser.error(f"there is no file at {missing[0]}")
    if not 0 < options.seconds <= 600 or not 0 < options.rounds <= 100:
        parser.error("--seconds must be above 0 and at most 600, and --rounds from 1 to 100")
    return options


def measure_sizes(program: Path, options: argparse.Namespace) -> dict[str, Json]:
    builds = {"": (program, options.crowd)}
    if options.against:
        library, crowd = options.against
        builds[", other build"] = (run.with_library(program, library), crowd.resolve())
    results: dict[str, Json] = {}
    for name in options.sizes or SIZES:
        workload = replace(SIZES[name], seconds=options.seconds)
        runs = sides.in_turns([side(*it, workload) for it in builds.values()], options.rounds)
        results |= {name + build: found for build, found in zip(builds, runs, strict=True)}
    return results


def main() -> int:
    options = parse_options()
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-bench-") as scratch:
            results = measure_sizes(run.export_timed(Path(scratch)), options)
    except (stage.StageError, run.BenchError) as error:
        sys.exit(f"error: {error}")
    print(scale_report.table(results))
    for name, found in results.items():
        if found["errors"] or not found["correct"]:
            print(f"{name}: {json.dumps(found)}", file=sys.stderr)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1) + "\n")
    return 0 if all(found["correct"] for found in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
