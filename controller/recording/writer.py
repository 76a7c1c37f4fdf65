"""From ticks to the bytes of an MCAP file. It touches no disk: the bytes wait in `pending` until one takes them."""

import json
from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import IO, cast

import cv2
from mcap.data_stream import RecordBuilder
from mcap.records import ChunkIndex
from mcap.writer import Writer

from cranepilot.controller.events import Action
from cranepilot.controller.recording import foxglove
from cranepilot.controller.recording.contents import (
    EVENTS,
    FORMAT,
    LIBRARY,
    PHOTOGRAPHS,
    PLC,
    RECORDER,
    TICK,
    VISION,
    Header,
    Look,
    Mark,
    Outline,
    Seen,
    Take,
    Traffic,
    Vision,
    WirePacket,
    checksum,
    pixels_topic,
)
from cranepilot.controller.recording.values import Json, plain, schema
from cranepilot.controller.tick import Tick
from cranepilot.hal.messages import State

_OWN = {TICK: Tick, PLC: Traffic, VISION: Vision, RECORDER: Mark}
_NEVER_FULL = 1 << 40  # a chunk ends only when it is flushed, so that a cut file holds whole ticks
_REMEMBERED_PHOTOGRAPHS = 8
_dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

Message = tuple[str, Json, int]  # its topic, its content and its number


def _rims_topic(camera: str) -> str:
    return f"/cameras/{camera}/rims"


class _Spool:
    def __init__(self) -> None:
        self.pending, self._size = bytearray(), 0

    def write(self, data: bytes) -> None:
        self.pending += data
        self._size += len(data)

    def tell(self) -> int:
        return self._size

    def flush(self) -> None:
        """What is pending stays until its owner has written it."""


class _PackedIndex(RecordBuilder):
    """In place of mcap's list of each chunk's index, whose objects would grow by over 10 MB an hour."""

    def append(self, index: ChunkIndex) -> None:
        index.write(self)

    def __iter__(self) -> Iterator[SimpleNamespace]:
        yield SimpleNamespace(write=lambda summary: summary.write(self.end()))


class TickWriter:
    def __init__(self, header: Header, epoch_ns: int) -> None:
        """`epoch_ns` is the date at which the loop's clock read zero."""
        spool = _Spool()
        self.pending, self._epoch_ns = spool.pending, epoch_ns
        self._mcap = Writer(cast(IO[bytes], spool), _NEVER_FULL)
        vars(self._mcap)["_Writer__chunk_indices"] = _PackedIndex()
        self._mcap.start(library=f"{LIBRARY} {header.version}")
        facts = {"format": str(FORMAT), "version": header.version, "epoch_ns": str(epoch_ns), "planner": header.planner}
        facts |= {"rig": _dumps(plain(header.rig)), "models": _dumps(header.models), "source": header.source}
        facts["settings"] = header.settings.model_dump_json()
        self._mcap.add_metadata(LIBRARY, facts | {"crc": checksum(facts)})
        self._channels = self._register(header)
        self._photographs: dict[bytes, str] = {}
        self._state: State | None = None
        self._time_ns = 0

    def add(self, take: Take) -> None:
        self._time_ns = time_ns = max(self._stamp_ns(take.tick.time_s), self._time_ns + 1)
        new: dict[bytes, str] = {}

        def keep(photograph: bytes) -> str:
            return self._photographs.get(photograph) or new.setdefault(photograph, f"{time_ns}/{len(new)}")

        tick, looks = plain(take.tick, keep), tuple(map(_outlined, take.seen))
        traffic = (tuple(WirePacket(each.id, each.data.hex()) for each in way) for way in (take.received, take.sent))
        messages: list[Message] = [
            *self._pictures(take, looks),
            *((PHOTOGRAPHS, foxglove.image(time_ns, "", packed), number) for number, packed in enumerate(new)),
            *((EVENTS, foxglove.log(time_ns, *line), 0) for line in self._log(take)),
            (VISION, plain(Vision(looks)), 0),
            (PLC, plain(Traffic(*traffic)), 0),
            (RECORDER, plain(take.mark), 0),
            (TICK, tick, 0),
        ]
        for topic, content, number in messages:
            self._mcap.add_message(self._channels[topic], time_ns, _dumps(content).encode(), time_ns, number)
        self._photographs = dict([*self._photographs.items(), *new.items()][-_REMEMBERED_PHOTOGRAPHS:])
        self._state = take.tick.state

    def flush(self) -> None:
        self._mcap.flush()  # type: ignore[no-untyped-call]

    def finish(self) -> None:
        self._mcap.finish()  # type: ignore[no-untyped-call]

    def _register(self, header: Header) -> dict[str, int]:
        names = {topic: f"cranepilot.{kind.__name__}" for topic, kind in _OWN.items()}
        schemas = {names[topic]: schema(kind) for topic, kind in _OWN.items()} | foxglove.SCHEMAS
        names |= {EVENTS: foxglove.LOG, PHOTOGRAPHS: foxglove.IMAGE}
        for camera in header.rig:
            names |= {pixels_topic(camera): foxglove.IMAGE, _rims_topic(camera): foxglove.ANNOTATIONS}
        ids = {
            name: self._mcap.register_schema(name, "jsonschema", _dumps({"title": name} | content).encode())
            for name, content in schemas.items()
        }
        return {topic: self._mcap.register_channel(topic, "json", ids[name]) for topic, name in names.items()}

    def _stamp_ns(self, time_s: float) -> int:
        return max(0, self._epoch_ns + round(time_s * 1e9))

    def _pictures(self, take: Take, looks: tuple[Look, ...]) -> Iterator[Message]:
        cutouts = [(look, cutout) for look in looks for cutout in look.cutouts]
        images = [image for seen in take.seen for image in seen.pixels]
        for number, ((look, (camera, time_s, window, step)), image) in enumerate(zip(cutouts, images, strict=True)):
            exposed_ns, packed = self._stamp_ns(time_s), cv2.imencode(".png", image)[1].tobytes()
            yield pixels_topic(camera), foxglove.image(exposed_ns, camera, packed), number
            # Foxglove counts from a pixel's corner.
            loops_px = [(rim.points_px + 0.5 - window[:2]) / step for rim in look.outlines if rim.camera == camera]
            yield _rims_topic(camera), foxglove.outlines(exposed_ns, loops_px), number

    def _log(self, take: Take) -> Iterator[tuple[Action, str, str]]:
        if lost := take.mark.lost_ticks:
            yield Action.HOLD, "gap", f"{lost} ticks before this one were not recorded"
        if take.tick.state is not self._state:
            yield Action.INFORM, "state", take.tick.state.name.lower()
        for notice in take.tick.events:
            yield notice.action, notice.event.name.lower(), notice.text


def _outlined(seen: Seen) -> Look:
    return replace(seen.look, outlines=tuple(Outline(*at, rim.outline_px().round(2)) for at, rim in seen.rims.items()))
