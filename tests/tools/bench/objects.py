"""Measures distributed objects. Exits non-zero if a client was dropped or missed an object."""

import argparse
import json
import os
import resource
import select
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tools import stage
from tools.bench import run
from tools.processes import Processes, free_port

PROJECT = stage.ROOT / "tests/bench_objects"
FPS = 30
OBJECTS_IN_A_ZONE = 100
CLIENTS_IN_A_ZONE = 10
#: Clients, and zones in the world.
WORLDS = {"full": (1000, 100), "tenth": (100, 10), "wide": (100, 100)}
#: Clients in the one zone, and the updates that each sends a second.
CROWDS = {"busy": (100, 20), "packed": (300, 5)}
ROWS = ["parse", *WORLDS, *CROWDS]

Json = dict[str, Any]
Process = subprocess.Popen[str]


def hear(process: Process, patience: float = 180) -> Json:
    """The next line of JSON that the process prints."""
    assert process.stdout
    line = b""
    while select.select([process.stdout], [], [], patience)[0]:
        if not (byte := os.read(process.stdout.fileno(), 1)):
            break
        line += byte
        if byte == b"\n":
            if line.startswith(b"{"):
                return dict(json.loads(line))
            line = b""
    raise run.BenchError(f"{process.args!r} ended or stalled")


def cpu_seconds(process: Process) -> float:
    """Of all its threads, user and kernel."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(process: Process) -> float:
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return pages * resource.getpagesize() / 1e6


def measure(crowd: Process, groups: dict[str, Sequence[Process]]) -> Json:
    """What the crowd got in its window, and what each group of processes spent on that."""
    hear(crowd)
    before = {name: sum(map(cpu_seconds, group)) for name, group in groups.items()}
    found = hear(crowd, 780)
    found["cpu"] = {name: sum(map(cpu_seconds, groups[name])) - before[name] for name in groups}
    found["mb"] = {name: max(map(megabytes, group)) for name, group in groups.items()}
    found["per_second"] = found["delivered"] / found["seconds"]
    found["per_cpu_second"] = found["delivered"] / max(sum(found["cpu"].values()), 0.01)
    return found


class Bench:
    def __init__(self, scratch: Path, seconds: float) -> None:
        self._scratch, self._seconds = scratch, seconds
        self._program = run.export(scratch, PROJECT)

    def _godot(self, started: Processes, **order: object) -> Process:
        command = [str(self._program), "--headless", "--", json.dumps({"fps": FPS, **order})]
        return started.start(command, piped=True)

    def _panda(self, started: Processes, *arguments: object) -> Process:
        command = [os.environ["PANDA_PYTHON"], "-m", "tools.panda.bench", *map(str, arguments)]
        return started.start(command, piped=True, quiet=True)

    def _crowd(self, started: Processes, servers: list[Process], *shape: int) -> Process:
        program = Path(os.environ["CARGO_TARGET_DIR"]) / "release/examples/light_clients"
        addresses = [f"127.0.0.1:{hear(server)['port']}" for server in servers]
        arguments = map(str, [PROJECT / "bench.dc", *shape, self._seconds, *addresses])
        return started.start([program, *arguments], piped=True)

    def parse(self) -> str:
        with Processes() as started:
            theirs = hear(self._panda(started, "parse", self._scratch))
            ours = hear(self._godot(started, parse=theirs["files"]))
        if ours["hash"] != theirs["hash"]:
            raise run.BenchError("the hashes differ")
        return (
            f"350 dclasses, {theirs['fields']} fields, 5 files, in CPU time: "
            f"Tandem {statistics.median(ours['times']):.1f} ms (first {ours['times'][0]:.1f}), "
            f"Panda3D {statistics.median(theirs['times']):.1f} ms"
        )

    def world(self, clients: int, zones: int) -> str:
        with Processes() as started:
            nats, bus = started.start_nats()
            halves = [list(range(first, zones, 2)) for first in (0, 1)]
            ais = [self._godot(started, bus=bus, zones=z, each=OBJECTS_IN_A_ZONE) for z in halves]
            servers = [self._godot(started, bus=bus, server=True) for _ in range(2)]
            for ai in ais:
                hear(ai)
            crowd = self._crowd(started, servers, clients, clients // CLIENTS_IN_A_ZONE, 0)
            found = measure(crowd, {"servers": servers, "AIs": ais, "NATS": [nats]})
        if found["in_sight"] != clients * OBJECTS_IN_A_ZONE:
            raise run.BenchError(f"the clients saw {found['in_sight']} objects")
        costs = "; ".join(
            f"{name} {cpu / found['seconds']:.3f} cores, {found['mb'][name]:.0f} MB each"
            for name, cpu in found["cpu"].items()
        )
        return (
            f"{clients} clients, {zones * OBJECTS_IN_A_ZONE} objects: "
            f"{found['per_second']:,.0f} of {clients * OBJECTS_IN_A_ZONE:,} updates a second, "
            f"delay {found['median_ms']:.0f} ms, 99th percentile {found['p99_ms']:.0f} ms\n"
            f"  {costs}"
        )

    def crowd(self, clients: int, rate: int) -> str:
        sides = {}
        for name, collect in (("Panda3D", 0), ("Panda3D with collect-tcp", 1)):
            with Processes() as started:
                port = free_port()
                server = self._panda(started, "server", PROJECT / "bench.dc", port, FPS, collect)
                hear(server)
                crowd = self._panda(started, "crowd", port, clients, rate, self._seconds)
                sides[name] = measure(crowd, {"server": [server]})
        with Processes() as started:
            server = self._godot(started, bus="", server=True, zones=[])
            ours = measure(self._crowd(started, [server], clients, 1, rate), {"server": [server]})
        lines = [
            f"{clients} clients at {rate} Hz ask for {clients * (clients - 1) * rate:,} a second"
        ]
        for name, side in {"Tandem": ours, **sides}.items():
            ratio = ours["per_cpu_second"] / max(side["per_cpu_second"], 1)
            lines.append(
                f"  {name}: {side['per_second']:,.0f} a second, {side['per_cpu_second']:,.0f} a CPU"
                f" second{'' if side is ours else f'; Tandem does {ratio:.1f} times that'}"
            )
        return "\n".join(lines)

    def row(self, name: str) -> str:
        if name in WORLDS:
            return self.world(*WORLDS[name])
        return self.crowd(*CROWDS[name]) if name in CROWDS else self.parse()


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/bench objects", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of: {', '.join(ROWS)}; by default all")
    parser.add_argument("--seconds", type=float, default=10.0, help="length of the measured window")
    options = parser.parse_args()
    if not set(options.rows) <= set(ROWS) or not 0 < options.seconds <= 600:
        parser.error(f"choose rows from {', '.join(ROWS)}, and up to 600 seconds")
    # The crowd has a socket for each client.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    try:
        with tempfile.TemporaryDirectory(prefix="tandem-bench-") as scratch:
            bench = Bench(Path(scratch), options.seconds)
            for name in options.rows or ROWS:
                print(f"{name}: {bench.row(name)}", flush=True)
    except (stage.StageError, run.BenchError) as error:
        sys.exit(f"error: {error}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
