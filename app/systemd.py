"""Telling systemd that the loop is alive. Outside a unit of `Type=notify` this does nothing."""

import os
import socket
from contextlib import suppress


def notify(message: str) -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    # A lost message must not delay a tick. If many are lost, the watchdog restarts the program.
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as line:
        line.sendto(message.encode(), f"\0{address[1:]}" if address.startswith("@") else address)
