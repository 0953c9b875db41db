"""The link between the clients and the server, on loopback."""

import contextlib
import random
import select
import socket
import time
from collections import Counter, deque
from collections.abc import Iterator
from pathlib import Path

from tools.bench.rows import Workload

LOOPBACK = "127.0.0.1"


def _bind() -> socket.socket:
    sock = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
    sock.bind((LOOPBACK, 0))
    sock.setblocking(False)
    return sock


def _port(sock: socket.socket) -> int:
    return int(sock.getsockname()[1])


def _drain(sock: socket.socket) -> Iterator[tuple[bytes, int]]:
    with contextlib.suppress(BlockingIOError):
        for _ in range(1024):
            data, (_, port) = sock.recvfrom(65536)
            yield data, port


def _sockets() -> list[tuple[int, int]]:
    """The port of each of the machine's UDP sockets, and how many datagrams it has dropped."""
    lines = [line.split() for line in Path("/proc/net/udp").read_text().splitlines()[1:]]
    return [(int(line[1].split(":")[1], 16), int(line[-1])) for line in lines]


class Relay:
    """Forwards UDP with the workload's delay and loss, counting payload bytes before the loss.

    It is polled and never blocks on a socket, so the server is not charged for waking it.
    """

    def __init__(self, workload: Workload) -> None:
        self.counts: Counter[str] = Counter()
        reserved = [_bind() for _ in range(workload.clients + 1)]
        self.server_port, *self.client_ports = map(_port, reserved)
        self._front = _bind()
        self.port = _port(self._front)
        self._backs = {port: _bind() for port in self.client_ports}
        # A room's clients pick their own ports.
        self._unclaimed = list(self.client_ports) if workload.room else []
        for sock in reserved:
            sock.close()
        self._poller = select.poll()
        for sock in (self._front, *self._backs.values()):
            self._poller.register(sock, select.POLLIN)
        self._delay = workload.rtt_ms / 2000
        self._loss = workload.loss
        self._random = random.Random(workload.seed)
        self._in_flight: deque[tuple[float, socket.socket, bytes, int]] = deque()

    def pump(self) -> None:
        ready = {fd for fd, _ in self._poller.poll(0)}
        if self._front.fileno() in ready:
            for data, port in _drain(self._front):
                if port not in self._backs and self._unclaimed:
                    self._backs[port] = self._backs.pop(self._unclaimed.pop())
                if port in self._backs:
                    self.counts["up_bytes"] += len(data)
                    self._forward(self._backs[port], data, self.server_port)
        for port, back in self._backs.items():
            if back.fileno() in ready:
                for data, _ in _drain(back):
                    self.counts["down_bytes"] += len(data)
                    self.counts["down_packets"] += 1
                    self._forward(self._front, data, port)
        now = time.monotonic()
        while self._in_flight and self._in_flight[0][0] <= now:
            _, sock, data, port = self._in_flight.popleft()
            sock.sendto(data, (LOOPBACK, port))
        time.sleep(0.001)

    def _forward(self, sock: socket.socket, data: bytes, port: int) -> None:
        if self._loss and self._random.random() < self._loss:
            return
        if self._delay:
            self._in_flight.append((time.monotonic() + self._delay, sock, data, port))
        else:
            sock.sendto(data, (LOOPBACK, port))

    def drops(self) -> int:
        """Datagrams that the kernel discarded at a full receive buffer, at any end."""
        ports = {self.server_port, self.port, *self._backs, *map(_port, self._backs.values())}
        return sum(drops for port, drops in _sockets() if port in ports)

    def await_server(self, seconds: float) -> None:
        """Until the server has its port, the system could give that to a client."""
        deadline = time.monotonic() + seconds
        while self.server_port not in dict(_sockets()) and time.monotonic() < deadline:
            self.pump()

    def close(self) -> None:
        for sock in (self._front, *self._backs.values()):
            sock.close()
