"""How the tracker errs on rendered pictures, as a few numbers for each weather and size of hole."""

from bisect import bisect
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from cranepilot.sim.scene import Weather

FITTED_PATH = Path(__file__).with_suffix(".json")
SIZE_EDGES_PX = (20, 30, 45, 65)  # between the bands, as the root of a hole's area


class Band(BaseModel):
    looks: int  # how many it was fitted to
    sigma_px: float  # what the U-Net typically says of its centre
    centre_rms: float  # the centre's true error on each axis, in those sigmas
    size_bias: float  # of the log of the size
    size_rms: float
    lose_share: float  # of the looks that follow a sighting, those that see nothing
    regain_share: float  # and the other way round


class ErrorModel(BaseModel):
    bands: dict[Weather, list[Band]]
    sigma_spread: float  # one sigma of the log of `sigma_px`
    # Of an error's variance, this share drifts with this time constant. The rest is new in each frame.
    drift_share: float
    drift_s: float
    search_miss_share: float

    def band(self, weather: Weather, size_px: float) -> Band:
        return self.bands[weather][band_index(size_px)]


def band_index(size_px: float) -> int:
    return bisect(SIZE_EDGES_PX, size_px)


@cache
def fitted_model() -> ErrorModel:
    return ErrorModel.model_validate_json(FITTED_PATH.read_bytes())
