"""One process of a trial."""

import re
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from tools import stage
from tools.package import PackageError
from tools.processes import Processes

PATIENCE = 600.0
COMPLAINT = re.compile(r"ERROR|WARNING|leaked|\[panic|panicked at")

Command = Sequence[str | Path]


class Run:
    """A headless Godot, and what it prints."""

    def __init__(
        self, processes: Processes, log: Path, command: Command, variables: Mapping[str, str] = {}
    ) -> None:
        self._log = log
        with log.open("w") as output:
            self._process = subprocess.Popen(
                [command[0], "--headless", *command[1:]],
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                env={**stage.private_environment(log.parent), **variables},
            )
        processes.callback(self._process.wait)
        processes.callback(self._process.kill)

    def wait_for(self, line: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while self._process.poll() is None and time.monotonic() < deadline:
            if line in self._lines():
                return
            time.sleep(0.05)
        if line not in self._lines():
            raise self._failure(f"never said '{line}'")

    def end(self, excused: Sequence[re.Pattern[str]] = (), expected_status: int = 0) -> None:
        try:
            if (status := self._process.wait(PATIENCE)) != expected_status:
                raise self._failure(f"ended with status {status}")
        except subprocess.TimeoutExpired:
            raise self._failure("hung") from None
        for line in self._lines():
            if COMPLAINT.search(line) and not any(excuse.search(line) for excuse in excused):
                raise self._failure(f"complained: {line}")

    def require(self, pattern: re.Pattern[str]) -> None:
        if not any(map(pattern.search, self._lines())):
            raise self._failure(f"never said '{pattern.pattern}'")

    def _lines(self) -> list[str]:
        return self._log.read_text(errors="replace").splitlines()

    def _failure(self, what: str) -> PackageError:
        return PackageError("\n    | ".join([f"the {self._log.stem} {what}", *self._lines()[-60:]]))
