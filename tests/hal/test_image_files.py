import numpy as np
import pytest
from PIL import Image

from cranepilot.core.errors import InputError
from cranepilot.hal.cameras.files import list_images, read_image

GREY = np.add.outer(np.arange(40), 3 * np.arange(60)).astype(np.uint8)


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
