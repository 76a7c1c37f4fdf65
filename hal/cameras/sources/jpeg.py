"""One JPEG from a camera. OpenCV alone would fill up a cut one, and allocate gigabytes for a header that asks."""

from io import BytesIO

import cv2
import numpy as np
from PIL.Image import DecompressionBombError
from PIL.JpegImagePlugin import JpegImageFile

from cranepilot.core.arrays import Image
from cranepilot.hal.cameras.sources.source import TOO_LARGE, SourceError, check_size

END_OF_JPEG, _START_OF_SCAN = b"\xff\xd9", b"\xff\xda"


def decode_jpeg(jpeg: bytes) -> Image | None:
    """None if it is damaged. Some cameras add bytes of their own after its end."""
    if jpeg.find(_START_OF_SCAN, max(0, jpeg.rfind(END_OF_JPEG))) >= 0:
        return None
    try:
        check_size(*JpegImageFile(BytesIO(jpeg)).size)
    except DecompressionBombError:
        raise SourceError(TOO_LARGE) from None
    except (OSError, SyntaxError, ValueError):
        return None
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
