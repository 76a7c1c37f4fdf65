"""Pictures travel inside a view, so that one is never shown with another tick's figures."""

import base64

import cv2

from cranepilot.core.arrays import Image

_JPEG_QUALITY = 80


def picture_url(image: Image) -> str:
    _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
