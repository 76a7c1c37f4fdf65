"""From a finished checklist to a rig, delays and drive figures, or to the reasons why there are none."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from cranepilot.controller.mounts.accuracy import HIGH_M, camera_sigmas, matched, offset_sigma_m
from cranepilot.controller.mounts.drives import lag_s
from cranepilot.controller.mounts.fit import Doubt, MountFit
from cranepilot.controller.mounts.log import DRIVES, GANTRY, HOIST, SKEW, TROLLEY, Log
from cranepilot.controller.mounts.path import steady_lean_rad
from cranepilot.controller.mounts.steps import PROMPTS, Checklist
from cranepilot.controller.settings import PilotSettings
from cranepilot.core.arrays import Floats
from cranepilot.vision.lockholes.geometry import HoleGeometry, Z
from cranepilot.vision.rig import ROUGH_SIGMA_M, ROUGH_SIGMA_RAD, Rig

_FIRST = Doubt(2.5 * ROUGH_SIGMA_M, 1.5 * ROUGH_SIGMA_RAD, 0.5, gains=(2, 2, 0.001, 2), crossing=2)
_SECOND = Doubt(2.5 * ROUGH_SIGMA_M, 1.5 * ROUGH_SIGMA_RAD, 0.5)
_SPAN_S = 0.4  # over which an encoder's steps even out
_SCALE_ERRORS = (0.08, 0.08, 0.1, 0.2)
_SWAPPED = 0.7  # of one drive's travel, seen along the other's axis
_WAYS = ("towards the front", "to the left", "upwards", "counter-clockwise, seen from above")
# Beyond these, no rig is written.
_MOST_POSITION_SIGMA_M, _MOST_ROTATION_SIGMA_RAD, _MOST_DELAY_SIGMA_S = 0.005, math.radians(0.25), 0.015
_STEEP_RAD = math.radians(0.4)
_MOST_NOISE, _LEAST_KEPT_SHARE, _MOST_SHIFT_M, _MOST_TURN_RAD = 4.0, 0.7, 0.2, math.radians(10)


@dataclass(frozen=True)
class CameraFigures:
    shift_m: float  # from the rough mount
    turn_rad: float
    late_s: float  # what its frames' stamps were late by
    late_sigma_s: float
    kept_share: float  # of its sightings


@dataclass(frozen=True)
class DriveFigures:
    gain: float  # the spreader's travel for a unit of reported travel
    lag_s: float | None
    dead_band_share: float | None


@dataclass(frozen=True)
class Calibration:
    problems: list[str]  # with any of these, the rest must not be used
    rig: Rig = field(default_factory=dict)
    cameras: dict[str, CameraFigures] = field(default_factory=dict)
    drives: dict[str, DriveFigures] = field(default_factory=dict)
    # The root-mean-square error that the mounts will leave at the worst corner: at the hover, and at 3 m.
    landing_sigma_m: float = math.inf
    high_sigma_m: float = math.inf
    jitter_s: float = 0.0


def calibrate(checklist: Checklist, rig: Rig, settings: PilotSettings) -> Calibration:
    unfinished = {step: left for step, left in checklist.unfinished.items() if step != "ease"}
    if problems := [_repeat(step, f"Still missing: {left}") for step, left in unfinished.items()]:
        if blind := checklist.blind_cameras:
            problems.append(f"No lockhole was in sight of {', '.join(blind)}. Check the picture, and the rough mount")
        return Calibration(problems[:1] if "land" in unfinished else problems)
    log, crane = _in_full_sight(checklist.log, rig, settings.hidden_below_m), settings.crane
    drives = sorted({move.drive for move in checklist.moves})
    fit = MountFit(rig, log, crane)
    if abs(fit.hoist_gain - 1) > _SCALE_ERRORS[HOIST]:  # all else rests on the heights
        return Calibration(list(_miswired(log, np.array([1, 1, fit.hoist_gain, 1]), [HOIST])))
    fit.solve(_FIRST)  # a miswired drive may keep it from settling
    gains = fit.state[fit.path.gains]
    if np.abs(fit.state[fit.path.crossing]).min() > _SWAPPED:
        return Calibration(["The gantry and the trolley are swapped in the PLC. The gantry runs along the container"])
    if problems := list(_miswired(log, gains, drives)):
        return Calibration(problems)
    if not fit.solve(_SECOND) or fit.noise > _MOST_NOISE:
        cure = "Check that each is tight, its name and lens file, and the spreader's size. Then repeat the session"
        return Calibration([f"No mounts explain what the cameras saw. {cure}"])
    figures = {}
    for drive in drives:
        lag = lag_s(log.times_s, log.speeds[:, drive], crane.top_accelerations[drive])
        figures[DRIVES[drive]] = DriveFigures(float(gains[drive]), lag, checklist.dead_band_shares.get(drive))
    return _judged(fit, settings.hover_m, figures, log.pins_switch_as_one)


def _repeat(step: str, why: str) -> str:
    return f'{why}. Repeat the session, with care over step {list(PROMPTS).index(step) + 1}: "{PROMPTS[step]}"'


def _in_full_sight(log: Log, rig: Rig, hidden_below_m: float) -> Log:
    """The spreader's own corner cuts into the rims that are nearest."""
    geometry = HoleGeometry(rig, log.size_ft)
    heights_m = np.abs(
        log.positions_at(np.array([seen.time_s for seen in log.sightings]))[:, HOIST] - log.landed_hoist_m
    )
    # A late frame shows another height than the rope does, so a near one is judged by the hole's size too.
    sightings = [
        seen
        for seen, height_m in zip(log.sightings, heights_m, strict=True)
        if height_m > 1 or (height_m > hidden_below_m and -geometry.rough_position_m(seen)[Z] > hidden_below_m)
    ]
    return replace(log, sightings=sightings)


def _miswired(log: Log, gains: Floats, drives: list[int]) -> Iterator[str]:
    rates = (log.positions_at(log.times_s + _SPAN_S / 2) - log.positions_at(log.times_s - _SPAN_S / 2)) / _SPAN_S
    if max(gains[GANTRY], gains[TROLLEY]) < -0.5:
        yield "The gantry and the trolley both run backwards. Check the PLC's `slewed`, and the rig's front and rear"
    for drive in drives:
        name, gain, speeds = DRIVES[drive], gains[drive], log.speeds[:, drive]
        rule = "the rope's length must shrink" if drive == HOIST else "its position must grow"
        rule = f"{rule}, and its speed and set-point be positive, as the spreader moves {_WAYS[drive]}"
        moving = np.abs(rates[:, drive]) >= np.quantile(np.abs(rates[:, drive]), 0.99) / 2
        agreement = np.mean(speeds[moving] * np.sign(rates[moving, drive])) / np.abs(rates[moving, drive]).mean()
        if gain < -0.5:
            yield f"The {name}'s sign is wrong. Reverse it in the PLC: {rule}"
        elif abs(gain - 1) > _SCALE_ERRORS[drive]:
            cure = "Check its scaling in the PLC, and the lens files"
            yield f"The spreader moves {gain:.2f} times as far as the {name} reports. {cure}"
        elif agreement < -0.5:
            yield f"The sign of the {name}'s speed is wrong. Reverse it in the PLC: {rule}"
        elif abs(agreement - 1) > _SCALE_ERRORS[SKEW]:
            yield f"The {name}'s speed is {agreement:.2f} times what its position shows. Check its scaling in the PLC"


def _judged(fit: MountFit, hover_m: float, drives: dict[str, DriveFigures], pins_as_one: bool) -> Calibration:
    geometry, rig, cameras, problems = fit.geometry, {}, {}, []
    mounts, lean_rad = fit.covariance[: fit.mounts.size, : fit.mounts.size], steady_lean_rad(fit.gust_m)
    for index, (name, camera) in enumerate(geometry.rig.items()):
        position_m, rotation_rad = camera_sigmas(geometry, mounts, index, hover_m)
        rotation_rad = math.hypot(rotation_rad, lean_rad)
        rig[name] = replace(camera, position_sigma_m=position_m, rotation_sigma_rad=rotation_rad)
        shift_m, turn_rad = np.linalg.norm(fit.state[fit.mounts[index]].reshape(2, 3), axis=1).tolist()
        late_sigma_s = math.sqrt(fit.covariance.diagonal()[fit.mounts.size + index])
        kept_share = float(np.mean(fit.weights[fit.cameras == index] > 0.5))
        cameras[name] = CameraFigures(shift_m, turn_rad, float(fit.state[fit.delays[index]]), late_sigma_s, kept_share)
        if kept_share < _LEAST_KEPT_SHARE:
            cure = "Check that it is tight, and its lens file, and repeat the session"
            problems.append(f"Only {kept_share:.0%} of what {name} saw fits one mount. {cure}")
        elif shift_m > _MOST_SHIFT_M or turn_rad > _MOST_TURN_RAD:
            off = f"{1000 * shift_m:.0f} mm and {math.degrees(turn_rad):.1f}°"
            problems.append(f"{name} seems {off} from its mount in the rig file. Check that entry and its lens file")
        elif late_sigma_s > _MOST_DELAY_SIGMA_S:
            problems.append(_repeat("hoist", f"The delay of {name} is uncertain by {1000 * late_sigma_s:.0f} ms"))
        elif rotation_rad > _MOST_ROTATION_SIGMA_RAD:
            why = f"The tilt of {name} is uncertain by {math.degrees(rotation_rad):.2f}°"
            windy = lean_rad > _MOST_ROTATION_SIGMA_RAD / 2
            cure = "Check that every camera is tight, and repeat the session in less wind"
            problems.append(f"{why}. {cure}" if windy else _repeat("jog_high", why))
        elif position_m > _MOST_POSITION_SIGMA_M and pins_as_one:
            why = "All four landed pins switch as one, which hides the roof's tilt"
            problems.append(f"{why}. Have the PLC send each pin on its own, and repeat the session")
        elif position_m > _MOST_POSITION_SIGMA_M and fit.tilt_rad > _STEEP_RAD:
            why = f"The roof tilts by {math.degrees(fit.tilt_rad):.1f}°, which leaves the mounts in doubt"
            problems.append(f"{why}. Repeat the session on a more level container")
        elif position_m > _MOST_POSITION_SIGMA_M:
            problems.append(_repeat("landings", f"The place of {name} is uncertain by {1000 * position_m:.1f} mm"))
    rig = matched(rig, geometry, mounts, hover_m)
    low_m, high_m = (math.hypot(offset_sigma_m(geometry, mounts, at_m), lean_rad * at_m) for at_m in (hover_m, HIGH_M))
    return Calibration(list(dict.fromkeys(problems)), rig, cameras, drives, low_m, high_m, fit.jitter_s)
