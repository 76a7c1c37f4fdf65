"""Recording for hours, while the date is set."""

import io
import tracemalloc
from datetime import UTC, datetime

import pytest
import time_machine
from mcap.reader import make_reader

from cranepilot.controller.recording.contents import Mark, Take
from cranepilot.controller.recording.places import MoveFolder, OneFile
from cranepilot.controller.recording.reader import Recording
from cranepilot.controller.recording.writer import TickWriter

NOW = datetime(2030, 6, 1, tzinfo=UTC)
DATES = [datetime(1970, 1, 1, tzinfo=UTC), datetime(2040, 1, 1, tzinfo=UTC)]


@pytest.mark.parametrize("date", DATES)
def test_a_file_keeps_its_own_time_when_the_date_is_set(crane, tmp_path, date):
    with time_machine.travel(NOW) as calendar, crane(OneFile(tmp_path / "run.mcap")) as running:
        running.wait(0.5)
        calendar.move_to(date)
        running.wait(0.5)
    with Recording(tmp_path / "run.mcap") as recording:
        since_s = [(recording.date(index) - recording.date(0)).total_seconds() for index in range(len(recording))]
        assert recording.date(0).year == NOW.year
    assert since_s == pytest.approx([0.05 * index for index in range(20)], abs=1e-5)


def test_moves_are_numbered_and_dropped_in_their_order_whatever_the_date(crane, tmp_path):
    folder = MoveFolder(tmp_path, 1e9)
    for date in (NOW, *DATES[::-1]):
        with time_machine.travel(date), crane(folder) as running:
            running.wait(0.2)
            running.move(5)
    paths = sorted(tmp_path.iterdir())
    assert [path.name[:14] for path in paths] == ["move-000001-20", "move-000002-20", "move-000003-19"]
    MoveFolder(tmp_path, sum(path.stat().st_size for path in paths) - 1).create(0).close()
    assert [path.exists() for path in paths] == [False, True, True]


def test_a_chunk_leaves_little_in_memory_and_is_still_indexed(crane, tmp_path):
    with crane(OneFile(tmp_path / "run.mcap")) as running:
        running.wait(10)
    writer = TickWriter(running.header, 0)
    with (tmp_path / "chunks.mcap").open("w+b", buffering=0) as file:
        for index, tick in enumerate(running.ticks):
            if index == 100:
                tracemalloc.start()
            writer.add(Take(tick, Mark(), [], [], []))
            writer.flush()
            file.write(writer.pending)
            writer.pending.clear()
        kept_bytes, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        writer.finish()
        file.seek(0)
        summary = make_reader(io.BytesIO(file.read() + writer.pending)).get_summary()
    assert (len(summary.chunk_indexes), kept_bytes / 100 < 400) == (200, True), kept_bytes
