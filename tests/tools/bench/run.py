"""One run: a server process and a process of clients, stepped through the harness's phases."""

import contextlib
import dataclasses
import json
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tools import stage
from tools.bench.relay import Relay
from tools.bench.rows import Workload

CLIENT_FPS = 60
PHASE_TIMEOUT = 90.0

Json = dict[str, Any]
Gains = dict[str, float]


class BenchError(Exception):
    """A process died or stalled."""


@dataclasses.dataclass
class Run:
    #: What the counters gained in the measured window.
    server: Gains
    clients: Gains
    #: The final state of each peer, the server first.
    peers: list[Json]
    socket_drops: int
    errors: dict[str, int]


def export(scratch: Path, *overlays: Path) -> Path:
    """Exports the benchmark with the addon, and returns the program."""
    project = scratch / "project"
    stage.assemble(project, [stage.ROOT / "tests/bench", *overlays])
    stage.run_editor(stage.find_godot(), project, "--export-pack", "pack", scratch / "bench.pck")
    # A template loads the pack that shares its name, and libraries from its own folder.
    for library in project.glob("addons/**/*.so"):
        shutil.copy(library, scratch)
    return Path(shutil.copy(stage.find_godot("--template"), scratch / "bench"))


def export_timed(scratch: Path) -> Path:
    """The same, with the clock that harness/stopwatch.gd loads."""
    program, source = export(scratch), stage.ROOT / "tests/bench/harness/clock.c"
    for command in (
        [stage.find_godot(), "--headless", "--dump-gdextension-interface"],
        ["cc", "-shared", "-fPIC", "-O2", "-I.", "-o", "clock.so", str(source)],
    ):
        environment = stage.private_environment(scratch)
        done = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise BenchError(f"cannot build the clock: {done.stderr}")
    (scratch / "clock.gdextension").write_text(
        '[configuration]\nentry_symbol="clock_init"\ncompatibility_minimum="4.3"\n'
        + f'[libraries]\nlinux="{scratch / "clock.so"}"\n'
    )
    return program


def with_library(program: Path, library: Path) -> Path:
    """A copy of an exported program that loads another build of Tandem."""
    folder = Path(tempfile.mkdtemp(dir=program.parent))
    for name in ("bench.pck", "clock.gdextension"):
        shutil.copy(program.with_name(name), folder)
    for own in program.parent.glob("*tandem*.so"):
        shutil.copy(library, folder / own.name)
    return Path(shutil.copy(program, folder))


def phases_of(workload: Workload) -> list[str]:
    if workload.scenario == "spawn":
        return ["connect", "measure", "spawn", "arrive", "stop", "dump"]
    if workload.scenario == "join":
        return ["spawn", "measure", "connect", "arrive", "stop", "dump"]
    # On a busy machine, the spawns would outlast the warm-up.
    arrival = ["arrive"] if workload.scenario == "swarm" and not workload.radius else []
    return ["connect", "spawn", *arrival, "measure", "stop", "dump"]


def configuration(adapter: str, workload: Workload, relay: Relay) -> Json:
    """What tests/bench/harness/main.gd reads as it starts."""
    return dataclasses.asdict(workload) | {
        "adapter": f"res://adapters/{adapter}.gd",
        "phases": phases_of(workload),
        "server_port": relay.server_port,
        "relay_port": relay.port,
        "client_ports": relay.client_ports,
        "client_fps": CLIENT_FPS,
        "lifetime": round(workload.warmup + workload.seconds + workload.settle + 6 * PHASE_TIMEOUT),
    }


def export_scene(scratch: Path, scene: str, tick_rate: int, physics: str = "") -> Path:
    """The same, with another main scene and tick rate, and more lines of physics settings."""
    overlay = scratch / "overlay"
    overlay.mkdir()
    (overlay / "project.godot").write_text(
        (stage.ROOT / "tests/bench/project.godot").read_text()
        + f'[application]\nrun/main_scene="res://{scene}"\n'
        + f"[physics]\ncommon/physics_ticks_per_second={tick_rate}\n{physics}"
    )
    return export(scratch, overlay)


class Processes:
    def __init__(self, folder: Path, relay: Relay) -> None:
        self._folder, self._relay = folder, relay
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def launch(self, command: list[str], name: str, fps: int, *extra: int) -> None:
        arguments = ["--headless", "--fixed-fps", fps, "--", self._folder, name, *extra]
        with open(self._folder / f"{name}.log", "w") as log:
            self._running[name] = subprocess.Popen(
                [*command, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                env=stage.private_environment(self._folder),
            )

    def pid(self, name: str) -> int:
        return self._running[name].pid

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self._relay.pump()

    def phase(self, phase: str, **payload: object) -> list[Json]:
        """Returns every process's answer, server first, with the relay's counts at that time."""
        draft = self._folder / "go.tmp"
        draft.write_text(json.dumps(payload))
        draft.rename(self._folder / f"{phase}.go")
        deadline = time.monotonic() + PHASE_TIMEOUT
        answers = []
        for name, process in self._running.items():
            path = self._folder / f"{name}.{phase}.json"
            while not path.exists():
                if process.poll() is not None or time.monotonic() > deadline:
                    why = "timed out" if process.poll() is None else f"exited {process.poll()}"
                    raise BenchError(f"{name} {why} in phase {phase}: {self.errors()}")
                self._relay.pump()
            answers.append(json.loads(path.read_text()) | dict(self._relay.counts))
        return answers

    def play(self, workload: Workload, is_ready: Callable[[], bool] = lambda: True) -> list[Gains]:
        """Runs until all has settled, and returns what each process gained in the window.

        After the warm-up, that opens as soon as `is_ready()`.
        """
        phases = phases_of(workload)
        opening = phases.index("measure")
        ids: list[int] = []
        for phase in phases[:opening]:
            ids = self.phase(phase, ids=ids)[1].get("ids", [])
        self.wait(workload.warmup)
        while not is_ready():
            self._relay.pump()
        before = self.phase("measure")
        for phase in phases[opening + 1 : phases.index("stop")]:
            self.phase(phase)
        self.wait(workload.seconds if workload.is_steady else 0)
        after = self.phase("stop")
        self.wait(workload.settle)
        return [
            defaultdict(float, {key: end[key] - start.get(key, 0) for key in end})
            for start, end in zip(before, after, strict=True)
        ]

    def dump(self) -> list[Json]:
        """The final state of each peer, the server first."""
        return [peer for answer in self.phase("dump") for peer in answer["peers"]]

    def errors(self) -> dict[str, int]:
        """The commonest error and warning lines, with numbers blanked so that they group."""
        found: Counter[str] = Counter()
        for name in self._running:
            with open(self._folder / f"{name}.log", errors="replace") as log:
                for line in log:
                    if "ERROR" in line or "WARNING" in line:
                        found[re.sub(r"\d+", "#", f"{name}: {line.strip()}")[:200]] += 1
        return dict(found.most_common(5))

    def close(self) -> None:
        for process in self._running.values():
            process.kill()
            process.wait()


def measure(program: Path, adapter: str, workload: Workload, is_ready: Callable[[], bool]) -> Run:
    folder = Path(tempfile.mkdtemp(dir=program.parent))
    with (
        contextlib.closing(Relay(workload)) as relay,
        contextlib.closing(Processes(folder, relay)) as processes,
    ):
        (folder / "config.json").write_text(json.dumps(configuration(adapter, workload, relay)))
        processes.launch([str(program)], "server", workload.rate)
        # Clients yield to the server, so that they do not set its tick rate on a small machine.
        processes.launch(["nice", str(program)], "clients", CLIENT_FPS)

        server, clients = processes.play(workload, is_ready)
        return Run(server, clients, processes.dump(), relay.drops(), processes.errors())
