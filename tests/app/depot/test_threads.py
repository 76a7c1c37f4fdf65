import errno
import os
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cranepilot.app.depot import album
from cranepilot.app.depot.messages import Doubt, Kind, Trouble
from cranepilot.app.depot.picture import annotated
from cranepilot.app.depot.watcher import Watcher
from cranepilot.core.files import replacing
from cranepilot.hal.cameras.files import read_image
from cranepilot.hal.cameras.frame import StillFrame

NOISE = np.random.default_rng(0).integers(0, 256, (300, 960, 3), np.uint8)  # about 0.2 MB as a JPEG
PLAIN = np.full((120, 200, 3), 90, np.uint8)


def until(condition):
    deadline_s = time.monotonic() + 20
    while not (found := condition()):
        assert time.monotonic() < deadline_s
        time.sleep(0.005)
    return found


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(album, "_RETRY_S", 0.02)


class Camera:
    """Each frame takes a tenth of the depot's second."""

    problem = ""

    def __init__(self, depot, loop=2**32):
        self.depot, self.loop, self.count = depot, loop, 0

    def latest(self):
        self.depot.time_s += 0.1
        self.count += 1
        image = PLAIN.copy()
        image[0, :4, 0] = list((self.count % self.loop).to_bytes(4))
        return StillFrame(image, "bay", self.depot.time_s)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("failure", [RuntimeError, SystemExit, "hang"])
def test_correct_falls_when_detection_fails_dies_or_hangs(depot, failure):
    broken, reached, freed = threading.Event(), threading.Event(), threading.Event()

    def check(image, order):
        assert order.compartment_by_arm == {1: 3}
        if broken.is_set():
            reached.set()
            if failure != "hang":
                raise failure
            freed.wait()
        return depot.judgements["correct"]

    with Watcher(Camera(depot), check, depot.bay, depot.album):
        until(lambda: depot.verdict()[0] == "correct")
        broken.set()
        reached.wait()
        depot.time_s += 1 if failure == "hang" else 0
        until(lambda: depot.verdict() == ("unknown", Doubt.DETECTOR))
        assert Trouble.DETECTOR in depot.ask(Kind.STATUS).trouble
        freed.set()


@pytest.mark.parametrize(("loop", "reason"), [(1, Doubt.STALE), (2, Doubt.CAMERA), (7, Doubt.CAMERA)])
def test_copies_of_a_frame_count_once_though_the_camera_passes_them(depot, loop, reason):
    camera = Camera(depot, loop)
    with Watcher(camera, lambda *_: depot.judgements["correct"], depot.bay, depot.album):
        until(lambda: camera.count > 15)
        assert depot.verdict() in (("unknown", reason), ("unknown", Doubt.UNWATCHED))
        assert depot.bay.frames == loop


def test_a_recording_may_loop(depot):
    with Watcher(Camera(depot, 2), lambda *_: depot.judgements["correct"], depot.bay, depot.album, may_loop=True):
        until(lambda: depot.bay.frames > 9)
        assert depot.verdict()[0] == "correct"


def test_each_change_gets_one_image_which_the_reply_names(depot, tmp_path):
    depot.ask(Kind.SYNC, time_ms=1_800_000_000_000)
    with depot.album:
        for name, frames in (("hidden", 1), ("wrong", 1), ("hidden", 12), ("wrong", 3), ("correct", 30)):
            depot.show(name, frames, image=PLAIN)
        named = until(lambda: depot.ask(Kind.RESULT).result.image)
        depot.show("hidden")
        assert not depot.ask(Kind.RESULT).result.image
    assert sorted(path.name for path in (tmp_path / "results").iterdir()) == [
        "bay-000001-20270115T080000Z-load7-unknown.jpg",
        "bay-000002-20270115T080001Z-load7-wrong.jpg",
        named,
    ]
    assert named == "bay-000003-20270115T080002Z-load7-correct.jpg"
    assert read_image(tmp_path / "results" / named).shape[0] > len(PLAIN)


def test_the_budget_deletes_only_this_bays_own_oldest_images(make_depot, tmp_path):
    depot = make_depot(tmp_path, folder=".", budget_mb=1)
    others = [
        "notes.jpg",
        "bay-000001-20270115T080000Z-load7-wrong.jpg",
        "bay-2-000001-20270115T080000Z-load7-wrong.jpg",
    ]
    for name in others:
        (tmp_path / name).write_bytes(b"theirs")
    with depot.album:
        for load in range(1, 9):
            depot.ask(Kind.START, load=load)
            depot.show("wrong", image=NOISE)
        until(lambda: depot.album.written == 8)
    ours = sorted(path for path in tmp_path.iterdir() if path.name not in others)
    assert 0.7e6 < sum(path.stat().st_size for path in ours) <= 1e6
    assert [path.name[:10] for path in ours] == [f"bay-{number:06}" for number in range(10 - len(ours), 10)]
    assert all((tmp_path / name).read_bytes() == b"theirs" for name in others)


def test_the_budget_also_clears_what_a_kill_left_half_written(make_depot, tmp_path):
    depot = make_depot(tmp_path, folder=".", budget_mb=1)
    with depot.album:
        depot.ask(Kind.START)
        depot.show("wrong", image=NOISE)
        first = tmp_path / until(lambda: depot.ask(Kind.RESULT).result.image)
        with replacing(first) as scratch:  # only to learn the scratch file's name
            scratch.write_bytes(first.read_bytes())
        first.rename(scratch)
        for load in range(8):
            depot.ask(Kind.START, load=load + 1)
            depot.show("wrong", image=NOISE)
        until(lambda: depot.album.written == 9)
    assert not scratch.exists()


def test_the_picture_marks_the_misplaced_arm_in_red(depot):
    wrong = depot.judgements["wrong"]
    picture = annotated(PLAIN, replace(wrong, misplaced=wrong.ports[1:]), None, "")
    assert [picture[y, x].tolist() for x, y in ((25, 20), (75, 70))] == [[255, 220, 90], [80, 80, 255]]


def test_ports_at_the_pictures_foot_get_room_for_their_tags(depot):
    tall = np.tile(PLAIN, (3, 1, 1))
    low, high = (len(annotated(image, depot.judgements["wrong"], None, "")) - len(image) for image in (PLAIN, tall))
    assert low - high == 74


@pytest.mark.parametrize(("fault", "words"), [("missing", "no such folder"), ("full", "no space"), ("slow", "slow")])
def test_a_bad_folder_is_reported_and_holds_up_no_verdict(make_depot, tmp_path, monkeypatch, fault, words):
    depot, share, mended = make_depot(tmp_path, folder="share"), tmp_path / "share", threading.Event()
    write_bytes, writing = Path.write_bytes, threading.Event()

    def write(path, content):
        write_bytes(path, content[:100])
        writing.set()
        if fault == "full" and not mended.is_set():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        mended.wait()
        write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", write)
    if fault != "missing":
        share.mkdir()
    with depot.album:
        depot.ask(Kind.START)
        for _ in range(12):
            depot.show("hidden")
            depot.show("correct", 5, image=PLAIN)
            until(lambda: fault == "missing" or writing.is_set())
        until(lambda: words in depot.ask(Kind.STATUS).text)
        reply = depot.ask(Kind.RESULT)
        assert (reply.result.verdict, reply.result.image, Trouble.IMAGES in reply.trouble) == ("correct", "", True)
        assert not list(share.glob("bay-*"))
        share.mkdir(exist_ok=fault != "missing")
        mended.set()
        until(lambda: depot.ask(Kind.RESULT).result.image)
    status = depot.ask(Kind.STATUS)
    assert Trouble.IMAGES not in status.trouble
    assert status.counts.images_written + status.counts.images_lost == 12 > status.counts.images_written
    assert len([read_image(path) for path in share.iterdir()]) == status.counts.images_written
