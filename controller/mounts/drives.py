"""Each drive's lag and dead band, from how its speed dies away. The PLC does not report the levers themselves."""

import math
from collections.abc import Iterator

import numpy as np

from cranepilot.core.arrays import Floats

_FREE_BELOW_S = 0.1  # of the top acceleration: below this speed, a stop is no longer held back by that limit
_STOPPED_SHARE, _STAYS_S, _LONGEST_STOP_S = 0.1, 0.3, 2.0
_LEAST_LAG_S = 0.02
_STEP_S = 0.1
_EASED_STEPS, _LAST_STEPS = 12, 6
# Shares of the top speed.
_NOTHING, _CRAWL, _EASED_BY, _ROUGHNESS, _NO_BAND = 0.002, 0.15, 0.008, 0.003, 0.007


def lag_s(times_s: Floats, speeds: Floats, top_acceleration: float) -> float | None:
    """Once its lever is let go, a drive coasts as far as its speed times its lag. Eased back, it goes further."""
    level = _FREE_BELOW_S * top_acceleration
    lags_s = [lag for sign in (1, -1) for lag in _coasts_s(times_s, sign * speeds / level)]
    if not lags_s:
        return None
    coast_s = float(np.quantile(lags_s, 0.25, method="lower"))
    if coast_s < _FREE_BELOW_S:  # the limit on acceleration held for part of the way
        coast_s = math.sqrt(max(0.0, (2 * coast_s - _FREE_BELOW_S) * _FREE_BELOW_S))
    return max(coast_s, _LEAST_LAG_S)


def _coasts_s(times_s: Floats, speeds: Floats) -> Iterator[float]:
    for first in np.flatnonzero((speeds[:-1] > 1) & (speeds[1:] <= 1)) + 1:
        soon = slice(first, int(np.searchsorted(times_s, times_s[first] + _LONGEST_STOP_S)))
        if not len(stopped := np.flatnonzero(speeds[soon] < _STOPPED_SHARE)) or not stopped[0]:
            continue
        last = first + stopped[0]
        after = speeds[last : np.searchsorted(times_s, times_s[last] + _STAYS_S)]
        if np.abs(after).max() < _STOPPED_SHARE:
            coast = slice(first, last + 1)
            yield float(np.trapezoid(speeds[coast], times_s[coast]) / (speeds[first] - speeds[last]))


def dead_band_share(times_s: Floats, speeds: Floats, top_speed: float, lag_s: float) -> float | None:
    """The slowest set-point that a drive still followed as its lever was eased back. None if it never was."""
    shares = np.interp(np.arange(times_s[0], times_s[-1], _STEP_S), times_s, speeds) / top_speed
    bands = [band for sign in (1, -1) for band in _bands(sign * shares, math.exp(-_STEP_S / lag_s))]
    if not bands:
        return None
    return band if (band := float(np.median(bands))) > _NO_BAND else 0.0


def _bands(speeds: Floats, kept: float) -> Iterator[float]:
    set_points = (speeds[1:] - kept * speeds[:-1]) / (1 - kept)
    # What is left of a coast, if the lag is a little off, is not a set-point.
    followed = set_points > np.maximum(_NOTHING, 0.4 * speeds[:-1])
    for last in np.flatnonzero(followed[:-1] & ~followed[1:]):
        # The last step may have been followed only in part.
        eased = slice(max(0, last - _EASED_STEPS), last)
        ramp = set_points[eased]
        if len(ramp) < _EASED_STEPS or not followed[eased].all():
            continue
        coasts = np.abs(set_points[last + 2 :][:3]) < ramp[-1] / 2 + _NOTHING
        if not coasts.all() or set_points[last + 1] < -ramp[-1] / 2 - _NOTHING:
            continue
        if ramp[0] < _CRAWL and ramp[0] - ramp[-1] > _EASED_BY and np.diff(ramp).max() < _ROUGHNESS:
            # Straight on from the last few steps, to between that one and the next.
            yield float(np.polyfit(np.arange(-_LAST_STEPS, 0) - 0.25, ramp[-_LAST_STEPS:], 1)[1])
