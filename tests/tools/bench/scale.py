"""Measures one Godot server with 10,000 objects and 256 light clients, beside a tenth of that.

Exits non-zero unless both runs are correct.
"""

import argparse
import contextlib
import json
import math
import os
import re
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

from tools import stage
from tools.bench import figures, run, scale_report
from tools.bench.relay import Relay
from tools.bench.rows import Workload
from tools.bench.run import Json

FULL = Workload(entities=10_000, clients=256, radius=50, warmup=5, settle=3)
TENTH = replace(FULL, entities=1000, clients=26, side=FULL.side / math.sqrt(10), warmup=3)
#: For the clients alone. They hold 120,000 objects in one process, which no real client does, and
#: with small pages they spend half their time looking up addresses and fall behind.
HUGE_PAGES = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"


def _peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def measure(program: Path, crowd: Path, adapter: str, workload: Workload) -> Json:
    """One run. The clients talk straight to the server, since a relay would take a core."""
    folder = Path(tempfile.mkdtemp(dir=program.parent))
    lifetime = round(workload.warmup + workload.seconds + workload.settle + 5 * run.PHASE_TIMEOUT)
    with (
        # With no clients of its own, it only picks the server's port and watches it for drops.
        contextlib.closing(Relay(replace(workload, clients=0))) as relay,
        contextlib.closing(run.Processes(folder, relay)) as processes,
    ):
        config = asdict(workload) | {
            "adapter": f"res://adapters/{adapter}.gd",
            "server_port": relay.server_port,
            "server_fps": workload.rate,
            "lifetime": lifetime,
        }
        (folder / "config.json").write_text(json.dumps(config))
        processes.launch([str(program)], "server", workload.rate)
        arguments = (relay.server_port, workload.clients, workload.rate, lifetime)
        processes.launch(
            ["nice", "env", HUGE_PAGES, str(crowd)], "clients", workload.rate, *arguments
        )

        server, clients = processes.play(workload)
        # Read before the dump, whose memory is the benchmark's own.
        megabytes = _peak_megabytes(processes.pid("server"))
        truth, *copies = processes.dump()
        check = figures.compare(truth, copies, workload.radius)
        return check | {
            "correct": check["correct"] and not truth["disconnects"],
            "tick_rate": server["ticks"] / server["wall"],
            "server_cpu_ms_per_tick": 1e3 * server["cpu"] / server["ticks"],
            "peak_megabytes": megabytes,
            "objects_per_tick": len(truth["entities"]),
            "updates_per_tick": clients["updates"] / (clients["ticks"] or math.inf),
            "clients": len(copies),
            "disconnects": truth["disconnects"],
            "socket_drops": relay.drops(),
            "errors": processes.errors(),
            "load_average": os.getloadavg()[0],
        }


def benchmark(program: Path, crowd: Path, workload: Workload) -> Json:
    """Runs Tandem, just after a floor run without networking whose cost is subtracted."""
    seconds = min(workload.seconds, figures.FLOOR_SECONDS)
    idle = replace(workload, clients=1, warmup=0.5, seconds=seconds, settle=0)
    floor = measure(program, crowd, "none", idle)
    found = measure(program, crowd, "tandem", workload)
    net = found["server_cpu_ms_per_tick"] - floor["server_cpu_ms_per_tick"]
    return found | {
        "net_cpu_ms_per_tick": net,
        "net_cpu_percent_of_tick": net * workload.rate / 10,
        "net_cpu_ns_per_item": 1e6 * net / (found["objects_per_tick"] + found["updates_per_tick"]),
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/bench scale", description=__doc__)
    add = parser.add_argument
    add("--crowd", type=Path, required=True, help=argparse.SUPPRESS)
    add("--seconds", type=float, default=10.0, help="length of the measured window")
    add("--json", type=Path, metavar="FILE", help="also write every figure here")
    options = parser.parse_args()
    if not 0 < options.seconds <= 600:
        parser.error("--seconds must be above 0 and at most 600")
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-bench-") as scratch:
            program = run.export(Path(scratch))
            results = {
                name: benchmark(program, options.crowd, replace(size, seconds=options.seconds))
                for name, size in (("tenth", TENTH), ("full", FULL))
            }
    except (stage.StageError, run.BenchError) as error:
        sys.exit(f"error: {error}")
    print(scale_report.table(results["tenth"], results["full"]))
    for name, found in results.items():
        if found["errors"] or not found["correct"]:
            print(f"{name}: {json.dumps(found)}", file=sys.stderr)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1) + "\n")
    return 0 if all(found["correct"] for found in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
