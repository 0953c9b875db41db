"""A headless Chromium, worked through its DevTools protocol."""

import json
import os
import select
import subprocess
from collections import deque
from pathlib import Path
from typing import Any

from tools.stage import StageError

Json = dict[str, Any]

OPTIONS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # WebGL on the CPU.
    "--enable-unsafe-swiftshader",
    # It also ends when the pipes close, so that it cannot outlive this process.
    "--remote-debugging-pipe",
]
#: Chromium reads descriptor 3 and writes to 4.
SHELL = 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'


class Chromium:
    """It has one tab, which gets the commands."""

    def __init__(self, profile: Path, options: list[str]) -> None:
        options = [*OPTIONS, *options, f"--user-data-dir={profile}"]
        if os.geteuid() == 0:
            options.append("--no-sandbox")
        profile.mkdir()
        self._process = subprocess.Popen(
            ["sh", "-c", SHELL, "sh", *options, "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # The path of a socket in there must be short.
            cwd=profile,
            env=os.environ | {"TMPDIR": "."},
        )
        self._unread = b""
        self._events: deque[Json] = deque()
        self._answers: dict[int, Json] = {}
        self._last_id = 0
        self._session: Json = {}
        tab = self.call("Target.createTarget", url="about:blank")["targetId"]
        attached = self.call("Target.attachToTarget", targetId=tab, flatten=True)
        self._session = {"sessionId": attached["sessionId"]}

    def send(self, method: str, **parameters: object) -> int:
        """Returns the command's number."""
        assert self._process.stdin
        self._last_id += 1
        command = {"id": self._last_id, "method": method, "params": parameters} | self._session
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        self._process.stdin.flush()
        return self._last_id

    def call(self, method: str, **parameters: object) -> Json:
        number = self.send(method, **parameters)
        while number not in self._answers:
            self._read(None)
        answer = self._answers.pop(number)
        if "error" in answer:
            raise StageError(f"{method} failed: {answer['error']}")
        return dict(answer["result"])

    def take_events(self, patience: float) -> list[Json]:
        if not self._events:
            self._read(patience)
        return [self._events.popleft() for _ in range(len(self._events))]

    def close(self) -> None:
        self._process.communicate()

    def _read(self, patience: float | None) -> None:
        assert self._process.stdout
        if not select.select([self._process.stdout], [], [], patience)[0]:
            return
        if not (data := os.read(self._process.stdout.fileno(), 1 << 20)):
            raise StageError("Chromium has ended")
        *messages, self._unread = (self._unread + data).split(b"\0")
        for message in map(json.loads, messages):
            if "id" in message:
                self._answers[message["id"]] = message
            else:
                self._events.append(message)
