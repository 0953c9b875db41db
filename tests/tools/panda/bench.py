"""Panda3D's side of `ci/bench objects`. Each prints a line of JSON at each step.

bench.py parse FOLDER | server SCHEMA PORT FPS COLLECT | crowd PORT CLIENTS RATE SECONDS
"""

import json
import random
import socket
import struct
import sys
import time
from contextlib import suppress
from pathlib import Path

from panda3d import core
from panda3d.direct import DCFile

from tools.panda.schemas import Generator

SET_INTEREST, GENERATE, UPDATE = 9009, 9002, 120
WALKER, SET_POS = 1, 1
#: A length, a type, a sender, an object, a field, and the arguments of setPos.
RELAYED_BYTES = 2 + 2 + 4 + 4 + 2 + 14
WARM_UP = 2.0


def tell(**facts: object) -> None:
    print(json.dumps(facts), flush=True)


def parse(folder: Path) -> None:
    generator, files = Generator(0), [folder / f"{index}.dc" for index in range(5)]
    for file in files:
        file.write_text(generator.file(70, 7), encoding="utf-8")
    times = []
    for _ in range(11):
        before, schema = time.thread_time(), DCFile()
        for file in files:
            schema.read(core.Filename.from_os_specific(str(file)))
        schema_hash = schema.get_hash()
        times.append((time.thread_time() - before) * 1000)
    fields = sum(map(len, generator.dclasses.values()))
    tell(files=list(map(str, files)), times=times, hash=schema_hash, fields=fields)


def serve(schema: str, port: int, fps: float, collect: bool) -> None:
    settings = ["window-type none", "audio-library-name null", f"collect-tcp {int(collect)}"]
    core.load_prc_file_data("", "\n".join([*settings, f"collect-tcp-interval {1 / fps}"]))
    from direct.distributed.ServerRepository import ServerRepository
    from direct.showbase.ShowBase import ShowBase

    base = ShowBase()
    ServerRepository(port, serverAddress="127.0.0.1", dcFileNames=[schema])
    tell()
    while True:
        frame = time.monotonic()
        base.taskMgr.step()
        time.sleep(max(0.0, frame + 1 / fps - time.monotonic()))


def send(connection: socket.socket, layout: str, *values: int) -> None:
    body = struct.pack("<" + layout, *values)
    connection.sendall(struct.pack("<H", len(body)) + body)


def crowd(port: int, count: int, rate: float, seconds: float) -> None:
    members = []
    for _ in range(count):
        connection = socket.create_connection(("127.0.0.1", port), timeout=60)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        own_id = struct.unpack("<HHII", connection.recv(12))[2]
        connection.settimeout(None)
        send(connection, "HI", SET_INTEREST, 0)
        send(connection, "HIHI", GENERATE, 0, WALKER, own_id)
        members.append((connection, own_id))
    start, opened, received = time.monotonic(), 0.0, 0
    due = [start + random.random() / rate for _ in members]
    while not opened or time.monotonic() < opened + seconds:
        frame = time.monotonic()
        if not opened and frame > start + WARM_UP:
            opened, received = frame, 0
            tell()
        for index, (connection, own_id) in enumerate(members):
            with suppress(BlockingIOError):
                received += len(connection.recv(1 << 17, socket.MSG_DONTWAIT))
            if frame >= due[index]:
                due[index] += 1 / rate
                place = random.randrange(990), random.randrange(990), 0
                send(connection, "HIHQhhh", UPDATE, own_id, SET_POS, time.time_ns() // 1000, *place)
        time.sleep(max(0.0, frame + 1 / 60 - time.monotonic()))
    tell(delivered=received // RELAYED_BYTES, seconds=time.monotonic() - opened)
    sys.stdin.readline()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["parse", folder]:
            parse(Path(folder))
        case ["server", schema, port, fps, collect]:
            serve(schema, int(port), float(fps), collect == "1")
        case ["crowd", port, count, rate, seconds]:
            crowd(int(port), int(count), float(rate), float(seconds))
        case _:
            sys.exit(__doc__)
