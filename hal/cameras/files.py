"""Pictures on disk."""

import io
import os
import re
import struct
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, ImageOps, TiffImagePlugin, UnidentifiedImageError
from PIL import Image as Pillow

from cranepilot.core.arrays import Image
from cranepilot.core.errors import InputError, is_out_of_memory
from cranepilot.core.files import read_bytes, replacing
from cranepilot.hal.cameras.depth import eight_bit

IMAGE_SUFFIXES = {".bmp", ".jfif", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {".264", ".265", ".3gp", ".asf", ".avi", ".dav", ".flv", ".h264", ".h265", ".hevc", ".m2ts", ".m4v"}
VIDEO_SUFFIXES |= {".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ts", ".webm", ".wmv"}
# Pictures that cannot be read. A folder still lists them, so that each gets its error.
_FOREIGN_SUFFIXES = {".avif", ".exr", ".gif", ".hdr", ".heic", ".heif", ".hif", ".jp2", ".jxl", ".psd", ".tga"}
_RAW_SUFFIXES = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".raw", ".rw2"}
MOST_MEGAPIXELS = 64
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "PPM")
_MOST_MB = 400
_STRIP_PX = 20_000
_DARK = 64  # the high byte of 14 bits
_ON_ITS_SIDE = (5, 6, 7, 8)
_MALFORMED = ValueError, SyntaxError, TypeError, LookupError, AttributeError, OverflowError, struct.error

# Its remarks on odd metadata are no fault of the picture's. Catching them at each file would not be safe in threads.
warnings.filterwarnings("ignore", module=r"PIL\.")


def read_image(path: Path, grey: bool = False) -> Image:
    """The picture upright, as 8-bit blue, green and red, or as one grey channel."""
    with _opened(path) as (picture, content):
        if grey:
            picture.draft("L", None)  # a JPEG's colours are then not decoded
        is_deep = re.search(";16|'RGB', 65535", str(getattr(picture, "tile", [])[:1]))
        _turn_upright(picture)
        if picture.mode[0] in "IF":  # Pillow would clip these, not scale them
            pixels = eight_bit(np.asarray(picture))
        elif is_deep and np.asarray(picture.convert("RGB")).max() < _DARK:  # it keeps only a colour's high byte
            pixels = _deep_colours(content)
        elif grey:
            pixels = np.asarray(picture if picture.mode == "L" else picture.convert("L"))
        else:
            return _as_bgr(picture if picture.mode == "RGB" else picture.convert("RGB"))
    if pixels.ndim == 2:
        return pixels if grey else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY if grey else cv2.COLOR_RGB2BGR)


def _turn_upright(picture: Pillow.Image) -> None:
    picture.load()
    with suppress(*_MALFORMED):  # once it has turned the pixels, Pillow writes the EXIF anew, and fails on an odd tag
        ImageOps.exif_transpose(picture, in_place=True)


def _as_bgr(picture: Pillow.Image) -> Image:
    """In strips, as Pillow would make two more copies of the whole, which takes as long as decoding it."""
    pixels, rows = np.empty((picture.height, picture.width, 3), np.uint8), 1 + _STRIP_PX // picture.width
    for top in range(0, picture.height, rows):
        strip = pixels[top : top + rows]
        strip.data.cast("B")[:] = picture.crop((0, top, picture.width, top + len(strip))).tobytes("raw", "BGR")
    return pixels


def read_values(path: Path) -> Image:
    """A mask's own numbers: grey levels, palette indices, or colours as 0xRRGGBB."""
    with _opened(path) as (picture, _):
        _turn_upright(picture)
        if len(picture.getbands()) == 1 and picture.mode != "1":
            return np.asarray(picture)
        colours = np.asarray(picture.convert("RGB"), np.int32)
        values: Image = colours[..., 0] if (colours == colours[..., :1]).all() else colours @ [1 << 16, 1 << 8, 1]
        return values


def image_size_px(path: Path) -> tuple[int, int]:
    """Width and height when upright."""
    with _opened(path) as (picture, _):
        with suppress(*_MALFORMED):
            # Pillow has turned a TIFF's size already.
            if picture.format != "TIFF" and picture.getexif().get(ExifTags.Base.Orientation) in _ON_ITS_SIDE:
                return picture.height, picture.width
        return picture.size


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Pillow.Image, bytes]]:
    if (suffix := path.suffix.lower()) in VIDEO_SUFFIXES:
        raise InputError(f"{path}: a video, not an image; save its frames as JPEG or PNG")
    if suffix in _RAW_SUFFIXES:  # many are TIFFs, of which Pillow would read just the thumbnail
        raise InputError(f"{path}: a camera's raw file; export it as JPEG, PNG or TIFF")
    if not (content := read_bytes(path, _MOST_MB)):
        raise InputError(f"{path}: the file is empty; copy it again")
    try:
        with _identified(content) as picture:
            _check_size(*picture.size)
            yield picture, content
    except Pillow.DecompressionBombError as error:
        raise InputError(f"{path}: larger than the limit of {MOST_MEGAPIXELS} megapixels; scale it down") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: not an image; give a JPEG, PNG, WebP, BMP, TIFF or PNM file") from error
    except (OSError, cv2.error, *_MALFORMED) as error:
        if is_out_of_memory(error):
            raise MemoryError from error
        raise InputError(f"{path}: the image is damaged ({' '.join(str(error).split())}); copy it again") from error


def _check_size(width_px: int, height_px: int) -> None:
    if width_px * height_px > MOST_MEGAPIXELS * 1e6:
        raise Pillow.DecompressionBombError


def _identified(content: bytes) -> Pillow.Image:
    file = io.BytesIO(content)
    try:
        return Pillow.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        if not content.startswith((b"II*\0", b"MM\0*")):
            raise
    # Pillow has no mode for a TIFF whose colours are floats.
    tags = TiffImagePlugin.ImageFileDirectory_v2(content[:8])
    file.seek(tags.next)
    tags.load(file)
    _check_size(*(int(tags.get(side, 0)) for side in (ExifTags.Base.ImageWidth, ExifTags.Base.ImageLength)))
    return Pillow.fromarray(_deep_colours(content))


def _deep_colours(content: bytes) -> Image:
    """Upright, as 8-bit red, green and blue."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    if (levels := cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)) is None:
        raise ValueError("its pixels cannot be decoded")
    return cv2.cvtColor(eight_bit(levels), cv2.COLOR_BGR2RGB)


def write_image(path: Path, image: Image) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


def files_under(folder: Path) -> list[Path]:
    """Every file in a folder and its subfolders, sorted, without hidden ones such as macOS's `._` companions."""

    def refuse(error: OSError) -> None:
        if Path(error.filename).name != "lost+found":
            raise InputError(f"{error.filename}: {error.strerror}; give a folder that can be read") from error

    files = []
    for place, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        above = {parent.resolve() for parent in Path(place, "_").parents}  # a link back up would go round for ever
        folders[:] = [name for name in folders if not name.startswith(".") and Path(place, name).resolve() not in above]
        files += [Path(place, name) for name in names if not name.startswith(".")]
    return sorted(files)


def pictures_among(files: Sequence[Path], suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """Those with these endings, and every other picture or video, unless a converted copy stands beside it."""
    endings = [file.suffix.lower() for file in files]
    others = (VIDEO_SUFFIXES | _FOREIGN_SUFFIXES | _RAW_SUFFIXES).intersection(endings).difference(suffixes)
    copies = {file.with_suffix("") for file in files if file.suffix.lower() in IMAGE_SUFFIXES} if others else set()
    return [
        file
        for file, ending in zip(files, endings, strict=True)
        if ending in suffixes or (ending in others and file.with_suffix("") not in copies)
        if not file.name.endswith(".overlay.jpg")  # ours, from an earlier run
    ]


def list_images(paths: Iterable[Path], suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """Files as given, and each folder's images in order."""
    images = []
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112  # which, unlike Path's, leaves every error to the reader
            images.append(path)
            continue
        found = pictures_among(files_under(path), suffixes)
        if not any(file.suffix.lower() in suffixes for file in found):
            unread = f", and {found[0].name} cannot be read as one" if found else ""
            raise InputError(f"{path}: no images in this folder{unread}; they end in {', '.join(sorted(suffixes))}")
        images += found
    return images
