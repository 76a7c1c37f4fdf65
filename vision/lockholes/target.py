"""Which of the holes in view are the target's, or why there is no target."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.container import CORNER_SIGNS, hole_centres_m
from cranepilot.core.transforms import apply
from cranepilot.hal.cameras.frame import Frame
from cranepilot.vision.lockholes.geometry import YAW, HoleGeometry, Z
from cranepilot.vision.lockholes.locate import FoundHole, locate_holes
from cranepilot.vision.lockholes.networks import Networks
from cranepilot.vision.lockholes.pose import PoseFit, solve_pose
from cranepilot.vision.lockholes.rim import Rim
from cranepilot.vision.lockholes.sighting import Sighting

_FARTHEST_M = 1.1  # from its twistlock; any further and a hole is nearer to being a neighbour's
_MOST_YAW_RAD = math.radians(8)
# No other container's hole can lie this near to one of the target's, so one that does disproves the fit.
_NEAREST_NEIGHBOUR_M = 0.25
_MOST_TRIES = 60

# Each camera's frame, and the holes found in it.
Finds = Mapping[str, tuple[Frame, Sequence[FoundHole]]]


@dataclass(frozen=True)
class Target:
    fit: PoseFit
    sightings: tuple[Sighting, ...]


@dataclass(frozen=True, eq=False)
class _Candidate:
    sighting: Sighting
    position_m: Floats
    distance_m: float  # from its twistlock, seen from above
    faces_inboard: bool

    @property
    def view(self) -> tuple[str, int]:
        return self.sighting.camera, self.sighting.corner


def sighting_of(rim: Rim, camera: str, corner: int, time_s: float) -> Sighting:
    return Sighting(
        camera, corner, time_s, (float(rim.centre_px[0]), float(rim.centre_px[1])), rim.area_px2, rim.sigma_px
    )


def align_frames(geometry: HoleGeometry, networks: Networks, frames: Iterable[Frame], views: int = 4) -> Target | str:
    """The target in one frame from each of a rig's cameras, or the reason why there is none."""
    return find_target(geometry, {frame.camera: (frame, locate_holes(networks, frame, views)) for frame in frames})


def find_target(geometry: HoleGeometry, finds: Finds) -> Target | str:
    """The container whose holes lie nearest to the twistlocks, or the reason why there is none."""
    answer = _best_fit(geometry, finds)
    if isinstance(answer, Target):
        return answer
    for swaps in _swaps(finds):
        partner = dict([*swaps, *(pair[::-1] for pair in swaps)])
        if isinstance(_best_fit(geometry, {name: finds[partner.get(name, name)] for name in finds}), Target):
            pairs = ", and ".join(f"{one} with {other}" for one, other in swaps)
            return f"the camera cables look crossed: the lockholes would fit after swapping {pairs}"
    return answer


def _best_fit(geometry: HoleGeometry, finds: Finds) -> Target | str:
    size = f"{geometry.size_ft} ft"
    candidates = [_candidate(geometry, name, frame, hole) for name, (frame, holes) in finds.items() for hole in holes]
    if not candidates:
        return f"no lockholes in view: there is no {size} container below, or the cameras cannot see it"
    by_view = defaultdict(list)
    for candidate in sorted(candidates, key=lambda candidate: candidate.distance_m):
        if candidate.faces_inboard and candidate.distance_m < _FARTHEST_M:
            by_view[candidate.view].append(candidate)
    if len({corner for _, corner in by_view}) < 2:
        return f"too few lockholes near the twistlocks: there is no {size} container below, or its corners are hidden"

    reason = f"the lockholes do not fit a {size} container: check the spreader's size and the cameras' mounts"
    for chosen in itertools.islice(_choices(list(by_view.values())), _MOST_TRIES):
        sightings = tuple(candidate.sighting for candidate in chosen)
        fit = solve_pose(geometry, sightings)
        if not fit.is_consistent or fit.pose[Z] > 0.05 or abs(fit.pose[YAW]) > _MOST_YAW_RAD:
            continue
        matched = {candidate.view for candidate in chosen}
        missing = {(name, corner) for name in finds for corner in geometry.rims_in_view_px(fit.pose, name)} - matched
        if _disproved(geometry, fit, missing, candidates):
            continue
        # Two or three stray holes can fit by chance, so most of those that should be in view must be there.
        if 3 * len(missing) <= len(matched) and not _unseen_half(missing, matched):
            return Target(fit, sightings)
        if half := _unseen_half(missing, by_view):
            reason = f"lockholes show at only one {half}: the container is not {size}, or its other {half} is hidden"
    return reason


def _unseen_half(missing: Iterable[tuple[str, int]], seen: Iterable[tuple[str, int]]) -> str:
    """`end` or `side`, if the cameras should have seen holes in that half of the container and saw none."""
    for axis, half in enumerate(("end", "side")):
        if {CORNER_SIGNS[corner, axis] for _, corner in missing} - {CORNER_SIGNS[corner, axis] for _, corner in seen}:
            return half
    return ""


def _candidate(geometry: HoleGeometry, camera: str, frame: Frame, hole: FoundHole) -> _Candidate:
    position_m = geometry.rough_position_m(sighting_of(hole.rim, camera, 0, frame.time_s))
    distances_m = np.linalg.norm(hole_centres_m(geometry.size_ft)[:, :2] - position_m[:2], axis=1)
    corner = int(distances_m.argmin())
    step_m = np.array([position_m, position_m - [*0.03 * CORNER_SIGNS[corner], 0]])
    (inboard,) = np.diff(
        geometry.rig[camera].lens.project(apply(geometry.camera_from_spreader[camera], step_m)), axis=0
    )
    # A neighbour's casting is a mirror image of the target's. Only a detector that is sure of that rules it out.
    sureness = float(np.linalg.norm(hole.inboard))
    faces_inboard = sureness < 0.65 or hole.inboard @ inboard > 0.45 * sureness * np.linalg.norm(inboard)
    return _Candidate(
        sighting_of(hole.rim, camera, corner, frame.time_s), position_m, distances_m[corner], faces_inboard
    )


def _choices(by_view: list[list[_Candidate]]) -> Iterator[tuple[_Candidate, ...]]:
    """Sets of at most one hole per view that could be one container's: the fullest first, and of those the nearest."""
    sets: list[tuple[_Candidate, ...]] = [()]
    for candidates in by_view:
        sets += [(*kept, new) for kept in sets for new in candidates[:3] if all(_could_pair(new, old) for old in kept)]
        sets.sort(key=lambda chosen: (-len(chosen), sum(candidate.distance_m for candidate in chosen)))
        del sets[10 * _MOST_TRIES : -1]
    return (chosen for chosen in sets if len({candidate.sighting.corner for candidate in chosen}) >= 2)


def _could_pair(one: _Candidate, other: _Candidate) -> bool:
    heights_m = one.position_m[2], other.position_m[2]
    return bool(abs(heights_m[0] - heights_m[1]) < 0.15 + 0.25 * abs(min(heights_m)))


def _disproved(
    geometry: HoleGeometry, fit: PoseFit, missing: set[tuple[str, int]], candidates: list[_Candidate]
) -> bool:
    holes_m = geometry.holes_m(fit.pose)
    return any(
        math.dist(candidate.position_m[:2], holes_m[candidate.sighting.corner, :2]) < _NEAREST_NEIGHBOUR_M
        and abs(candidate.position_m[2] - fit.pose[Z]) < 0.1 + 0.15 * abs(fit.pose[Z])
        for candidate in candidates
        if candidate.view in missing
    )


def _swaps(finds: Finds) -> Iterator[tuple[tuple[str, str], ...]]:
    """One pair of cameras exchanged; and in a small rig, two pairs."""
    pairs = [pair for pair in itertools.combinations(finds, 2) if len({finds[name][0].size_px for name in pair}) == 1]
    if len(finds) <= 4:
        yield from (two for two in itertools.combinations(pairs, 2) if len({*two[0], *two[1]}) == 4)
    yield from ((pair,) for pair in pairs)
