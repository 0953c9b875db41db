"""Starts processes that are certain to be ended."""

import os
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from tools.stage import StageError


class Processes(ExitStack):
    """Ends what it started when the `with` block ends, the last one first."""

    def start(
        self, command: Sequence[str | Path], *, piped: bool = False, quiet: bool = False
    ) -> "subprocess.Popen[str]":
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
            stdout=subprocess.PIPE if piped else None,
            stderr=subprocess.DEVNULL if quiet else None,
            text=True,
        )
        self.callback(_end, process)
        return process

    def start_nats(self) -> tuple["subprocess.Popen[str]", str]:
        """A NATS server on loopback, and its address."""
        port = free_port()
        command = [os.environ["NATS_SERVER"], "--addr", "127.0.0.1", "--port", str(port)]
        process = self.start(command, quiet=True)
        deadline = time.monotonic() + 30
        while process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return process, f"nats://127.0.0.1:{port}"
            time.sleep(0.05)
        raise StageError(f"nats-server did not start on port {port}")


def free_port(kind: socket.SocketKind = socket.SOCK_STREAM) -> int:
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _end(process: "subprocess.Popen[str]") -> None:
    process.terminate()
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
