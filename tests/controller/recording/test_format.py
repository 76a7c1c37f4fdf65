"""The file itself: what others' readers see, old recordings, and files that are damaged or not ours."""

import json
import math
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import Writer

from cranepilot.controller.events import Event
from cranepilot.controller.inspection import Damage, Finding
from cranepilot.controller.planners import MpcPlanner
from cranepilot.controller.recording import writer
from cranepilot.controller.recording.places import OneFile
from cranepilot.controller.recording.reader import Recording
from cranepilot.controller.recording.replay import check
from cranepilot.controller.recording.rerun import Rerun
from cranepilot.controller.recording.values import plain, restored, schema
from cranepilot.controller.tick import Tick
from cranepilot.core.arrays import Floats
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.frame import whole
from cranepilot.hal.messages import Locks, State

# Written by the first release that recorded. Never write it again: add another for a new format.
FORMAT_1 = Path(__file__).with_name("format-1.mcap")


def test_the_first_format_still_opens_and_replays(networks):
    with Recording(FORMAT_1) as recording:
        moment = recording[-1]
        assert (len(recording), list(recording.rig), recording.settings.mode) == (
            21,
            ["front_left", "rear_right"],
            "auto",
        )
        assert (recording.rig["front_left"].lens.size_px, len(recording.header.models["rim"])) == ((1280, 720), 64)
        assert (moment.tick.state, moment.tick.inputs.status.message.locks) == (State.DESCEND, Locks.UNLOCKED)
        assert moment.tick.offset.z_m == pytest.approx(-2.9, abs=0.1)
        assert [frame.read(whole(frame)).any() for frame in moment.frames] == [True, True]
        found = check(recording, networks, MpcPlanner)
    assert (found.compared, found.looks) == (21, 1)


def test_fields_added_since_a_recording_are_not_compared():
    with Recording(FORMAT_1) as recording:
        moment, older = recording[0], recording.tick_schema
    tick, parts = moment.tick, (recording.rig, recording.settings, MpcPlanner)
    lacking = replace(tick, command=replace(tick.command, sigma_m=9.0))
    assert ("command.sigma_m", 9.0, 0.0) in Rerun(*parts, older).step(lacking, moment.mark)
    del older["properties"]["command"]["properties"]["sigma_m"]
    assert "command.sigma_m" not in [name for name, *_ in Rerun(*parts, older).step(lacking, moment.mark)]


@dataclass(frozen=True)
class Newer:
    event: int
    state: State
    path_m: tuple[tuple[float, float], ...]
    pair: tuple[float, str]
    matrix: Floats
    limit: float | None = 1.0
    names: dict[str, str] = field(default_factory=lambda: {"a": "b"})


def test_values_come_back_as_declared_and_newer_fields_are_filled_in():
    value = Newer(Event.MISSED, 2, ((0.1, -math.inf),), (1e-300, "\ud800"), np.eye(2), None, {})
    back = restored(Newer, json.loads(json.dumps(plain(value), allow_nan=False)))
    assert replace(back, matrix=back.matrix.tolist()) == replace(value, matrix=[[1, 0], [0, 1]])
    assert back.state is State.ACQUIRE
    empty = restored(Newer, {"dropped_since": 1})
    assert replace(empty, matrix=empty.matrix.size) == Newer(0, State.IDLE, (), (0.0, ""), 0, None)


def test_a_photograph_is_stored_once(crane, pick, tmp_path, networks):
    jpeg = b"\xff\xd8" + np.random.default_rng(0).bytes(200_000)
    with crane(OneFile(path := tmp_path / "move.mcap")) as running:
        running.wait(0.05)
        for index, inputs in enumerate(pick[:60]):
            finding = Finding(1001.0, "CSQU3054383", damage=(Damage("dent", (1, 2, 3, 4), 0.5),), photo_jpeg=jpeg)
            running.feed(replace(inputs, inspection=finding if index == 25 else None))
    with Recording(path) as recording:
        assert recording[-1].tick.inspection == running.ticks[-1].inspection
        assert recording[-1].tick.inspection.photo_jpeg == recording[26].tick.inputs.inspection.photo_jpeg == jpeg
        assert check(recording, networks, MpcPlanner).differences == 0
    assert path.stat().st_size < 1.5 * len(jpeg)


def fits(value, part):
    """Foxglove takes one plain type for each field, and no array straight inside another."""
    if part["type"] == "object":
        known = part["properties"]
        return isinstance(value, dict) and (not known or all(fits(each, known[name]) for name, each in value.items()))
    if part["type"] == "array":
        return part["items"]["type"] != "array" and all(fits(each, part["items"]) for each in value)
    return (
        type(value) in {"number": (int, float), "integer": (int,), "string": (str,), "boolean": (bool,)}[part["type"]]
    )


def test_the_standard_reader_finds_messages_that_fit_their_schemas(crane, tmp_path):
    with crane(OneFile(tmp_path / "move.mcap")) as running:
        running.wait(0.05)
        running.move(20)
    topics = {}
    for path in (tmp_path / "move.mcap", FORMAT_1):
        with path.open("rb") as file:
            for kind, channel, message in make_reader(file, validate_crcs=True).iter_messages():
                assert (kind.encoding, channel.message_encoding) == ("jsonschema", "json")
                assert fits(json.loads(message.data), json.loads(kind.data))
                topics[channel.topic] = kind.name
    assert fits(plain(running.ticks[-1]), schema(Tick))
    assert topics["/cameras/front_left/pixels"] == "foxglove.CompressedImage"
    assert (topics["/events"], topics["/cameras/front_left/rims"]) == ("foxglove.Log", "foxglove.ImageAnnotations")


def read_all(path):
    with Recording(path) as recording:
        return [(moment.tick, [frame.read(whole(frame, 8), 8) for frame in moment.frames]) for moment in recording]


def test_a_file_cut_anywhere_opens_as_far_as_it_goes(tmp_path):
    content, path, counts = FORMAT_1.read_bytes(), tmp_path / "cut.mcap", []
    for size in range(0, len(content), len(content) // 100):
        for padding in (b"", bytes(len(content))):  # as a power cut may leave it
            path.write_bytes(content[:size] + padding)
            try:
                counts.append(len(read_all(path)))
            except InputError:
                assert not counts or max(counts) == 1, size
    assert (counts[0], counts[-1], len(set(counts)) > 2) == (1, 21, True)


def test_a_chunk_whose_index_is_missing_torn_or_wrong_loses_no_tick(tmp_path):
    content, path = FORMAT_1.read_bytes(), tmp_path / "index.mcap"
    with FORMAT_1.open("rb") as file, Recording(FORMAT_1) as recording:
        summary, true_s = make_reader(file).get_summary(), recording.times_s.tolist()
    (tick,) = (channel.id for channel in summary.channels.values() if channel.topic == "/tick")
    middle, last = (summary.chunk_indexes[number].message_index_offsets[tick] for number in (1, -1))
    for damaged in (
        content[:last],
        content[: last + 17] + bytes(4096),
        content[: middle + 9] + b"\x7f" + content[middle + 10 :],
    ):
        path.write_bytes(damaged)
        with Recording(path) as recording:
            assert recording.times_s.tolist() == true_s
            assert [moment.tick.time_s for moment in recording] == pytest.approx(true_s)


def test_a_flipped_bit_never_changes_what_is_read(tmp_path):
    content, path, refusals = FORMAT_1.read_bytes(), tmp_path / "flipped.mcap", 0
    true = [plain(tick) for tick, _ in read_all(FORMAT_1)]
    for place in range(0, len(content), len(content) // 100):
        path.write_bytes(content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :])
        try:
            assert all(plain(tick) in true for tick, _ in read_all(path))
        except InputError:
            refusals += 1
    assert refusals > 50


def test_foreign_and_newer_files_get_one_clear_error(crane, tmp_path, monkeypatch):
    with (tmp_path / "robot.mcap").open("wb") as file:
        other = Writer(file)
        other.start()
        other.add_message(other.register_channel("/tick", "json", 0), 1, b"{}", 1)
        other.finish()
    (tmp_path / "notes.mcap").write_text("not a recording")
    monkeypatch.setattr(writer, "FORMAT", 2)
    with crane(OneFile(tmp_path / "newer.mcap")) as running:
        running.move(2)
    errors = {
        "robot": "not a cranepilot",
        "notes": "not a cranepilot",
        "newer": "format 2.*upgrade",
        "absent": "No such",
    }
    for name, words in errors.items():
        with pytest.raises(InputError, match=f"{name}.mcap: .*{words}"):
            Recording(tmp_path / f"{name}.mcap")
