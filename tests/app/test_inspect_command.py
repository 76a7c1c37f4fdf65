"""`cranepilot inspect`, and making and learning from synthetic numbers."""

import csv
import json

import av
import cv2
import numpy as np
import pytest
from stdnum import iso6346

from cranepilot.app.survey.inputs import video_frames
from cranepilot.core.errors import InputError
from cranepilot.sim.synth.lettering import paint_number, stamp
from cranepilot.sim.synth.numbers import write_numbers
from cranepilot.vision.labels.folder import read_labelled

FIRST, SECOND = "CSQU3054383", "MSKU1234565"


def door(number=None, x_px=40):
    paint = np.zeros((240, 400), np.uint8)
    if number:
        stamp(paint, paint_number(number, height_px=22).mask, np.array([x_px, 60]))
    return (np.array([40, 50, 140]) + paint[..., None] * np.array([0.8, 0.75, 0.4])).astype(np.uint8)


def film(path, pictures, sound_s=0, **options):
    with av.open(path, "w", options=options) as video:
        stream = video.add_stream("mpeg4", rate=10, width=400, height=240, bit_rate=2_000_000)
        if sound_s:
            sound, silence = video.add_stream("mp2", rate=16000), np.zeros((1, 16000 * sound_s), np.int16)
            (samples := av.AudioFrame.from_ndarray(silence, layout="mono")).sample_rate = 16000
            video.mux(sound.encode(samples))
        for picture in pictures:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")))
        video.mux(stream.encode())


def test_reads_images_and_videos_in_order_and_writes_both_reports(cranepilot, tmp_path):
    (gate := tmp_path / "gate").mkdir()
    odd = "=1+1;@码头<img src=x>.png"
    (tmp_path / odd).write_bytes(cv2.imencode(".png", door(FIRST))[1].tobytes())
    cv2.imwrite(gate / "a.jpg", door())
    (gate / "b.jpg").write_text("not a picture")
    film(gate / "c.MP4", [door(number, 20 + 8 * step) for number in (FIRST, SECOND) for step in range(6)])
    cv2.imwrite(gate / "d.png", door("MSKU1234568"))

    done = cranepilot("inspect", "number", odd, "gate", "--json", "--csv", "out/a.csv", "--report", "out/a.html")
    first, empty, bad, video, misprint = done.rows
    assert done.returncode == 2 and set(bad) == {"image", "error"} and "b.jpg" in done.stderr
    assert first["image"] == odd and [own["number"] for own in first["numbers"]] == [FIRST]
    assert empty == {"image": "gate/a.jpg", "numbers": [], "unconfirmed": []}
    passages = sorted((own["first_s"], own["last_s"], own["frames"], own["number"]) for own in video["numbers"])
    assert passages == [(0, 0.4, 3, FIRST), (0.6, 1, 3, SECOND)]
    assert not misprint["numbers"] and misprint["unconfirmed"][0]["number"] == "MSKU1234568"

    text = (tmp_path / "out/a.csv").read_text(encoding="utf-8")
    assert text.startswith("\ufeff")
    rows = list(csv.DictReader(text[1:].splitlines()))
    assert [row["status"] for row in rows] == ["confirmed", "none", "error", "confirmed", "confirmed", "unconfirmed"]
    assert rows[0]["image"] == "'=1+1;'@码头<img src=x>.png" and rows[0]["number"] == FIRST
    page = (tmp_path / "out/a.html").read_text(encoding="utf-8")
    assert "码头&lt;img src=x&gt;" in page and "<img src=x>" not in page
    assert page.count("<svg") == 5 and page.count("<rect") == 4


def test_the_status_says_whether_a_number_was_read(cranepilot, tmp_path):
    cv2.imwrite(tmp_path / "a.png", door(FIRST))
    cv2.imwrite(tmp_path / "b.png", door())
    read, unread = cranepilot("inspect", "number", "a.png"), cranepilot("inspect", "number", "b.png")
    assert (read.returncode, read.stdout) == (0, f"a.png: {FIRST} (0.99)\n")
    assert (unread.returncode, unread.stdout) == (1, "b.png: no number\n")


def test_a_photograph_is_not_overwritten_by_a_report(cranepilot, tmp_path):
    cv2.imwrite(tmp_path / "a.png", door())
    before, done = (tmp_path / "a.png").read_bytes(), cranepilot("inspect", "number", "--csv", "a.png", "b.png")
    assert done.returncode == 2 and ".csv" in done.stderr and (tmp_path / "a.png").read_bytes() == before


def test_damage_is_listed_for_images_and_for_each_second_of_a_video(cranepilot, tmp_path):
    rusty = cv2.circle(door(), (200, 120), 40, (20, 40, 70), cv2.FILLED)
    cv2.imwrite(tmp_path / "a.png", rusty)
    film(tmp_path / "b.mkv", [rusty] * 12)
    done = cranepilot("inspect", "damage", "a.png", "b.mkv", "--min-score", 0.01, "--json", "--report", "a.html")
    image, video = done.rows
    assert done.returncode == 0 and set(image["damage"][0]) == {"label", "box_px", "score"}
    assert {own["time_s"] for own in video["damage"]} == {0, 1}
    assert (tmp_path / "a.html").read_text().count("<rect") == len(image["damage"]) + len(video["damage"])


def test_a_picture_without_a_finding_is_not_called_sound(cranepilot, tmp_path):
    cv2.imwrite(tmp_path / "a.png", door())
    done = cranepilot("inspect", "damage", "a.png", "--min-score", 1, "--report", "a.html")
    assert done.stdout == "a.png: no finding (damage is not ruled out)\n"
    assert (tmp_path / "a.html").read_text().count("damage is not ruled out") == 2


@pytest.mark.parametrize(
    ("name", "options"),
    [("cut.mp4", {"movflags": "faststart"}), ("cut.mkv", {}), ("sound.mkv", {"sound_s": 6}), ("cut.avi", {})],
)
def test_a_cut_video_gives_its_frames_and_then_an_error(tmp_path, name, options):
    noise = np.random.default_rng(0).integers(256, size=(40, 240, 400, 3), dtype=np.uint8)
    film(path := tmp_path / name, noise, **options)
    assert [time_s for time_s, _ in video_frames(path, 1)] == [0, 1, 2, 3]
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = video_frames(path, 1)
    assert next(frames)[0] == 0
    with pytest.raises(InputError, match="breaks off"):
        list(frames)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_videos_metadata_may_be_in_any_encoding(tmp_path, name):
    film(path := tmp_path / name, [door()])
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "码头".encode("gbk")))
    assert len(list(video_frames(path, 1))) == 1


@pytest.mark.parametrize("content", ["", "not a video", "ffconcat version 1.0\nfile other.mp4\n"])
def test_what_is_no_video_is_refused(tmp_path, content):
    film(tmp_path / "other.mp4", [door()])
    (path := tmp_path / "gate.mp4").write_text(content)
    with pytest.raises(InputError, match=r"gate\.mp4: cannot read it as a video"):
        list(video_frames(path, 1))


def test_synthetic_numbers_are_valid_and_never_replace_other_labels(tmp_path):
    assert list(write_numbers(tmp_path, 4, 0, [], jobs=1)) == [1, 2, 3, 4]
    markings = [image.shapes[0].marking for image in read_labelled(tmp_path, job="number")]
    assert len({marking.number for marking in markings if iso6346.is_valid(marking.number) and marking.invented}) == 4
    (tmp_path / "truth.jsonl").write_text(json.dumps({"image": "a.jpg", "number": FIRST}))
    with pytest.raises(InputError, match="would be lost"):
        list(write_numbers(tmp_path, 1, 0, [], jobs=1))
