"""`tanker serve`: a socket, a camera and a folder round the bay."""

import gc
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import cv2

from cranepilot.app import systemd
from cranepilot.app.depot.album import Album
from cranepilot.app.depot.bay import Bay
from cranepilot.app.depot.depot_time import DepotTime
from cranepilot.app.depot.desk import Desk
from cranepilot.app.depot.load import Spell
from cranepilot.app.depot.messages import Trouble
from cranepilot.app.depot.rows import reason_name
from cranepilot.app.depot.settings import BayFile, ListenSettings
from cranepilot.app.depot.watcher import Check, Watcher
from cranepilot.app.depot.wire import MOST_BYTES
from cranepilot.app.journal import Journal
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.health import CheckedCamera
from cranepilot.hal.cameras.opening import is_recording, open_reader
from cranepilot.hal.clock import WallClock

_WAKE_S, _WATCHDOG_S, _DROPS_S = 0.05, 0.5, 10.0
_SWITCH_S = 0.0005  # how long detection may keep the interpreter from a reply


def serve(settings: BayFile, folder: Path, check: Check, journal: Journal, should_stop: Callable[[], bool]) -> None:
    clock, eye = WallClock(), settings.camera
    bay, time = Bay(settings.verdict, clock), DepotTime(clock)
    album, log = Album(settings.images, folder, eye.name, time, clock), _Log(journal, bay)
    desk = Desk(settings, bay, album, time, clock, log.say)
    reader = open_reader(eye, eye.size_px, clock, folder)
    camera, recorded = CheckedCamera(reader, eye, None, clock, lambda: reader.problem), is_recording(eye, folder)
    watcher = Watcher(camera, check, bay, album, may_loop=recorded)
    sys.setswitchinterval(_SWITCH_S)
    cv2.setNumThreads(0)
    gc.freeze()  # a full collection of all that was imported would hold up a reply
    with _listening(settings.listen) as line, reader, album, watcher:
        host, port = line.getsockname()
        log.say("started", f"Listening on UDP {host}:{port}", host=host, port=port)
        if recorded:
            log.say("warning", "The camera is a recording, so the verdicts say nothing of any real truck")
        if not eye.check_frozen:
            log.say("warning", "With check_frozen = false, a frozen picture that is encoded anew can pass for live")
        systemd.notify("READY=1")
        fed_s = 0.0
        while not should_stop():
            with suppress(OSError):  # nothing came, or the network is away and the peer will ask again
                datagram, peer = line.recvfrom(MOST_BYTES + 1)
                if reply := desk.answer(datagram, peer[0]):
                    line.sendto(reply, peer)
            log.note(desk, now_s := clock.now_s())
            if now_s - fed_s > _WATCHDOG_S and Trouble.DETECTOR not in desk.problems:
                systemd.notify("WATCHDOG=1")
                fed_s = now_s
        systemd.notify("STOPPING=1")
    log.say("stopped", "Stopped cleanly", counts=asdict(desk.counts))


def _listening(settings: ListenSettings) -> socket.socket:
    line = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        line.bind((str(settings.host), settings.port))
    except OSError as error:
        line.close()
        raise InputError(
            f"listen: cannot use {settings.host}:{settings.port}: {error.strerror}; "
            "give one of this computer's addresses, and a port that no other program has"
        ) from error
    line.settimeout(_WAKE_S)
    return line


class _Log:
    """A row for each change. Dropped packets get one now and then, so that a flood cannot fill a disk."""

    def __init__(self, journal: Journal, bay: Bay) -> None:
        self._journal, self._bay = journal, bay
        self._problems: dict[Trouble, str] = {}
        self._spell: Spell | None = None
        self._dropped, self._dropped_s = (0, 0), float("-inf")

    def say(self, event: str, text: str, **more: object) -> None:
        self._journal.say(event, text, state=self._bay.state.name.lower(), **more)

    def note(self, desk: Desk, now_s: float) -> None:
        before, self._problems = self._problems, desk.problems
        for part in sorted(before | self._problems):
            if (problem := self._problems.get(part)) != before.get(part):
                name = str(part.name).lower()
                self.say("hardware", problem or f"{name.capitalize()}: working", part=name, working=not problem)
        number = self._bay.load_number
        earlier, self._spell = self._spell, self._bay.standing(number).spell if number else None
        if (spell := self._spell) and spell != earlier:
            text = f"Load {number}: {spell.verdict}. {spell.text}"
            self.say("verdict", text, load=number, verdict=spell.verdict, reason=reason_name(spell.reason))
        if now_s - self._dropped_s > _DROPS_S:
            counts, self._dropped_s = desk.counts, now_s
            if (dropped := (counts.malformed, counts.foreign)) != self._dropped:
                self._dropped = dropped
                self.say("dropped", "Packets dropped so far: {} malformed, {} foreign".format(*dropped))
