"""A picture gives the same answer however it was saved, through each command that takes pictures."""

import itertools
import json
import struct
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from cranepilot.app.cli.main import cli
from cranepilot.app.survey.inputs import list_inputs, video_frames
from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import image_size_px, list_images, read_image
from cranepilot.sim.synth.lettering import paint_number, stamp
from cranepilot.vision.labels.folder import read_labelled

# How a camera stores a picture that each EXIF orientation turns upright.
STORED = {
    2: np.fliplr,
    3: lambda upright: np.rot90(upright, 2),
    4: np.flipud,
    5: lambda upright: upright.swapaxes(0, 1),
    6: np.rot90,
    7: lambda upright: np.rot90(upright, 2).swapaxes(0, 1),
    8: lambda upright: np.rot90(upright, -1),
}


def exif_of(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def pillow(mode, orientation=1, **options):
    def save(path, bgr):
        picture = Image.fromarray(STORED.get(orientation, np.asarray)(bgr[..., ::-1]))
        picture = picture.convert("L").convert(mode) if mode == "P" else picture.convert(mode)
        picture.save(path, exif=exif_of(orientation), **options)

    return save


def deep(white, dtype=np.uint16, grey=False):
    def save(path, bgr):
        levels = (bgr[..., 0] if grey else bgr) * (white / 255)
        levels = (levels if dtype == np.float32 else levels.round()).astype(dtype)
        options = [cv2.IMWRITE_TIFF_COMPRESSION, 1] * (dtype == np.float32)  # its default for floats loses detail
        path.write_bytes(cv2.imencode(path.suffix, levels, options)[1])

    return save


def deep_and_turned(path, bgr):
    levels = np.ascontiguousarray(np.rot90(bgr * (4095 / 255))).round().astype(np.uint16)
    exif = np.frombuffer(exif_of(6).tobytes().removeprefix(b"Exif\0\0"), np.uint8)
    path.write_bytes(cv2.imencodeWithMetadata(".png", levels, [cv2.IMAGE_METADATA_EXIF], [exif])[1])


def turned_with_an_odd_tag(path, bgr):
    """Its resolution is text, as some cameras write it."""
    tags = struct.pack("<HHIIHHI4s", 0x0112, 3, 1, 6, 0x011A, 2, 3, b"72")
    Image.fromarray(np.rot90(bgr[..., ::-1])).save(path, exif=b"II*\0\x08\0\0\0\x02\0" + tags + bytes(4))


COLOUR_FORMS = {
    "吊具 é.BMP": pillow("RGB"),
    "alpha.PNG": pillow("RGBA"),
    "cmyk.TIF": pillow("CMYK"),
    "16 bits.png": deep(65535),
    "12 bits.png": deep(4095),
    "10 bits.tiff": deep(1023),
    "12 bits.ppm": deep(4095),
    "float.tif": deep(1, np.float32),
    "odd tag.png": turned_with_an_odd_tag,
    "broken exif.png": lambda path, bgr: Image.fromarray(bgr[..., ::-1]).save(path, exif=b"not a TIFF header"),
    "12 bits, turned.png": deep_and_turned,
    "turned.tif": pillow("RGB", 6),
    "turned.webp": pillow("RGB", 8, lossless=True, method=0),
} | {f"turned {orientation}.png": pillow("RGB", orientation) for orientation in STORED}
FORMS = COLOUR_FORMS | {
    "grey.pgm": pillow("L"),
    "grey and alpha.png": pillow("LA"),
    "palette.png": pillow("P"),
    "grey 16 bits.png": deep(65535, grey=True),
    "grey 14 bits.tif": deep(16383, grey=True),
    "grey 12 bits.png": deep(4095, grey=True),
    "grey 10 bits.pgm": deep(1023, grey=True),
    "grey float.tif": deep(1, np.float32, grey=True),
    "grey float to 255.tif": deep(255, np.float32, grey=True),
}
COLOURS = np.random.default_rng(0).integers(256, size=(24, 40, 3), dtype=np.uint8)
AWKWARD = [
    "12 bits, turned.png",
    "turned.tif",
    "grey 10 bits.pgm",
    "float.tif",
    "cmyk.TIF",
    "吊具 é.BMP",
    "palette.png",
]


def as_grey(bgr):
    return cv2.cvtColor(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


@pytest.mark.parametrize("name", FORMS)
def test_every_form_reads_as_the_plain_picture(name, tmp_path, capfd):
    plain = COLOURS if name in COLOUR_FORMS else as_grey(COLOURS)
    FORMS[name](path := tmp_path / name, plain)
    assert np.array_equal(read_image(path), plain)
    assert np.abs(read_image(path, grey=True) - as_grey(plain)[..., 0].astype(int)).max() <= 1
    assert (image_size_px(path), list_images([tmp_path]), capfd.readouterr().err) == ((40, 24), [path], "")


@pytest.mark.parametrize(("mode", "orientation"), [("CMYK", 1), *itertools.product(["RGB"], STORED)])
def test_a_jpeg_is_the_plain_picture_within_its_loss(mode, orientation, tmp_path):
    pillow(mode, orientation, quality=100, subsampling=0)(path := tmp_path / "a.JFIF", COLOURS)
    assert np.abs(read_image(path) - COLOURS.astype(int)).max() <= 4
    assert image_size_px(path) == (40, 24)


@pytest.mark.parametrize("name", ["16 bits.png", "grey 16 bits.png", "float.tif"])
def test_a_dark_picture_stays_dark(name, tmp_path):
    FORMS[name](tmp_path / name, dark := as_grey(COLOURS) // 20)
    assert np.array_equal(read_image(tmp_path / name), dark)


@pytest.fixture
def both(tmp_path, monkeypatch):
    """Saves pictures into plain/ and odd/, and gives a command's rows in each, in this process to save its start."""

    class Both:
        def save(self, pictures, place="."):
            for index, (picture, name) in enumerate(zip(pictures, itertools.cycle(AWKWARD))):
                for side, save, ending in (("plain", pillow("RGB"), ".png"), ("odd", FORMS[name], Path(name).suffix)):
                    (folder := tmp_path / side / place).mkdir(parents=True, exist_ok=True)
                    save(folder / f"{index} 图é{ending}", as_grey(picture))

        def rows(self, *words, status=0):
            answers = []
            for side in ("plain", "odd"):
                monkeypatch.chdir(tmp_path / side)
                given = words[0]() if callable(words[0]) else words
                done = CliRunner().invoke(cli, [*map(str, given), "--json"], catch_exceptions=False)
                assert done.exit_code == status, done.output
                answers.append([json.loads(line) | {"image": None} for line in done.stdout.splitlines()])
            assert answers[0] == answers[1]
            return answers[0]

    return Both()


def test_locate_prelabel_evaluate_and_train(both, samples, tmp_path, quick_export):
    both.save([read_image(path)[:176] for path in list_images([samples / "tiles"])], "train")
    assert sum(len(row["holes"]) for row in both.rows("locate", "train")) >= 4
    assert sum(row["holes"] for row in both.rows("prelabel", "train")) >= 4
    assert both.rows("evaluate", ".", "--split", "all", "--sheet", tmp_path / "sheet.png")[0]["recall"] == 1
    both.rows("train", ".", "--network", "rim", "--preset", "tiny", "--steps", 1, "--threads", 1, "--out", "new")
    assert (tmp_path / "plain/new/rim.onnx").read_bytes() == (tmp_path / "odd/new/rim.onnx").read_bytes()


def test_align(both, corner_views):
    files = corner_views[1]
    both.save(map(read_image, files.values()))

    def words():
        return ["align", "--rig", "corners", "--size", 40, *map("{}={}".format, files, sorted(Path().iterdir()))]

    assert both.rows(words)[0]["valid"]


def test_inspect(both):
    paint = np.zeros((240, 400), np.uint8)
    stamp(paint, paint_number("CSQU3054383", height_px=22).mask, np.array([40, 60]))
    both.save([np.dstack([60 + paint // 2] * 3)] * 2)
    assert [row["numbers"][0]["number"] for row in both.rows("inspect", "number", ".")] == ["CSQU3054383"] * 2
    assert all(row["damage"] for row in both.rows("inspect", "damage", ".", "--min-score", 0.001))


def test_tanker_check(both, samples):
    both.save(map(read_image, list_images([samples / "tankers"]) * 2))
    assert all(row["labels"] for row in both.rows("tanker", "check", ".", status=1))


def test_calibrate(both, samples):
    both.save(map(read_image, list_images([samples / "boards"])))
    words = "--board", "9x6", "--square-mm", 25, "--model", "plumb-bob", "--out", "lente ñ.yaml"
    assert both.rows("calibrate", "lens", ".", *words)[0]["fx"] == pytest.approx(430, rel=0.01)


def test_pictures_that_cannot_be_read_are_named_unless_a_converted_copy_is_there(cranepilot, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for name in ("a.HEIC", "b.heic", "c.h265", "d.dng", "notes.txt", "Thumbs.db", "b.png.overlay.jpg"):
        (folder / name).write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(InputError, match=r"no images in this folder, and a\.HEIC cannot be read"):
        list_images([folder])
    pillow("RGB")(folder / "b.png", COLOURS)
    pillow("RGB")(folder / "\udcb5\udcf5.png", COLOURS)  # as a zip file from a Chinese Windows leaves it
    assert [path.name[0] for path in list_inputs([folder])] == [*"abcd\udcb5"]
    done = cranepilot("locate", "photos")
    assert (done.returncode, done.stdout) == (
        2,
        "photos/b.png: no lockholes\nphotos/\\udcb5\\udcf5.png: no lockholes\n",
    )
    assert [line.split(": ")[2].split(";")[0] for line in done.stderr.splitlines()] == [
        "not an image",
        "a video, not an image",
        "a camera's raw file",
    ]
    (folder / "a.txt").write_text("0 0.5 0.5 0.2 0.2")
    with pytest.raises(InputError, match=r"a\.HEIC: not an image"):
        read_labelled(folder)


@pytest.mark.parametrize(("name", "kind", "codec"), [("a.H265", "hevc", "libx265"), ("a.flv", "flv", "flv")])
def test_a_recorders_video_is_read(name, kind, codec, tmp_path):
    quiet = {"x265-params": "log-level=none"} if kind == "hevc" else {}
    with av.open(tmp_path / name, "w", kind) as video:
        stream = video.add_stream(codec, rate=25, width=64, height=64, options=quiet)
        for _ in range(3):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((64, 64, 3), 90, np.uint8), format="bgr24")))
        video.mux(stream.encode())
    frames = [frame for _, frame in video_frames(*list_inputs([tmp_path]), 25)]
    assert (len(frames), frames[0].mean()) == (3, pytest.approx(90, abs=4))


def test_an_mjpeg_file_is_read_though_ffmpeg_takes_it_for_one_large_picture(tmp_path):
    (tmp_path / "a.mjpeg").write_bytes(cv2.imencode(".jpg", np.tile(COLOURS, (20, 16, 1)))[1].tobytes() * 3)
    assert [time_s for time_s, _ in video_frames(tmp_path / "a.mjpeg", 25)] == [0, 0.04, 0.08]
