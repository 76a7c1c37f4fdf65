"""The sizes in which the two networks come. A model file carries its preset, so that it can be rebuilt and run."""

from typing import Annotated, Literal

from pydantic import Field

from cranepilot.core.settings import Settings

Job = Literal["detector", "rim"]
JOBS: tuple[Job, ...] = ("detector", "rim")


class DetectorPreset(Settings):
    """YOLOv4-tiny. Each stage is a CSP block and a pooling; the heads sit on the last stage and after it."""

    job: Literal["detector"] = "detector"
    stem_channels: int
    stage_channels: tuple[int, ...]
    input_px: int | None = None  # the longer side that frames are scaled to; None searches a pyramid
    hole_range_px: tuple[float, float]  # the hole sizes that it is trained to see
    cell_px: int  # side of each of the four cuts in a training mosaic
    batch: int
    anchors_px: tuple[tuple[float, float], ...] = ((9, 6), (6, 9), (16, 12), (14, 22), (34, 22), (42, 46))
    knows_inboard: bool = False

    @property
    def strides_px(self) -> tuple[int, int]:
        fine = 2 ** (len(self.stage_channels) + 1)
        return fine, 2 * fine


class RimPreset(Settings):
    """U-Net. With a stride of 2 it starts and ends at half the input's size, which suffices for soft masks."""

    job: Literal["rim"] = "rim"
    channels: tuple[int, ...]
    input_px: int
    stride: Literal[1, 2]
    batch: int


Preset = Annotated[DetectorPreset | RimPreset, Field(discriminator="job")]

PRESETS: dict[str, dict[Job, DetectorPreset | RimPreset]] = {
    "shipped": {
        "detector": DetectorPreset(
            stem_channels=16, stage_channels=(32, 48), hole_range_px=(6.5, 48), cell_px=80, batch=12
        ),
        "rim": RimPreset(channels=(16, 32, 64, 96), input_px=64, stride=2, batch=48),
    },
    "paper": {
        "detector": DetectorPreset(
            stem_channels=32, stage_channels=(64, 128, 256), input_px=416, hole_range_px=(5, 110), cell_px=208, batch=8
        ),
        "rim": RimPreset(channels=(64, 128, 256, 512, 1024), input_px=256, stride=1, batch=2),
    },
    "tiny": {
        "detector": DetectorPreset(
            stem_channels=8, stage_channels=(16, 24), hole_range_px=(6.5, 48), cell_px=48, batch=8
        ),
        "rim": RimPreset(channels=(8, 16, 24), input_px=32, stride=2, batch=32),
    },
}
