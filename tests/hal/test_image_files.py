import numpy as np
import pytest
from PIL import Image

from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import image_size_px, list_images, read_image

GREY = np.add.outer(np.arange(40), 3 * np.arange(60)).astype(np.uint8)


@pytest.mark.parametrize(
    ("mode", "name"), [("L", "a.png"), ("RGBA", "a.PNG"), ("CMYK", "a.tif"), ("RGB", "吊具 é.bmp")]
)
def test_every_mode_reads_as_the_plain_image(tmp_path, mode, name):
    Image.fromarray(GREY).convert(mode).save(tmp_path / name)
    assert np.array_equal(read_image(tmp_path / name), np.dstack([GREY] * 3))


def test_sixteen_bits_are_scaled_not_clipped(tmp_path):
    Image.fromarray(GREY.astype(np.uint16) * 257).save(tmp_path / "a.png")
    assert np.array_equal(read_image(tmp_path / "a.png")[..., 0], GREY)


def test_exif_rotation_is_undone(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(tmp_path / "a.jpg", exif=exif, quality=100)
    assert image_size_px(tmp_path / "a.jpg") == (60, 40)
    assert np.abs(read_image(tmp_path / "a.jpg")[..., 0].astype(int) - GREY).max() <= 2


def test_a_truncated_or_huge_image_is_refused(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.jpg")
    (tmp_path / "a.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:-60])
    with pytest.raises(InputError, match="damaged"):
        read_image(tmp_path / "a.jpg")
    Image.new("1", (9000, 8000)).save(tmp_path / "b.png")
    with pytest.raises(InputError, match="64 megapixels"):
        read_image(tmp_path / "b.png")


def test_folders_give_their_images_in_order(tmp_path):
    for name in ("b.JPG", "a.png", "._a.png", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in list_images([tmp_path / "z.png", tmp_path])] == ["z.png", "a.png", "b.JPG"]
