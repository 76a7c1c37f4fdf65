"""One robust fit of every camera's mount and delay, the container's shape and the spreader's path to a log.

A sighting's error is mostly slow: it changes with the light and with the height. Those parts are unknowns too, so that
a thousand sightings of one hole do not pass for a thousand independent ones.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from cranepilot.controller.crane import Crane
from cranepilot.controller.mounts.log import HOIST, Log
from cranepilot.controller.mounts.path import GUSTS_M, Block, Path
from cranepilot.controller.mounts.pins import pin_rows
from cranepilot.controller.mounts.squares import Columns, Layout, Squares, Term, rows
from cranepilot.core.arrays import Floats
from cranepilot.core.transforms import invert, transform
from cranepilot.vision.lockholes.geometry import PITCH, SHAPE_SIGMAS, YAW, HoleGeometry, X, Y, Z
from cranepilot.vision.lockholes.sighting import Sighting
from cranepilot.vision.rig import Rig

LONGEST_DELAY_S = 1.0  # beyond the one that frames were stamped with, either way
_EVERY_S = 0.19  # more sightings than this add time and little else
# Of a sighting's sigma: what is new in each frame, what drifts, and what comes with the height.
_FRESH_SHARE, _DRIFT_SHARE, _HEIGHT_SHARE = 0.45, 0.85, 0.6
_DRIFT_S, _DRIFT_KNOT_S = 8.0, 2.0
_HEIGHT_KNOTS_M = np.log([0.25, 0.5, 1.0, 2.0, 4.0, 16.0])
_ROBUST_SIGMAS = 3.0
_STEEPEST_RAD = math.radians(1)
_MOST_STEPS, _GUSTS_CHOSEN_AT, _SETTLED_SIGMAS = 12, 3, 0.3
_NEAREST_M = 0.1


@dataclass(frozen=True)
class Doubt:
    """One sigma of what is unknown beforehand."""

    position_m: float
    rotation_rad: float
    delay_s: float
    gains: tuple[float, float, float, float] = (0.02, 0.01, 0.001, 0.05)  # tyres slip, and skew drives have linkages
    crossing: float = math.radians(2)  # of the rails against the container


class MountFit:
    """A mount's error is a shift and a turn in the camera's own frame. A delay is what its stamps are late by."""

    def __init__(self, rig: Rig, log: Log, crane: Crane, driven: bool = True) -> None:
        """Without `driven`, the log's drives are not used."""
        self._rig, self._log, self._crane, self._driven = rig, log, crane, driven
        self._sightings = sightings = _thinned(log.sightings)
        self._stamps_s = np.array([seen.time_s for seen in sightings])
        self._views = [(seen.camera, seen.corner) for seen in sightings]
        self.views = sorted(set(self._views))
        self.cameras = np.array([list(rig).index(seen.camera) for seen in sightings])
        geometry = HoleGeometry(rig, log.size_ft)
        self._looks, self._sigmas = geometry.measured(sightings)
        depths_m = np.array([-geometry.rough_position_m(seen)[2] for seen in sightings])

        self._layout = layout = Layout()
        span_s = self._stamps_s.min() - LONGEST_DELAY_S, self._stamps_s.max() + LONGEST_DELAY_S
        self.path = Path(layout, log, crane, span_s, driven)
        self._drifts = layout.take(len(self.views), 3, math.ceil((span_s[1] - span_s[0]) / _DRIFT_KNOT_S) + 2)
        self._by_height = layout.take(len(self.views), 3, len(_HEIGHT_KNOTS_M))
        self._shape, self.mounts, self.delays = layout.take(5), layout.take(len(rig), 6), layout.take(len(rig))
        heights = np.interp(np.log(depths_m.clip(_NEAREST_M)), _HEIGHT_KNOTS_M, range(len(_HEIGHT_KNOTS_M)))
        self._biases = rows(
            self._looks.size,
            layout.count,
            self._between(self._drifts, (self._stamps_s - span_s[0]) / _DRIFT_KNOT_S, _DRIFT_SHARE),
            self._between(self._by_height, heights, _HEIGHT_SHARE),
        )
        self.state = np.zeros(layout.count)
        self.state[self.path.gains] = 1
        self.hoist_gain = self._start(depths_m)
        self.gust_m, self.jitter_s, self.noise = GUSTS_M[-1], 0.0, 1.0
        self.weights: Floats = np.ones(len(sightings))
        self._steps = 0

    def solve(self, doubt: Doubt) -> bool:
        """Carry on from where it stands. Returns whether it settled."""
        watched = np.concatenate([self.mounts.ravel(), self.delays])
        for _ in range(_MOST_STEPS):
            blocks = [self._sighted(), *self._priors(doubt), *self.path.smoothness(self.state)]
            blocks += self.path.seats(self.state)
            choices = []
            for gust_m in GUSTS_M if self._driven and self._steps == _GUSTS_CHOSEN_AT else (self.gust_m,):
                swinging, spread = self.path.swinging(self.state, gust_m)
                squares = Squares(blocks + swinging)
                choices.append((squares.surprise + spread, gust_m, squares))
            _, self.gust_m, squares = min(choices, key=lambda choice: choice[0])
            if not np.isfinite(squares.step).all():
                return False
            self.state += squares.step
            self._steps += 1
            if self._steps > _GUSTS_CHOSEN_AT:
                self.covariance = squares.covariance(watched)  # of the mounts, and then of the delays
                if (squares.step[watched] ** 2 < _SETTLED_SIGMAS**2 * self.covariance.diagonal()).all():
                    return True
        return False

    @property
    def geometry(self) -> HoleGeometry:
        """Of the fitted mounts, with sigmas of 1, so that `by_mount` holds plain derivatives."""
        rig = {}
        for (name, camera), error in zip(self._rig.items(), self.state[self.mounts], strict=True):
            moved = invert(transform(error[:3], Rotation.from_rotvec(error[3:]).as_matrix()))
            pose = camera.mount_from_camera @ moved
            rig[name] = replace(camera, mount_from_camera=pose, position_sigma_m=1.0, rotation_sigma_rad=1.0)
        return HoleGeometry(rig, self._log.size_ft)

    @property
    def tilt_rad(self) -> float:
        """Of the container's roof."""
        return math.hypot(*self.state[self._shape[:2]])

    def _start(self, depths_m: Floats) -> float:
        """Heights and delays from the holes' sizes. Returns how far the spreader rose for a metre of hoisting."""
        path, state, gains = self.path, self.state, []
        hoisted_m = self._driven * (self._log.positions_at(self._stamps_s)[:, HOIST] - path.zero[HOIST])
        for camera in np.unique(self.cameras):
            own = self.cameras == camera
            if np.ptp(hoisted_m[own]) < 0.5:
                continue
            lines = []
            for delay_s in np.arange(-LONGEST_DELAY_S, LONGEST_DELAY_S, 0.05).round(2):
                late_m = self._log.positions_at(self._stamps_s[own] - delay_s)[:, HOIST]
                gain, base_m = np.polyfit(late_m, depths_m[own], 1, w=1 / (depths_m[own].clip(0) + 0.5))
                # A steady hoist fits any delay, and then the smallest wins.
                miss_m = np.abs(gain * late_m + base_m - depths_m[own]).mean() + 0.01 * abs(delay_s)
                lines.append((miss_m, delay_s, gain))
            _, state[self.delays[camera]], gain = min(lines)
            gains.append(gain)
        state[path.origins[HOIST]] = np.median(depths_m - hoisted_m)
        return float(np.median(gains)) if gains else 1.0

    def _sighted(self) -> Block:
        state, geometry, count = self.state, self.geometry, len(self._views)
        times_s = self._stamps_s - state[self.delays[self.cameras]]
        places, speeds = self.path.at(state, times_s)
        (x_m, y_m, z_m, yaw_rad), cos, sin = places.T, np.cos(places[:, YAW]), np.sin(places[:, YAW])
        poses = np.column_stack([-cos * x_m - sin * y_m, sin * x_m - cos * y_m, -z_m.clip(_NEAREST_M), -yaw_rad])
        poses = np.hstack([poses, np.tile(state[self._shape], (count, 1))])
        expected = [geometry.expected(pose, [view]) for pose, view in zip(poses, self._views, strict=True)]
        values, by_pose, by_mount = (
            np.concatenate(parts) for parts in zip(*((e.values, e.by_pose, e.by_mount) for e in expected), strict=True)
        )
        pose_by_place = np.zeros((count, 4, 4))
        pose_by_place[:, X] = np.column_stack([-cos, -sin, 0 * cos, poses[:, Y]])
        pose_by_place[:, Y] = np.column_stack([sin, -cos, 0 * cos, -poses[:, X]])
        pose_by_place[:, Z, Z] = pose_by_place[:, YAW, YAW] = -1
        by_place = by_pose[..., :PITCH] @ pose_by_place
        rates = (by_place @ speeds[..., None])[..., 0]
        # A hole that was merely clipped to the nearest height says nothing about where it is.
        errors = values + (z_m.clip(None, _NEAREST_M) - _NEAREST_M)[:, None] * by_place[..., Z] - self._looks
        errors += (self._biases @ state).reshape(-1, 3)
        weights = self._weighed(errors, rates).reshape(-1, 1)
        block = self._biases + rows(
            errors.size,
            self._layout.count,
            *self.path.terms(np.repeat(times_s, 3), by_place.reshape(-1, 4)),
            (self._shape, by_pose[..., PITCH:].reshape(-1, 5)),
            (np.repeat(self.mounts[self.cameras], 3, axis=0), by_mount.reshape(-1, 6)),
            (np.repeat(self.delays[self.cameras], 3)[:, None], -rates.reshape(-1, 1)),
        )
        return block.multiply(weights).tocsr(), errors.ravel() * weights.ravel()

    def _weighed(self, errors: Floats, rates: Floats) -> Floats:
        """One over each error's sigma. The noise and the stamps' jitter are read off the errors themselves."""
        sigmas = _FRESH_SHARE * self._sigmas
        speeds = np.linalg.norm(rates / sigmas, axis=1)
        if self._steps > 1 and (fast := speeds >= max(np.quantile(speeds, 0.9), 1e-6)).any():
            slips_s = (errors * rates / sigmas**2).sum(axis=1)[fast] / speeds[fast] ** 2
            self.jitter_s = min(1.48 * float(np.median(np.abs(slips_s))), 0.1)
        sigmas = np.hypot(sigmas, self.jitter_s * rates)
        sizes = np.sqrt(np.square(errors / sigmas).mean(axis=1))
        self.noise = max(1.0, float(np.median(sizes)) / 0.89)
        # At first a whole camera may be far off, and must not pass for outliers.
        typical = np.array(
            [np.median(sizes[self.cameras == each]) if each in self.cameras else 0 for each in range(len(self._rig))]
        )
        scales = np.maximum(self.noise, typical[self.cameras] * (self._steps < 2))
        self.weights = 1 / (1 + (sizes / scales / _ROBUST_SIGMAS) ** 4)
        weights: Floats = np.sqrt(self.weights)[:, None] / scales[:, None] / sigmas
        return weights

    def _priors(self, doubt: Doubt) -> Iterator[Block]:
        path, state, width = self.path, self.state, self._layout.count
        if self._driven and self._log.releases_s:
            yield pin_rows(self._log, self._crane, path.origins[HOIST], self._shape[:2], state)
        priors: list[tuple[Columns, ArrayLike, ArrayLike]] = [
            (self.mounts, np.repeat([doubt.position_m, doubt.rotation_rad], 3), 0),
            (self.delays, doubt.delay_s, 0),
            (self._shape[2:], SHAPE_SIGMAS[2:], 0),
            (self._shape[:2], _STEEPEST_RAD, 0),
            (self._by_height, 1, 0),
            (self._drifts[..., 0], 1, 0),
            (path.origins, 10, 0),
            (path.gains, doubt.gains, 1),
            (path.crossing, doubt.crossing, 0),
            (path.slowness, (0.1, 0.1, 1, 0.5), 0),
            (path.damping, 0.02, 0),
        ]
        for columns, sigmas, means in priors:
            weights = np.broadcast_to(1 / np.asarray(sigmas), columns.shape)
            block = rows(columns.size, width, (columns.reshape(-1, 1), weights.reshape(-1, 1)))
            yield block, ((state[columns] - np.asarray(means)) * weights).ravel()
        kept = math.exp(-_DRIFT_KNOT_S / _DRIFT_S)
        pairs = np.lib.stride_tricks.sliding_window_view(self._drifts, 2, axis=2).reshape(-1, 2)
        # The rails cross at right angles, however they lie against the container.
        for block in (
            rows(len(pairs), width, (pairs, np.array([-kept, 1]) / math.sqrt(1 - kept**2))),
            rows(1, width, (path.crossing, 10 / doubt.crossing)),
        ):
            yield block, block @ state

    def _between(self, knots: Columns, places: Floats, share: float) -> Term:
        """A bias of each view that runs straight from knot to knot."""
        views = np.array([self.views.index(view) for view in self._views])
        below = np.minimum(places.astype(int), knots.shape[2] - 2)
        columns = np.stack([knots[views, :, below], knots[views, :, below + 1]], axis=-1)
        shares = np.column_stack([1 + below - places, places - below])[:, None]
        return columns.reshape(-1, 2), (share * self._sigmas[..., None] * shares).reshape(-1, 2)


def _thinned(sightings: Sequence[Sighting]) -> list[Sighting]:
    kept, last_s = [], dict[tuple[str, int], float]()
    for seen in sorted(sightings, key=lambda seen: seen.time_s):
        if seen.time_s - last_s.get(view := (seen.camera, seen.corner), -math.inf) > _EVERY_S:
            last_s[view] = seen.time_s
            kept.append(seen)
    return kept
