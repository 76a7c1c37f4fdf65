"""Pictures on disk."""

import io
import os
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, ImageOps, UnidentifiedImageError
from PIL import Image as Pillow

from cranepilot.core.arrays import Image
from cranepilot.core.errors import InputError
from cranepilot.core.files import read_bytes, replacing

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
MOST_MEGAPIXELS = 64
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM")
_MOST_MB = 400


def read_image(path: Path, grey: bool = False) -> Image:
    """The picture upright, as 8-bit blue, green and red, or as one grey channel."""
    with _opened(path) as picture:
        if grey:
            picture.draft("L", None)  # a JPEG's colours are then not decoded
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
            levels = cv2.convertScaleAbs(np.asarray(picture, np.uint16), alpha=1 / 257)
            return levels if grey else cv2.cvtColor(levels, cv2.COLOR_GRAY2BGR)
        if grey:
            return np.asarray(picture if picture.mode == "L" else picture.convert("L"))
        return cv2.cvtColor(np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB")), cv2.COLOR_RGB2BGR)


def read_values(path: Path) -> Image:
    """A mask's own numbers: grey levels, palette indices, or colours as 0xRRGGBB."""
    with _opened(path) as picture:
        ImageOps.exif_transpose(picture, in_place=True)
        if len(picture.getbands()) == 1 and picture.mode != "1":
            return np.asarray(picture)
        colours = np.asarray(picture.convert("RGB"), np.int32)
        values: Image = colours[..., 0] if (colours == colours[..., :1]).all() else colours @ [1 << 16, 1 << 8, 1]
        return values


def image_size_px(path: Path) -> tuple[int, int]:
    """Width and height when upright."""
    with _opened(path) as picture:
        on_its_side = picture.getexif().get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
        return (picture.height, picture.width) if on_its_side else picture.size


@contextmanager
def _opened(path: Path) -> Iterator[Pillow.Image]:
    content = read_bytes(path, _MOST_MB)
    if not content:
        raise InputError(f"{path}: the file is empty; copy it again")
    too_large = InputError(f"{path}: larger than the limit of {MOST_MEGAPIXELS} megapixels; scale it down")
    try:
        with warnings.catch_warnings(action="ignore"), Pillow.open(io.BytesIO(content), formats=_FORMATS) as picture:
            if picture.width * picture.height > MOST_MEGAPIXELS * 1e6:
                raise too_large
            yield picture
    except Pillow.DecompressionBombError as error:
        raise too_large from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not an image; give a JPEG, PNG, WebP, BMP, TIFF or PNM file") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: the image is damaged ({error}); copy it again") from error


def write_image(path: Path, image: Image) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


def files_under(folder: Path) -> list[Path]:
    """Every file in a folder and its subfolders, sorted, without hidden ones such as macOS's `._` companions."""
    files = []
    for place, folders, names in os.walk(folder, followlinks=True):
        above = {parent.resolve() for parent in Path(place, "_").parents}  # a link back up would go round for ever
        folders[:] = [name for name in folders if not name.startswith(".") and Path(place, name).resolve() not in above]
        files += [Path(place, name) for name in names if not name.startswith(".")]
    return sorted(files)


def list_images(paths: Iterable[Path], suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """Files as given, and each folder's images in order."""
    images = []
    for path in paths:
        found = [file for file in files_under(path) if file.suffix.lower() in suffixes] if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path}: no images in this folder; they end in {', '.join(sorted(suffixes))}")
        images += found
    return images
