"""The process that serves the page, so that no viewer can take the interpreter from a tick.

It passes on views that it does not read. A viewer asks for each one when it has drawn the last, so a slow viewer gets
fewer and never old ones. Its arguments are two descriptors: a connection to its parent, and the listening socket.
"""

import asyncio
import json
import os
import socket
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection

import uvicorn
from starlette.routing import Mount, Router, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect

from cranepilot.app.hud import PAGE_FOLDER
from cranepilot.app.hud.access import Access

_MOST_VIEWERS = 32
_LONGEST_MESSAGE = 1024
_QUIET_S = 1.0  # with no view for this long, a viewer is told so, and can tell that from a lost connection
_NICENESS = 5
_NEXT = "next"


class Relay:
    def __init__(self, parent: Connection, greeting: str, takes_commands: bool) -> None:
        self._parent, self._greeting, self._takes_commands = parent, greeting, takes_commands
        self._viewers = 0
        self._newest = 0.0, "null"  # when its tick ended, and the view
        self._news = asyncio.Event()

    def publish(self, ticked_s: float, view: str) -> None:
        news, self._news, self._newest = self._news, asyncio.Event(), (ticked_s, view)
        news.set()

    async def serve(self, viewer: WebSocket) -> None:
        if self._viewers >= _MOST_VIEWERS:
            await viewer.close(1013)
            return
        self._count(+1)
        try:
            with suppress(WebSocketDisconnect):
                await viewer.accept()
                await viewer.send_text(self._greeting)
                await self._answer(viewer)
        finally:
            self._count(-1)

    async def _answer(self, viewer: WebSocket) -> None:
        sent = None
        while (text := (await viewer.receive()).get("text")) is not None:
            if text != _NEXT:
                if not self._takes_commands:
                    await viewer.close(1008, "This page takes no commands")
                    return
                self._parent.send(text)
                continue
            asked_s = time.monotonic()
            if sent is self._newest:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._news.wait(), _QUIET_S)
            ticked_s, view = sent = self._newest
            # From these and its own round trip, the page bounds the view's age with no common clock.
            age_ms, waited_ms = (1000 * (time.monotonic() - since_s) for since_s in (ticked_s, asked_s))
            await viewer.send_text(f'{{"age_ms":{age_ms:.1f},"waited_ms":{waited_ms:.1f},"view":{view}}}')

    def _count(self, change: int) -> None:
        self._viewers += change
        self._parent.send(self._viewers)


async def _serve(listener: socket.socket, parent: Connection) -> None:
    brief, loop = parent.recv(), asyncio.get_running_loop()
    relay = Relay(parent, json.dumps({"greeting": brief["greeting"]}), brief["takes_commands"])
    pages = StaticFiles(directory=PAGE_FOLDER, html=True)
    routes = Router([WebSocketRoute("/live", relay.serve), Mount("/", pages)])
    app = Access(routes, brief["token"], brief["names"], listener.getsockname()[1])
    config = uvicorn.Config(
        app,
        lifespan="off",
        log_level="critical",
        proxy_headers=False,
        server_header=False,
        ws="websockets-sansio",
        ws_max_size=_LONGEST_MESSAGE,
        ws_per_message_deflate=False,
    )

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                loop.call_soon_threadsafe(relay.publish, *parent.recv())
        os._exit(0)  # nothing here is worth waiting for a stuck viewer

    threading.Thread(target=listen, daemon=True).start()
    await uvicorn.Server(config).serve([listener])


if __name__ == "__main__":
    os.nice(_NICENESS)
    with suppress(EOFError):
        asyncio.run(_serve(socket.socket(fileno=int(sys.argv[2])), Connection(int(sys.argv[1]))))
