"""Reading a recording, tick by tick or at random, in memory that holds only an index and a few chunks."""

import json
from base64 import b64decode
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from cranepilot.controller.events import Notice
from cranepilot.controller.recording import contents
from cranepilot.controller.recording.chunks import Chunks
from cranepilot.controller.recording.contents import FORMAT, LIBRARY, Cutout, Header, Look, Mark, Traffic, Vision
from cranepilot.controller.recording.pixels import RecordedFrame
from cranepilot.controller.recording.values import Json, restored
from cranepilot.controller.settings import PilotSettings
from cranepilot.controller.tick import Tick
from cranepilot.core.arrays import Floats, Image
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.frame import Window
from cranepilot.hal.messages import State
from cranepilot.vision.lockholes.turns import View
from cranepilot.vision.rig import Rig

_CACHED_PHOTOGRAPHS = 4


class Landmark(NamedTuple):
    """A tick that changed the state, raised an event or followed a gap."""

    tick: int
    time_s: float
    new_state: State | None
    events: tuple[Notice, ...]
    lost_ticks: int


class Recording:
    """A file that was cut short opens as far as it goes. Any damage is an `InputError`. Threads may share one."""

    def __init__(self, path: Path | str) -> None:
        self.path = path = Path(path)
        self.photograph = lru_cache(_CACHED_PHOTOGRAPHS)(self._photograph)
        with ExitStack() as stack, self.reading("at its start"):
            if path.exists() and not path.is_file():
                raise InputError(f"{path}: not a file; give one recording")
            self._chunks = chunks = Chunks(stack.enter_context(path.open("rb")), contents.TICK, contents.EVENTS)
            facts = self._facts()
            settings = PilotSettings.model_validate_json(facts["settings"], extra="ignore")
            rig, models = restored(Rig, json.loads(facts["rig"])), restored(dict[str, str], json.loads(facts["models"]))
            self.header = Header(rig, settings, facts["planner"], models, facts["source"], facts["version"])
            self.rig, self.settings = self.header.rig, settings
            self.finished = chunks.finished  # False if its writer was killed, or is still at work
            self.tick_schema: Json = json.loads(chunks.schema)  # the fields that a tick had then
            # Each tick's time, to a nanosecond.
            self.times_s: Floats = (np.array(chunks.times_ns, np.int64) - int(facts["epoch_ns"])) / 1e9
            if not len(self):
                raise InputError(f"{path}: the recording ends before its first tick; it holds nothing to replay")
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def __len__(self) -> int:
        return len(self._chunks.times_ns)

    def __getitem__(self, index: int) -> "Moment":
        time_ns = self._chunks.times_ns[index]
        with self.reading(where := f"at tick {index % len(self)}"):
            return Moment(self, self._chunks.at(time_ns), where)

    def __iter__(self) -> Iterator["Moment"]:
        return map(self.__getitem__, range(len(self)))

    @cached_property
    def landmarks(self) -> list[Landmark]:
        """Each has a line in the file's log, so no other tick need be read."""
        landmarks: list[Landmark] = []
        state: State | None = None
        with self.reading("in its events"):
            for time_ns in self._chunks.rare_times_ns():
                moment = self[index := bisect_left(self._chunks.times_ns, time_ns)]
                tick = moment.tick
                new_state = None if tick.state is state else tick.state
                landmarks.append(Landmark(index, tick.time_s, new_state, tick.events, moment.mark.lost_ticks))
                state = tick.state
        return landmarks

    def date(self, index: int) -> datetime:
        """By the computer's clock as it stood when the file began."""
        return datetime.fromtimestamp(self._chunks.times_ns[index] / 1e9, UTC)

    @contextmanager
    def reading(self, where: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}; check the path") from error
        except Exception as error:  # four libraries parse these bytes, and their errors share no narrower base
            cure = "copy it again from its source, or upgrade cranepilot if a newer one made it"
            raise InputError(f"{self.path}: the recording cannot be read {where}; {cure}") from error

    def _facts(self) -> Mapping[str, str]:
        if not (facts := self._chunks.metadata.get(LIBRARY)):
            cure = "give a file that `run`, `campaign` or --record wrote"
            raise InputError(f"{self.path}: not a cranepilot recording, or only the very start of one; {cure}")
        if (written := int(facts["format"])) > FORMAT:
            raise InputError(
                f"{self.path}: it is in format {written}, and this cranepilot reads up to {FORMAT}; upgrade cranepilot"
            )
        if facts.get("crc", crc := contents.checksum(facts)) != crc:
            raise ValueError("the header's checksum does not match")
        return facts

    def _photograph(self, reference: str) -> bytes:
        time_ns, number = map(int, reference.split("/"))
        return _packed(self._chunks.at(time_ns)[contents.PHOTOGRAPHS, number])


class Moment:
    """One tick, and all that was recorded with it. Each part is decoded when first used."""

    def __init__(self, recording: Recording, messages: Mapping[tuple[str, int], bytes], where: str) -> None:
        self._recording, self._messages, self._where = recording, messages, where

    @cached_property
    def tick(self) -> Tick:
        tick: Tick = self._restored(contents.TICK, Tick)
        return tick

    @cached_property
    def mark(self) -> Mark:
        mark: Mark = self._restored(contents.RECORDER, Mark)
        return mark

    @cached_property
    def traffic(self) -> Traffic:
        traffic: Traffic = self._restored(contents.PLC, Traffic)
        return traffic

    @cached_property
    def looks(self) -> list[tuple[Look, list[RecordedFrame]]]:
        """Those that ended in this tick, each with its frames. A search beside the ticks looks at earlier frames."""
        looks, number = [], 0
        for look in self._vision.looks:
            parts = defaultdict[tuple[str, float], dict[tuple[Window, int], Callable[[], Image]]](dict)
            for cutout in look.cutouts:
                parts[cutout[:2]][cutout[2:]] = cache(partial(self._pixels, cutout, number))
                number += 1
            with self._recording.reading(self._where):
                rig = self._recording.rig
                looks.append((look, [RecordedFrame(*at, rig[at[0]].lens.size_px, parts[at]) for at in parts]))
        return looks

    @property
    def frames(self) -> Sequence[RecordedFrame]:
        """The newest of each camera that has pixels in this tick. While tracking, the cameras take turns."""
        return list({frame.camera: frame for _, frames in self.looks for frame in frames}.values())

    @property
    def outlines_px(self) -> Mapping[View, Floats]:
        """The rims that were found in `frames`."""
        newest = {frame.camera: look for look, frames in self.looks for frame in frames}
        return {rim[:2]: rim.points_px for name, look in newest.items() for rim in look.outlines if rim.camera == name}

    @cached_property
    def _vision(self) -> Vision:
        vision: Vision = self._restored(contents.VISION, Vision)
        return vision

    def _restored(self, topic: str, kind: type) -> Any:
        with self._recording.reading(self._where):
            return restored(kind, json.loads(self._messages[topic, 0]), self._recording.photograph)

    def _pixels(self, cutout: Cutout, number: int) -> Image:
        camera, _, (x0, y0, x1, y1), step = cutout
        with self._recording.reading(self._where):
            packed = _packed(self._messages[contents.pixels_topic(camera), number])
            pixels = cv2.imdecode(np.frombuffer(packed, np.uint8), cv2.IMREAD_COLOR)
            if pixels is None or pixels.shape[:2] != ((y1 - y0) // step, (x1 - x0) // step):
                raise ValueError("a picture is not the size of its window")
            return pixels


def _packed(image_message: bytes) -> bytes:
    return b64decode(json.loads(image_message)["data"])
