"""Pictures as JPEG, for streams, files and pages."""

import base64

import cv2
import numpy as np

from cranepilot.core.arrays import Image

_PAGE_QUALITY = 80


def encoded(image: Image, jpeg_quality: int) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality])[1].tobytes()


def decoded(jpeg: bytes) -> Image:
    """Only for what `encoded` has just made. Bytes from a camera or a file need checks."""
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR), np.uint8)


def picture_url(image: Image) -> str:
    """A `data:` address, which holds the picture itself."""
    return f"data:image/jpeg;base64,{base64.b64encode(encoded(image, _PAGE_QUALITY)).decode()}"
