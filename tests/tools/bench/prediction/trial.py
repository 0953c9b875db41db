"""One trial: a server process and client processes, in real time over a simulated link."""

import dataclasses
import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tools import stage
from tools.bench.run import BenchError, Json
from tools.processes import free_port

#: What a trial may take beyond its window: starting, joining, warming up and draining.
SPARE_SECONDS = 60.0


@dataclasses.dataclass(frozen=True)
class Link:
    rtt_ms: int = 0
    jitter_ms: int = 0
    loss_percent: int = 0
    rewind_ms: int = 400


@dataclasses.dataclass
class Trial:
    server: Json
    clients: list[Json]
    #: The errors and warnings that any side logged.
    errors: list[str]

    @property
    def client(self) -> Json:
        return self.clients[0]


@contextmanager
def _launch(command: Sequence[str], folder: Path, side: str) -> Iterator[subprocess.Popen[bytes]]:
    with open(folder / f"{side}.log", "w") as log:
        process = subprocess.Popen(
            [*command, "--headless", "--", folder, side],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            env=stage.private_environment(folder),
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def _errors(folder: Path) -> list[str]:
    lines = (
        f"{folder.name}, {log.stem}: {line}"
        for log in folder.glob("*.log")
        for line in log.read_text(errors="replace").splitlines()
        # A busy machine holds up Jolt's jobs, and it says so.
        if "ERROR" in line or ("WARNING" in line and "Jolt Physics job system" not in line)
    )
    return list(dict.fromkeys(lines))[:5]


def _answer(path: Path, process: subprocess.Popen[bytes], deadline: float) -> Json:
    while not path.exists():
        if process.poll() is not None or time.monotonic() > deadline:
            raise BenchError(f"{path.parent.name} wrote no {path.name}: {_errors(path.parent)}")
        time.sleep(0.1)
    answer: Json = json.loads(path.read_text())
    return answer


def measure(
    program: Path,
    name: str,
    link: Link,
    seconds: float,
    shots: int = 0,
    *,
    suite: str = "prediction",
    clients: int = 1,
    replay: bool = True,
    over_websocket: Sequence[str] = (),
) -> Trial:
    """Runs tests/bench/`suite`/trials/`name`.gd. `over_websocket` is the command of a client
    that is to join in that way."""
    folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=program.parent))
    lifetime = seconds + SPARE_SECONDS
    config = dataclasses.asdict(link) | {
        "folder": suite,
        "trial": name,
        "clients": clients,
        "replay": replay,
        "websocket": bool(over_websocket),
        "port": free_port(socket.SOCK_DGRAM),
        "seconds": seconds,
        "shots": shots,
        "lifetime": lifetime,
    }
    (folder / "config.json").write_text(json.dumps(config))
    deadline = time.monotonic() + lifetime
    with ExitStack() as stack:
        server = stack.enter_context(_launch([str(program)], folder, "server"))
        _answer(folder / "listening.json", server, deadline)
        sides = [f"client{number}" for number in range(clients)]
        client = over_websocket or [str(program)]
        players = {side: stack.enter_context(_launch(client, folder, side)) for side in sides}
        played = [_answer(folder / f"{side}.json", it, deadline) for side, it in players.items()]
        return Trial(_answer(folder / "server.json", server, deadline), played, _errors(folder))
