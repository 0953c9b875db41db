"""A trial whose server, clients and link all run in one Godot process."""

import json
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tools import stage
from tools.bench.run import BenchError
from tools.processes import free_port


def measure(
    command: Sequence[str | Path], scratch: Path, config: dict[str, object], timeout: float
) -> dict[str, float]:
    """Starts the program with `config` and a free port, and returns the figures that it prints."""
    with tempfile.TemporaryDirectory(dir=scratch) as home:
        done = subprocess.run(
            [
                *command,
                "--headless",
                "--",
                json.dumps({**config, "port": free_port(socket.SOCK_DGRAM)}),
            ],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
            env=stage.private_environment(Path(home)),
            check=False,
        )
    for line in done.stdout.splitlines():
        if line.startswith("FIGURES ") and done.returncode == 0:
            return dict(json.loads(line.removeprefix("FIGURES ")))
    raise BenchError(f"the trial {config} failed:\n{done.stderr[-2000:]}")
