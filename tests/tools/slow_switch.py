"""An Ethernet switch between all the interfaces of its network namespace, which delays each frame.

It stands in for the internet in tests/godot/suites/internet, since not every kernel has netem.
Run it as `python3 -m tools.slow_switch MILLISECONDS READY_FILE`.
"""

import contextlib
import select
import socket
import sys
import time
from collections import deque
from pathlib import Path

ETH_P_ALL = 3
ETH_P_ARP = 0x0806
SOL_PACKET = 263
#: Puts a header before each frame that says which checksums are still to be filled in. A virtual
#: cable leaves that to the receiver, which would drop the frame without it.
PACKET_VNET_HDR = 15
HEADER_BYTES = 10
LARGEST_FRAME = 1 << 17


class Switch:
    def __init__(self, delay: float) -> None:
        self._delay = delay
        self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
        self._socket.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        #: The interface behind which each hardware address was last seen.
        self._places: dict[bytes, str] = {}
        #: When each frame is due, and where it came from.
        self._waiting: deque[tuple[float, bytes, str]] = deque()

    def run(self) -> None:
        while True:
            wait = max(self._waiting[0][0] - time.monotonic(), 0) if self._waiting else None
            if select.select([self._socket], [], [], wait)[0]:
                self._receive()
            while self._waiting and self._waiting[0][0] <= time.monotonic():
                self._forward(*self._waiting.popleft()[1:])

    def _receive(self) -> None:
        frame, (interface, protocol, kind, _, sender) = self._socket.recvfrom(LARGEST_FRAME)
        if kind == socket.PACKET_OUTGOING:
            return
        self._places[sender] = interface
        # A real router has long known its neighbour, so finding it must not cost a round trip.
        if protocol == ETH_P_ARP:
            self._forward(frame, interface)
        else:
            self._waiting.append((time.monotonic() + self._delay, frame, interface))

    def _forward(self, frame: bytes, source: str) -> None:
        known = self._places.get(frame[HEADER_BYTES : HEADER_BYTES + 6])
        for interface in [known] if known else [name for _, name in socket.if_nameindex()]:
            if interface not in (source, "lo"):
                # The cable may be down, or gone.
                with contextlib.suppress(OSError):
                    self._socket.sendto(frame, (interface, 0))


if __name__ == "__main__":
    switch = Switch(float(sys.argv[1]) / 1000)
    Path(sys.argv[2]).touch()
    switch.run()
