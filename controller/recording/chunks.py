"""Random access to an MCAP file's messages by time. It needs no summary, which a file that was cut short lacks."""

import os
import struct
import threading
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from io import BytesIO
from typing import BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Message, Metadata, Schema
from mcap.stream_reader import breakup_chunk
from mcap.writer import MCAP0_MAGIC
from zstandard import frame_content_size

_RECORD, _SPAN, _INDEX = struct.Struct("<BQ"), struct.Struct("<QQ"), struct.Struct("<HI")
_MOST_BYTES = 500_000_000  # in one record
_CACHED_CHUNKS = 8


class Chunks:
    """Damaged bytes make the MCAP and compression libraries raise errors of many kinds, which pass through."""

    def __init__(self, file: BinaryIO, topic: str, rare_topic: str) -> None:
        """It indexes the times of one topic, which has a message at every time that any other has."""
        self._file, self._topic, self._lock = file, topic, threading.Lock()
        self._rare_topic, self._rare_places = rare_topic, set[int]()  # of the chunks that hold it
        self._places, self._starts_ns, self._ends_ns = array("Q"), array("Q"), array("Q")
        self._topics: dict[int, str] = {}
        self._schemas: dict[int, bytes] = {}
        self._channel: Channel | None = None
        self._messages = lru_cache(_CACHED_CHUNKS)(self._read_messages)
        self.metadata: dict[str, dict[str, str]] = {}
        self.times_ns = array("Q")
        self._indexes: dict[int, bytes] = {}  # the topic's, by the place of their chunk, until the walk is over
        self.finished = False
        if file.read(len(MCAP0_MAGIC)) == MCAP0_MAGIC:
            self._walk(len(MCAP0_MAGIC), file.seek(0, os.SEEK_END))
            if self.metadata:
                self._drop_torn_chunks()
                self._gather_times()

    @property
    def schema(self) -> bytes:
        return self._schemas[self._channel.schema_id] if self._channel else b"{}"

    def at(self, time_ns: int) -> dict[tuple[str, int], bytes]:
        """By topic and sequence number."""
        with self._lock:
            chunks = range(bisect_left(self._ends_ns, time_ns), bisect_right(self._starts_ns, time_ns))
            messages = [message for chunk in chunks for message in self._messages(chunk)[time_ns]]
        return {(self._topics[message.channel_id], message.sequence): message.data for message in messages}

    def rare_times_ns(self) -> Iterator[int]:
        """When the rare topic has a message. It reads only those chunks, and each is still cached for `at`."""
        for number in (number for number, place in enumerate(self._places) if place in self._rare_places):
            with self._lock:
                by_time = sorted(self._messages(number).items())
            for time_ns, messages in by_time:
                if any(self._topics[message.channel_id] == self._rare_topic for message in messages):
                    yield time_ns

    def _walk(self, place: int, size: int) -> None:
        while place + _RECORD.size <= size and not self.finished:
            self._file.seek(place)
            opcode, length = _RECORD.unpack(self._file.read(_RECORD.size))
            if not opcode or place + _RECORD.size + length > size or length > _MOST_BYTES:
                break
            self._note(opcode, place, length)
            place += _RECORD.size + length

    def _drop_torn_chunks(self) -> None:
        """A power cut can leave a last chunk that has its length but not its bytes."""
        while self._places and not self.finished:
            try:
                self._messages(len(self._places) - 1)
                break
            except Exception:
                del self._places[-1], self._starts_ns[-1], self._ends_ns[-1]

    def _gather_times(self) -> None:
        """MCAP's indexes are optional and have no CRC, so one that does not span its chunk gives way to the chunk."""
        for number, place in enumerate(self._places):
            times_ns = [time_ns for time_ns, _ in _SPAN.iter_unpack(self._indexes.pop(place, b""))]
            span_ns = [self._starts_ns[number], self._ends_ns[number]]
            if times_ns != sorted(times_ns) or times_ns[:1] + times_ns[-1:] != span_ns:
                times_ns = sorted(self._messages(number))
                self._starts_ns[number], self._ends_ns[number] = times_ns[0], times_ns[-1]
            self.times_ns.extend(times_ns)

    def _note(self, opcode: int, place: int, length: int) -> None:
        file = self._file
        if opcode == Opcode.CHUNK and length >= _SPAN.size:
            start_ns, end_ns = _SPAN.unpack(file.read(_SPAN.size))
            self._places.append(place)
            self._starts_ns.append(start_ns)
            self._ends_ns.append(end_ns)
            if self.metadata and len(self._places) == 1:  # the first names the channels
                self._messages(0)
        elif opcode == Opcode.MESSAGE_INDEX and self._channel:
            channel_id, size = _INDEX.unpack(file.read(_INDEX.size))
            if channel_id == self._channel.id and size == length - _INDEX.size and not size % _SPAN.size:
                self._indexes[self._places[-1]] = file.read(size)
            elif self._topics.get(channel_id) == self._rare_topic:
                self._rare_places.add(self._places[-1])
        elif opcode == Opcode.METADATA:
            record = Metadata.read(ReadDataStream(BytesIO(file.read(length))))
            self.metadata[record.name] = record.metadata
        self.finished = opcode == Opcode.DATA_END

    def _read_messages(self, number: int) -> dict[int, list[Message]]:
        self._file.seek(self._places[number])
        _, length = _RECORD.unpack(self._file.read(_RECORD.size))
        chunk = Chunk.read(ReadDataStream(BytesIO(self._file.read(length))))
        if chunk.compression != "zstd" or max(chunk.uncompressed_size, frame_content_size(chunk.data)) > _MOST_BYTES:
            raise ValueError("a chunk is not as it was written")
        messages = defaultdict(list)
        for record in breakup_chunk(chunk, validate_crc=True):
            if isinstance(record, Message):
                messages[record.log_time].append(record)
                if self._topics.get(record.channel_id) == self._rare_topic:
                    self._rare_places.add(self._places[number])  # even if its index is damaged
            elif isinstance(record, Schema):
                self._schemas[record.id] = record.data
            elif isinstance(record, Channel):
                self._topics[record.id] = record.topic
                self._channel = record if record.topic == self._topic else self._channel
        return messages
