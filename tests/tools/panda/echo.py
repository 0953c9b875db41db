"""Talks to Tandem through Panda3D's own connection classes: echo.py listen|call tcp|udp PORT FILE.

It reads each datagram with DatagramIterator, and answers with one that it builds from the values.
A caller speaks first. FILE is made once its socket is open.
"""

import sys
import time
from pathlib import Path
from typing import Any

from panda3d import core

VALUES: dict[str, Any] = {
    "bool": True,
    "int8": -128,
    "int16": -32768,
    "int32": -(2**31),
    "int64": -(2**63),
    "uint8": 255,
    "uint16": 65535,
    "uint32": 2**32 - 1,
    "uint64": 2**64 - 1,
    "float32": 1.5,
    "float64": -0.1,
    "string": "naïve 語",
    "string32": "",
    "blob": b"\x00\xff",
    "blob32": b"\xfe" * 1000,
}


def build(values: dict[str, Any]) -> Any:
    datagram = core.Datagram()
    for kind, value in values.items():
        getattr(datagram, f"add_{kind}")(value)
    return datagram


def main() -> None:
    role, protocol, port = sys.argv[1], sys.argv[2], int(sys.argv[3])
    manager = core.QueuedConnectionManager()
    listener = core.QueuedConnectionListener(manager, 0)
    reader, writer = core.QueuedConnectionReader(manager, 0), core.ConnectionWriter(manager, 0)
    address = core.NetAddress()
    address.set_host("127.0.0.1", port)
    if protocol == "udp":
        connection = manager.open_UDP_connection("127.0.0.1", port if role == "listen" else 0)
        reader.add_connection(connection)
        if role == "call":
            writer.send(build(VALUES), connection, address)
    elif role == "listen":
        listener.add_connection(manager.open_TCP_server_rendezvous(address, 5))
    else:
        connection = manager.open_TCP_client_connection(address, 30000)
        reader.add_connection(connection)
        writer.send(build(VALUES), connection)
    Path(sys.argv[4]).touch()
    deadline = time.monotonic() + 60
    while not reader.data_available():
        if time.monotonic() > deadline:
            sys.exit("no datagram came")
        if listener.new_connection_available():
            accepted = core.PointerToConnection()
            listener.get_new_connection(accepted)
            reader.add_connection(accepted.p())
        time.sleep(0.01)
    received = core.NetDatagram()
    reader.get_data(received)
    cursor = core.DatagramIterator(received)
    values = {kind: getattr(cursor, f"get_{kind}")() for kind in VALUES}
    if values != VALUES or cursor.get_remaining_size():
        sys.exit(f"Panda3D read {values}")
    if role == "listen":
        to = [received.get_address()] if protocol == "udp" else []
        writer.send(build(values), received.get_connection(), *to)


if __name__ == "__main__":
    main()
