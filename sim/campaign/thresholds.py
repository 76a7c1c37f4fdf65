"""What a campaign must reach to pass. An unsafe move fails it whatever these say."""

from pydantic import Field

from cranepilot.core.settings import Settings


class Thresholds(Settings):
    done_percent: float | None = Field(default=None, ge=0, le=100, description="The least share of moves that are done")
    first_attempt_percent: float | None = Field(
        default=None, ge=0, le=100, description="The least share of moves that are done at the first attempt"
    )
    error_p95_mm: float | None = Field(
        default=None, gt=0, description="The most that the 95th percentile of the touchdown error may be"
    )
    median_time_s: float | None = Field(default=None, gt=0, description="The longest that the median move may take")


_MOSTLY_DONE = Thresholds(done_percent=95)
# By scenario, then by the strongest mean wind in m/s at which they hold, rising.
_BUILT_IN = {
    "pick": {
        5: Thresholds(first_attempt_percent=99, error_p95_mm=10, median_time_s=15),
        10: Thresholds(first_attempt_percent=95, error_p95_mm=20, median_time_s=30),
        15: Thresholds(first_attempt_percent=30),
    },
    "stack": {5: Thresholds(first_attempt_percent=97, error_p95_mm=20, median_time_s=25)},
    "cycle": {5: _MOSTLY_DONE},
    "advisory": {0: _MOSTLY_DONE},
    "wagon": {3: _MOSTLY_DONE},
    "ip-cameras": {3: _MOSTLY_DONE},
    "old-drives": {3: _MOSTLY_DONE},
}


def built_in_thresholds(scenario: str, wind_mps: float) -> Thresholds:
    """In a stronger wind than any listed, and in a trap, it is enough to harm nothing."""
    by_wind = _BUILT_IN.get(scenario, {})
    return next((thresholds for most_mps, thresholds in by_wind.items() if wind_mps <= most_mps), Thresholds())
