"""Which of the holes in view are the target's, or why there is no target."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.container import CORNER_SIGNS, hole_centres_m
from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.lockholes.geometry import YAW, HoleGeometry, Z
from cranepilot.vision.lockholes.locate import FoundHole
from cranepilot.vision.lockholes.pose import PoseFit, solve_pose
from cranepilot.vision.lockholes.reasons import none_in_view, none_together
from cranepilot.vision.lockholes.sighting import Sighting
from cranepilot.vision.lockholes.turns import View
from cranepilot.vision.lockholes.zones import FARTHEST_M, WHOLE_FRAMES, Zones

_MOST_YAW_RAD = math.radians(8)
# No other container's hole can lie this near to one of the target's, so one that does disproves the fit.
_NEAREST_NEIGHBOUR_M = 0.25
# A neighbour's castings, and those seen through crossed cables, are mirror images of the right ones. The detector
# is sometimes wrong about one hole, so it takes most of them, facing the wrong way on one axis, to rule a set out.
LEAST_FACING = -0.4
_SURE_SCORE = 0.8
_MOST_TRIES = 40
_ROUGHLY = 0.8  # a hole's size may put it this much nearer than it is
# A hole nearer than this speaks for its set. A lower tier shows more holes than the target does, but further off.
_WORTH_M = 0.9

# Each camera's frame, and the holes found in it.
Finds = Mapping[str, tuple[Frame, Sequence[FoundHole]]]


@dataclass(frozen=True)
class Target:
    fit: PoseFit
    sightings: tuple[Sighting, ...]

    def is_plain(self, searched: set[View]) -> bool:
        """Whether it shows wherever it should, and fits with ease."""
        seen = {(sighting.camera, sighting.corner) for sighting in self.sightings}
        return seen >= searched and self.fit.misfit < 3 * self.fit.spare_measurements


@dataclass(frozen=True, eq=False)
class Candidate:
    sighting: Sighting
    score: float
    position_m: Floats
    distance_m: float  # from its twistlock, seen from above
    facing: Floats  # along and across: from 1 if its container lies where the target would, to -1 if opposite

    @property
    def view(self) -> View:
        return self.sighting.camera, self.sighting.corner


def find_target(
    geometry: HoleGeometry, finds: Finds, most_strain: float = 1.0, zones: Zones = WHOLE_FRAMES
) -> Target | str:
    """The container whose holes lie nearest to the twistlocks, or the reason why there is none."""
    answer = _best_fit(geometry, finds, _MOST_TRIES, most_strain, zones)
    # A fit that is strained, or that leaves a hole out, may be making the best of crossed cables.
    to_beat = (0, -math.inf)
    if isinstance(answer, Target):
        if answer.is_plain(zones.views(geometry, answer.fit.pose, finds)):
            return answer
        to_beat = (len(answer.sightings), -answer.fit.misfit / 5)
    crossed = ""
    for swaps in _swaps(finds):
        partner = dict([*swaps, *(pair[::-1] for pair in swaps)])
        swapped = _best_fit(geometry, {name: finds[partner.get(name, name)] for name in finds}, 3, 1.0, zones)
        if isinstance(swapped, Target) and (merit := (len(swapped.sightings), -swapped.fit.misfit)) > to_beat:
            to_beat, crossed = merit, ", and ".join(f"{one} with {other}" for one, other in swaps)
    return f"the camera cables look crossed: the lockholes would fit after swapping {crossed}" if crossed else answer


def _best_fit(geometry: HoleGeometry, finds: Finds, tries: int, most_strain: float, zones: Zones) -> Target | str:
    size = f"{geometry.size_ft} ft"
    candidates = [
        candidate_of(geometry, hole.rim.sighting(name, 0, frame.time_s), hole.score, hole.inboard)
        for name, (frame, holes) in finds.items()
        for hole in holes
    ]
    if zones.least_depth_m:  # a carried box has apertures too
        candidates = [found for found in candidates if -found.position_m[2] > _ROUGHLY * zones.least_depth_m]
    if not candidates:
        return none_in_view(geometry.size_ft)
    by_view = defaultdict(list)
    for candidate in sorted(candidates, key=implausibility):
        own_end = CORNER_SIGNS[candidate.sighting.corner, 0] * geometry.rig[candidate.sighting.camera].end >= 0
        if own_end and candidate.distance_m < FARTHEST_M:
            by_view[candidate.view].append(candidate)

    reason = none_together(geometry.size_ft)
    for chosen in itertools.islice(_choices(list(by_view.values())), tries):
        sightings, matched = tuple(found.sighting for found in chosen), {found.view for found in chosen}
        fit = solve_pose(geometry, sightings)
        if not fit.strain < most_strain or fit.pose[Z] > 0.05 or abs(fit.pose[YAW]) > _MOST_YAW_RAD:
            if len(chosen) == len(by_view):
                reason = f"the lockholes do not fit a {size} container: check the spreader's size and the mounts"
            continue
        missing = zones.views(geometry, fit.pose, finds) - matched
        if _disproved(geometry, fit, missing, candidates):
            continue
        # Two or three stray holes can fit by chance, so most of those that should be in view must be there.
        if 3 * len(missing) <= len(matched) and not _unseen_half(missing, matched):
            return Target(fit, sightings)
        if half := _unseen_half(missing, by_view):
            reason = f"lockholes show at only one {half}: the container is not {size}, or its other {half} is hidden"
    return reason


def candidate_of(geometry: HoleGeometry, seen: Sighting, score: float, inboard: Floats) -> Candidate:
    """A hole, given to the corner that it lies nearest to, whichever `seen` names."""
    position_m = geometry.rough_position_m(seen)
    distances_m = np.linalg.norm(hole_centres_m(geometry.size_ft)[:, :2] - position_m[:2], axis=1)
    corner = int(distances_m.argmin())
    facing = math.sqrt(2) * geometry.inboard_axes(seen.camera, corner, position_m) @ inboard
    return Candidate(replace(seen, corner=corner), score, position_m, distances_m[corner], facing)


def implausibility(candidate: Candidate) -> float:
    """In metres of distance."""
    return candidate.distance_m + (1 - candidate.score) / 2


def _choices(by_view: list[list[Candidate]]) -> Iterator[tuple[Candidate, ...]]:
    """Sets of at most one hole per view that could be one container's: those with many near holes first."""
    sets: list[tuple[Candidate, ...]] = [()]
    for candidates in by_view:
        sets += [(*kept, new) for kept in sets for new in candidates[:3] if all(_could_pair(new, old) for old in kept)]
        sets.sort(key=lambda chosen: sum(implausibility(found) - _WORTH_M for found in chosen))
        sets = [(), *filter(None, sets[: 10 * _MOST_TRIES])]
    for chosen in sets:
        enough = (
            len({found.sighting.corner for found in chosen}) >= 2
            and max(found.score for found in chosen) >= _SURE_SCORE
        )
        if enough and np.mean([found.facing for found in chosen], axis=0).min() > LEAST_FACING:
            yield chosen


def _could_pair(one: Candidate, other: Candidate) -> bool:
    heights_m = one.position_m[2], other.position_m[2]
    return bool(abs(heights_m[0] - heights_m[1]) < 0.15 + 0.25 * abs(min(heights_m)))


def _unseen_half(missing: Iterable[View], seen: Iterable[View]) -> str:
    """`end` or `side`, if the cameras should have seen holes in that half of the container and saw none."""
    for axis, half in enumerate(("end", "side")):
        if {CORNER_SIGNS[corner, axis] for _, corner in missing} - {CORNER_SIGNS[corner, axis] for _, corner in seen}:
            return half
    return ""


def _disproved(geometry: HoleGeometry, fit: PoseFit, missing: set[View], candidates: list[Candidate]) -> bool:
    holes_m = geometry.holes_m(fit.pose)
    # A hole that is merely measured badly lies nearer than this.
    least_m = 0.03 + 0.03 * abs(fit.pose[Z])
    return any(
        least_m < math.dist(found.position_m[:2], holes_m[found.sighting.corner, :2]) < _NEAREST_NEIGHBOUR_M
        and abs(found.position_m[2] - fit.pose[Z]) < 0.1 + 0.15 * abs(fit.pose[Z])
        for found in candidates
        if found.view in missing and found.score >= _SURE_SCORE
    )


def _swaps(finds: Finds) -> Iterator[tuple[tuple[str, str], ...]]:
    """One pair of cameras exchanged; and in a small rig, two pairs."""
    pairs = [pair for pair in itertools.combinations(finds, 2) if len({finds[name][0].size_px for name in pair}) == 1]
    yield from ((pair,) for pair in pairs)
    if len(finds) <= 4:
        yield from (two for two in itertools.combinations(pairs, 2) if len({*two[0], *two[1]}) == 4)
