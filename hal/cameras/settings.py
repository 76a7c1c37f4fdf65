"""One `[[camera]]` table of crane.toml."""

from pydantic import Field, field_validator

from cranepilot.core.settings import Settings
from cranepilot.hal.cameras.address import Address, parse_url


class HealthSettings(Settings):
    """When a frame is fit to steer by."""

    delay_s: float = Field(default=0.0, ge=0, le=2, description="From exposure to arrival, for the quickest frames")
    max_late_s: float = Field(
        default=0.15, ge=0.05, le=2, description="A frame is withheld once it is this much older than `delay_s`"
    )
    check_frozen: bool = Field(default=True, description="Withhold a picture that has stopped changing")
    min_contrast: float = Field(
        default=10, ge=0, le=255, description="A picture spanning fewer grey levels is black or blank; 0 allows all"
    )
    min_sharpness: float = Field(
        default=0.42, ge=0, le=1, description="A picture with softer edges is blurred; 1 is a step, 0 allows all"
    )


class CameraSettings(HealthSettings):
    name: str = Field(min_length=1, description="The camera's name in the rig file")
    source: Address = Field(
        description="An rtsp:// or http:// (MJPEG) URL, a USB device under /dev, a video file or a folder of images"
    )
    timeout_s: float = Field(
        default=2.0, ge=0.1, le=30, description="Connect again after this long with no answer, or with only late frames"
    )
    rate_hz: float = Field(
        default=20, ge=1, le=120, description="The frame rate of a folder of images, or asked of a USB camera"
    )
    loop: bool = Field(default=False, description="Start a video file or a folder again when it ends")

    @field_validator("source")
    @classmethod
    def _is_an_address(cls, source: Address) -> Address:
        if not source.get_secret_value().strip():
            raise ValueError("empty; give a URL, a device, a video file or a folder")
        parse_url(source.get_secret_value())
        return source
