from cranepilot.app.replaying import summary
from cranepilot.controller.recording import chunks
from cranepilot.controller.recording.places import OneFile
from cranepilot.controller.recording.reader import Recording


def test_landmarks_are_every_change_and_event_and_leave_the_quiet_chunks_unread(crane, tmp_path, monkeypatch):
    with crane(OneFile(path := tmp_path / "moves.mcap")) as running:
        running.wait(10)
        running.move()
    with Recording(path) as recording:
        ticks, whole_text = [moment.tick for moment in recording], summary(recording)[1]
    befores = [None, *(tick.state for tick in ticks)]
    expected = [index for index, tick in enumerate(ticks) if tick.events or tick.state is not befores[index]]

    read, breakup = [], chunks.breakup_chunk
    monkeypatch.setattr(chunks, "breakup_chunk", lambda chunk, **keys: read.append(1) or breakup(chunk, **keys))
    with Recording(path) as recording:
        assert [landmark.tick for landmark in recording.landmarks] == expected
        assert summary(recording, whole=False)[1] == whole_text
    assert len(expected) > 5 and len(read) <= len(expected) < len(ticks) / 20
