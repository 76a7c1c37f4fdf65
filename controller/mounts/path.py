"""The spreader's path over the target as a spline, and what the drives, the ropes and the landings say of it."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from cranepilot.controller.crane import GRAVITY_MPS2, Crane
from cranepilot.controller.mounts.log import GANTRY, HOIST, SKEW, TROLLEY, Log
from cranepilot.controller.mounts.squares import Columns, Layout, Term, rows
from cranepilot.core.arrays import Floats
from cranepilot.core.container import half_spacings_m

Block = tuple[sparse.csr_array, Floats]

# One sigma of the lean that gusts cause, from still air to a gale. A fit takes whichever explains the path best.
GUSTS_M = (0.001, 0.004, 0.016, 0.064)
PLAY_M = (0.0102, 0.0038)  # of a twistlock in its hole, either way: along and across
_KNOT_S = 0.25
_GUST_S = 8.0
_TWIST_PER_LEAN_RADPM = 0.04
_STEADY_PER_GUST_PER_M = 0.3  # a steady wind's lean grows with the rope, and is about three times its gusts'
_KICK_SHARE = 0.05  # of a roof's rise from corner to corner: how far a spreader is thrown as it levels again
_CONTACT_M = 0.2  # below this, the cones may be pushing the spreader
_ACCELERATIONS = np.array([0.5, 0.5, 1.0, 0.05])  # a weak prior, which is all there is without the drives
_HEIGHT_SIGMA_M = 0.002  # what the rope's length leaves open
_AT_KNOT, _RATE, _BEND = np.array([[1 / 6, 4 / 6, 1 / 6], [-1 / 2, 0, 1 / 2], [1, -2, 1]])
_SPLINE = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6


def steady_lean_rad(gust_m: float) -> float:
    """One sigma of the lean that comes with such gusts. It looks just like a tilt of all the cameras."""
    return _STEADY_PER_GUST_PER_M * gust_m


class Path:
    """Its axes are the drives': x, y, z and yaw from the target. The spline for z adds to the hoist."""

    def __init__(self, layout: Layout, log: Log, crane: Crane, span_s: tuple[float, float], driven: bool) -> None:
        self._log, self._crane, self._layout, self._driven = log, crane, layout, driven
        self._start_s, count = span_s[0], math.ceil((span_s[1] - span_s[0]) / _KNOT_S) + 1
        self._knots_s = self._start_s + _KNOT_S * np.arange(count)
        self._spline = layout.take(4, count + 2)
        self.origins, self.gains = layout.take(4), layout.take(4)
        self.crossing = layout.take(2)  # x by the trolley's travel, and y by the gantry's
        self.slowness, self.damping = layout.take(4), layout.take(4)  # of each swing, against the data sheet's
        self._leaning = layout.take(2)
        self._releases_s = np.array(log.releases_s if driven else [])
        self.zero = np.median(log.positions, axis=0)
        if len(self._releases_s):
            self.zero[HOIST] = log.landed_hoist_m

    def at(self, state: Floats, times_s: Floats) -> tuple[Floats, Floats]:
        """The places and their rates, as (time, axis)."""
        columns, weights, rates = self._basis(times_s)
        places, speeds = ((state[columns] * each).sum(axis=2).T for each in (weights, rates))
        places[:, HOIST] += state[self.origins[HOIST]] + state[self.gains[HOIST]] * self._hoisted_m(times_s)
        speeds[:, HOIST] += state[self.gains[HOIST]] * self._driven * self._log.hoist_mps_at(times_s)
        return places, speeds

    def terms(self, times_s: Floats, by_place: Floats) -> Iterator[Term]:
        """For rows that depend on the place at a time each, by (row, axis)."""
        columns, weights, _ = self._basis(times_s)
        yield from ((columns[axis], by_place[:, axis, None] * weights) for axis in range(4))
        yield self.origins[HOIST], by_place[:, HOIST, None]
        yield self.gains[HOIST], (by_place[:, HOIST] * self._hoisted_m(times_s))[:, None]

    def smoothness(self, state: Floats) -> Iterator[Block]:
        threes = np.lib.stride_tricks.sliding_window_view(self._spline, 3, axis=1).reshape(-1, 3)
        sigmas = np.repeat(_ACCELERATIONS * _KNOT_S**2, len(self._knots_s))[:, None]
        yield self._linear(state, len(threes), (threes, _BEND / sigmas))
        sigmas = np.full((4, 1), 10.0)
        sigmas[HOIST] = _HEIGHT_SIGMA_M if self._driven else 10.0
        weights = np.broadcast_to(1 / sigmas, self._spline.shape).reshape(-1, 1)
        yield self._linear(state, self._spline.size, (self._spline.reshape(-1, 1), weights))

    def seats(self, state: Floats) -> Iterator[Block]:
        """As it leaves a seat, the spreader is anywhere within the play."""
        if count := len(self._releases_s):
            columns, weights, _ = self._basis(self._releases_s)
            # Each landing on one roof gets the same kick, so that does not average out.
            kick_m = _KICK_SHARE * np.ptp(self._log.pin_hoists_m) * math.sqrt(count)
            along_m, across_m = np.hypot(np.divide(PLAY_M, math.sqrt(3)), kick_m)
            sigmas = {GANTRY: along_m, TROLLEY: across_m, SKEW: across_m / half_spacings_m(self._log.size_ft)[0]}
            for axis, sigma in sigmas.items():
                yield self._linear(state, count, (columns[axis], weights / sigma))

    def swinging(self, state: Floats, gust_m: float) -> tuple[list[Block], float]:
        """A pendulum under each drive, leaning with the gusts. Also twice the log of those rows' sigmas."""
        blocks = [self._linear(state, 2, (self._leaning[:, None], 1 / steady_lean_rad(gust_m)))]
        if not self._driven:
            return blocks, 0.0
        log, knots_s, width = self._log, self._knots_s, self._layout.count
        positions = log.positions_at(knots_s)
        travel, (before, after) = positions - self.zero, (log.positions_at(knots_s + s * _KNOT_S) for s in (-1, 1))
        rates = (after - before) / (2 * _KNOT_S)
        pull = 1 + np.clip((after + before - 2 * positions)[:, HOIST] / _KNOT_S**2 / GRAVITY_MPS2, -0.3, 0.3)
        swing_radps, _, twist_radps = self._crane.sway_radps(1.0, log.size_ft)
        whitening, spread = self._whitening(self._hanging(state)), 4 * math.log(gust_m)
        for axis in (GANTRY, TROLLEY, SKEW):
            radps = (twist_radps if axis == SKEW else swing_radps) * np.sqrt(pull / np.abs(positions[:, HOIST]))
            threes = np.lib.stride_tricks.sliding_window_view(self._spline[axis], 3)
            bend, rate = _BEND / (_KNOT_S * radps[:, None]) ** 2, 2 * _RATE / (_KNOT_S * radps[:, None])
            slowness, damping, gain = state[[self.slowness[axis], self.damping[axis], self.gains[axis]]]
            terms: list[Term] = [
                (threes, (1 + slowness) * bend + damping * rate + _AT_KNOT),
                (self.origins[axis], -1.0),
                (self.gains[axis], -(travel[:, axis] + 2 * damping * rates[:, axis] / radps)[:, None]),
            ]
            if axis != SKEW:
                terms += (
                    (self.crossing[axis], -travel[:, 1 - axis, None]),
                    (self._leaning[axis], travel[:, HOIST, None]),
                )
            linear = rows(len(knots_s), width, *terms)
            slip = (state[threes] * rate).sum(axis=1) - 2 * gain * rates[:, axis] / radps
            tuning = (
                (self.slowness[axis], (state[threes] * bend).sum(axis=1)[:, None]),
                (self.damping[axis], slip[:, None]),
            )
            weigh = whitening / (gust_m * (_TWIST_PER_LEAN_RADPM if axis == SKEW else 1))
            blocks.append((weigh @ (linear + rows(len(knots_s), width, *tuning)), weigh @ (linear @ state)))
            spread += 2 * whitening.shape[0] * math.log(gust_m)
        return blocks, spread

    def _hanging(self, state: Floats) -> Columns:
        """The knots at which nothing but the ropes holds the spreader, and the PLC was heard."""
        knots_s, times_s = self._knots_s, self._log.times_s
        heights_m = state[self.origins[HOIST]] + state[self.gains[HOIST]] * self._hoisted_m(knots_s)
        free = heights_m > _CONTACT_M
        for release_s in self._releases_s:
            knot = max(0, int(np.searchsorted(knots_s, release_s)) - 1)
            free[knot : knot + int(np.argmax(free[knot:]))] = True
        after = np.clip(np.searchsorted(times_s, knots_s), 1, len(times_s) - 1)
        heard = np.maximum(np.abs(times_s[after] - knots_s), np.abs(knots_s - times_s[after - 1])) < _KNOT_S
        return np.flatnonzero(free & heard)

    def _whitening(self, knots: Columns) -> sparse.csr_array:
        """Takes a gust's lean at these knots to independent numbers of unit variance."""
        earlier = np.roll(knots, 1)
        kept = np.where(earlier < knots, np.exp(-np.abs(knots - earlier) * _KNOT_S / _GUST_S), 0)[:, None]
        fresh = np.sqrt(1 - kept**2)
        return rows(len(knots), len(self._knots_s), (knots[:, None], 1 / fresh), (earlier[:, None], -kept / fresh))

    def _hoisted_m(self, times_s: Floats) -> Floats:
        hoisted_m: Floats = self._driven * (self._log.positions_at(times_s)[:, HOIST] - self.zero[HOIST])
        return hoisted_m

    def _basis(self, times_s: Floats) -> tuple[Columns, Floats, Floats]:
        places = np.clip((times_s - self._start_s) / _KNOT_S, 0, len(self._knots_s) - 1.000001)
        knots, shares = places.astype(int), (places % 1)[:, None]
        powers = shares ** np.arange(4)
        rates = (powers[:, :3] * [1, 2, 3]) @ _SPLINE[1:] / _KNOT_S
        return self._spline[:, knots[:, None] + np.arange(4)], powers @ _SPLINE, rates

    def _linear(self, state: Floats, count: int, *terms: Term) -> Block:
        block = rows(count, self._layout.count, *terms)
        return block, block @ state
