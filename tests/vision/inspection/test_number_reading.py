"""The shipped networks, on painted numbers and on photographs."""

import json
from itertools import chain, repeat

import cv2
import numpy as np
import pytest

from cranepilot.hal.cameras.files import read_image
from cranepilot.sim.synth.lettering import paint_number, stamp
from cranepilot.vision.boxes import bounds, overlaps
from cranepilot.vision.inspection.baselines import by_morphology, by_mser
from cranepilot.vision.inspection.code import Decoded
from cranepilot.vision.inspection.cuts import Layout
from cranepilot.vision.inspection.number import NumberReader
from cranepilot.vision.inspection.reading import BoxReader, Read

NUMBER = "QVJU3054385"


@pytest.fixture(scope="module")
def reader():
    return NumberReader()


def wall(number=NUMBER, arrangement="row", height_px=24, size_px=(640, 640), corner_px=(170, 110), hidden=None):
    """White paint on blue corrugated steel, and the number's box."""
    painted, paint = paint_number(number, arrangement, height_px), np.zeros(size_px[::-1], np.uint8)
    stamp(paint, painted.mask, np.array(corner_px))
    boxes_px = painted.characters_px + np.tile(corner_px, 2)
    if hidden is not None:
        x0, y0, x1, y1 = boxes_px[hidden].round().astype(int)
        paint[y0:y1, x0:x1] = 0
    light = 0.85 + 0.15 * np.sin(np.arange(size_px[0]) / 11).clip(-0.6, 0.6)[:, None]
    steel = np.array([130, 70, 30]) + paint[..., None] / 255 * np.array([110, 170, 210])
    return (steel * light).astype(np.uint8), bounds(boxes_px.reshape(-1, 2))


def numbers(reading):
    return [own.number for own in reading.numbers]


@pytest.mark.parametrize("arrangement", ["row", "two rows", "column"])
@pytest.mark.parametrize("angle_deg", [0, 90, 180, 270, 20, 135])
def test_reads_each_arrangement_at_any_turn(reader, arrangement, angle_deg):
    image, box_px = wall(arrangement=arrangement, corner_px=(300, 130) if arrangement == "column" else (170, 280))
    turn = cv2.getRotationMatrix2D((319.5, 319.5), angle_deg, 1)
    reading = reader.read(cv2.warpAffine(image, turn, (640, 640), borderMode=cv2.BORDER_REPLICATE))
    assert numbers(reading) == [NUMBER] and not reading.unconfirmed
    if angle_deg % 90 == 0:
        turned_px = bounds(cv2.transform(box_px.reshape(1, 2, 2), turn)[0])
        assert overlaps(reading.numbers[0].box_px, turned_px[None]) > 0.7


def test_reads_a_small_and_a_large_number_in_a_gate_frame(reader):
    image, _ = wall(height_px=14, size_px=(1920, 1080), corner_px=(1500, 200))
    image[700:] = wall("MSKU1234565", height_px=80, size_px=(1920, 380))[0]
    assert sorted(numbers(reader.read(image))) == ["MSKU1234565", NUMBER]


def test_reads_a_crop_of_just_the_number(reader):
    image, box_px = wall()
    x0, y0, x1, y1 = box_px.astype(int)
    assert numbers(reader.read(image[y0 - 2 : y1 + 2, x0 - 4 : x1 + 4])) == [NUMBER]


def test_a_wrong_check_digit_is_unconfirmed_as_painted(reader):
    reading = reader.read(wall("MSKU1234568")[0])
    assert not reading.numbers and [own.number for own in reading.unconfirmed] == ["MSKU1234568"]


@pytest.mark.parametrize("hidden", [0, 3, 6, 10])
def test_a_missing_character_is_not_invented(reader, hidden):
    assert not reader.read(wall(hidden=hidden)[0]).numbers


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (700, 3), (300, 300)])
def test_noise_of_any_size_holds_no_number(reader, shape):
    image = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    assert not reader.read(image).numbers


@pytest.mark.parametrize("locate", [by_morphology, by_mser])
def test_the_baselines_find_a_plain_number(locate):
    image, box_px = wall(height_px=20)
    assert overlaps(locate(image), box_px[None]) > 0.7
    assert locate(np.zeros((50, 50, 3), np.uint8)) is None


def test_reads_real_photographs_and_nothing_once_their_numbers_are_painted_out(reader, real_data):
    folder = real_data / "numbers"
    rows = [
        row for line in (folder / "truth.jsonl").read_text().splitlines() if (row := json.loads(line))["split"] == "val"
    ][:30]
    right = 0
    for index, row in enumerate(rows):
        image = read_image(folder / row["image"])
        read = numbers(reader.read(image))[:1]
        assert read in ([], [row["number"]])
        right += len(read)
        if index < 4:
            cv2.rectangle(image, row["box_px"][:2], row["box_px"][2:], (90, 90, 90), cv2.FILLED)
            assert not reader.read(image).numbers
    assert right >= 27


def test_a_poorer_read_that_happens_to_pass_the_check_does_not_replace_a_plainer_one(monkeypatch):
    reader, layout = NumberReader(), Layout.labelled(paint_number(NUMBER).characters_px)
    plain, lucky = Decoded("MSKU1234568", 0, False, 0.97, None), Decoded("MSKU1234565", 0.9, True, 0.9, None)
    reads = chain([plain], repeat(lucky))
    monkeypatch.setattr(BoxReader, "read", lambda *_: Read(next(reads), layout))
    reading = reader.read(wall()[0])
    assert not reading.numbers and [own.number for own in reading.unconfirmed] == ["MSKU1234568"]
