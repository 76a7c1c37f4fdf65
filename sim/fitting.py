"""Fits the error model of `--sensor model` to camera runs: `python -m cranepilot.sim.fitting`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, SupportsFloat

import numpy as np
from scipy.optimize import curve_fit

from cranepilot.core.arrays import Floats
from cranepilot.hal.cameras.frame import Frame
from cranepilot.sim.error_model import FITTED_PATH, SIZE_EDGES_PX, Band, ErrorModel, band_index
from cranepilot.sim.modelled import chances_in
from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import BUILT_IN
from cranepilot.sim.scene import WEATHERS, Weather
from cranepilot.sim.sensors import Sensors, Shoot, camera_sensors
from cranepilot.sim.sight import TrueHole
from cranepilot.vision.lockholes.sighting import Observation, Predict, Sighting
from cranepilot.vision.lockholes.tracker import LockholeTracker
from cranepilot.vision.lockholes.turns import View

_FIRST_SEED = 2_000_000  # far from those on which anything is measured
_MOVES = (("pick", 5.0), ("stack", 5.0), ("pick", 10.0)) * 4  # in each weather
_LAGS = range(1, 16)


class Look(NamedTuple):
    """The tracker looked for a hole that was truly in sight."""

    time_s: float
    truth: TrueHole
    sighting: Sighting | None


@dataclass
class Watched:
    """A `Perception` that notes how the tracker inside it does."""

    tracker: LockholeTracker
    weather: Weather
    looks: dict[View, list[Look]] = field(default_factory=lambda: defaultdict(list))
    searches: list[bool] = field(default_factory=list)

    def observe(self, frames: Sequence[Frame], size_ft: int, predict: Predict, least_depth_m: float = 0) -> Observation:
        observation = self.tracker.observe(frames, size_ft, predict, least_depth_m)
        if predict(frames[0].time_s) is None:
            self.searches += [bool(observation.sightings)] if observation.sightings or observation.reason else []
            return observation
        seen = {(sighting.camera, sighting.corner): sighting for sighting in observation.sightings}
        for view, chance in chances_in(frames).items():
            if view in self.tracker.turns.looked_at and (truth := chance.hole()):
                self.looks[view].append(Look(chance.time_s, truth, seen.get(view)))
        return observation


def watch_move(name: str, wind_mps: float, weather: Weather, seed: int) -> Watched:
    watched = []

    def sensors(shoot: Shoot) -> Sensors:
        expose, tracker = camera_sensors(shoot)
        assert isinstance(tracker, LockholeTracker)
        watched.append(Watched(tracker, weather))
        return Sensors(expose, watched[0])

    run_move(BUILT_IN[name].model_copy(update={"wind_mps": wind_mps, "weather": weather}), seed, sensors)
    return watched[0]


def fit(moves: Sequence[Watched]) -> ErrorModel:
    pairs: dict[tuple[Weather, int], list[tuple[Look, Look]]] = defaultdict(list)
    for move in moves:
        for looks in move.looks.values():
            for before, look in pairwise(looks):
                pairs[move.weather, band_index(look.truth.size_px)].append((before, look))
    bands = {weather: [_band(pairs[weather, index]) for index in range(len(SIZE_EDGES_PX) + 1)] for weather in WEATHERS}
    spreads = [
        np.log(look.sighting.sigma_px / bands[weather][index].sigma_px)
        for (weather, index), in_band in pairs.items()
        for _, look in in_band
        if look.sighting
    ]
    drift_share, drift_s = _drift([looks for move in moves for looks in move.looks.values()])
    return ErrorModel(
        bands=bands,
        sigma_spread=_rounded(np.std(spreads)),
        drift_share=drift_share,
        drift_s=drift_s,
        search_miss_share=_share([not found for move in moves for found in move.searches]),
    )


def _errors(looks: Sequence[Look]) -> Floats:
    """A row for each sighting: its time, its sigma, its centre's errors in those sigmas, and its log size's error."""
    return np.array(
        [
            [
                time_s,
                seen.sigma_px,
                *np.subtract(seen.centre_px, truth.centre_px) / seen.sigma_px,
                np.log(seen.area_px2**0.5 / truth.size_px),
            ]
            for time_s, truth, seen in looks
            if seen
        ]
    ).reshape(-1, 5)


def _band(pairs: Sequence[tuple[Look, Look]]) -> Band:
    _, sigmas_px, *centres, sizes = _errors([look for _, look in pairs]).T
    return Band(
        looks=len(pairs),
        sigma_px=_rounded(np.exp(np.log(sigmas_px).mean())),
        centre_rms=_rounded(np.sqrt(np.square(centres).mean())),
        size_bias=_rounded(sizes.mean()),
        size_rms=_rounded(sizes.std()),
        lose_share=_share([not look.sighting for before, look in pairs if before.sighting]),
        regain_share=_share([bool(look.sighting) for before, look in pairs if not before.sighting]),
    )


def _drift(views: Sequence[Sequence[Look]]) -> tuple[float, float]:
    """The share and the time constant that fit how the centres' errors correlate over time."""
    lags_s, correlations, errors = [], [], [_errors(looks) for looks in views]
    for lag in _LAGS:
        early, late = np.vstack([rows[:-lag] for rows in errors]), np.vstack([rows[lag:] for rows in errors])
        lags_s.append(np.median(late[:, 0] - early[:, 0]))
        one, other = early[:, 2:4], late[:, 2:4]
        correlations.append((one * other).sum() / np.sqrt((one**2).sum() * (other**2).sum()))
    (share, time_s), _ = curve_fit(
        lambda lag_s, share, time_s: share * np.exp(-lag_s / time_s), lags_s, correlations, bounds=([0, 0.05], [1, 60])
    )
    return _rounded(share), _rounded(time_s)


def _share(outcomes: Sequence[bool]) -> float:
    """With half an outcome added on each side, so that what was never seen stays possible."""
    return _rounded((sum(outcomes) + 0.5) / (len(outcomes) + 1))


def _rounded(value: SupportsFloat) -> float:
    return float(f"{float(value):.3g}")


if __name__ == "__main__":
    plan = [(*move, weather) for weather in WEATHERS for move in _MOVES]
    model = fit([watch_move(*move, seed) for seed, move in enumerate(plan, _FIRST_SEED)])
    FITTED_PATH.write_text(model.model_dump_json(indent=1) + "\n")
