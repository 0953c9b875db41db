"""Runs a command in a network namespace of its own, in which there is only loopback.

Nothing that the command sends can leave the machine, and its ports collide with no one's.
"""

import functools
import os
import socket
import struct
import subprocess
import sys

SIOCSIFFLAGS = 0x8914
IFF_UP = 0x1


@functools.cache
def prefix() -> tuple[str, ...]:
    """What to put before a command; empty where users may not make namespaces."""
    command = ("unshare", "--map-root-user", "--net", sys.executable, "-I", "-S", __file__)
    try:
        subprocess.run([*command, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        return ()
    return command


def _enter(command: list[str]) -> None:
    import fcntl  # Windows has none.

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    os.execvp(command[0], command)


if __name__ == "__main__":
    _enter(sys.argv[1:])
