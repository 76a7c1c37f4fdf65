"""A calibration as a row of JSON, and as text."""

import math
from typing import Any

from cranepilot.app.mounts.recorded import SessionFacts
from cranepilot.app.mounts.saving import delays_s
from cranepilot.controller.mounts.calibration import Calibration
from cranepilot.controller.settings import PilotSettings

_NOTABLE_S = 0.005


def row_of(calibration: Calibration, facts: SessionFacts, settings: PilotSettings) -> dict[str, Any]:
    drives = [
        {
            "name": name,
            "scale": round(drive.gain, 3),
            "lag_s": drive.lag_s and round(drive.lag_s, 3),
            "dead_band_share": drive.dead_band_share and round(drive.dead_band_share, 4),
        }
        for name, drive in calibration.drives.items()
    ]
    row = {"valid": not calibration.problems, "problems": calibration.problems, "drives": drives}
    if calibration.problems:
        return row
    found_s = delays_s(calibration, facts)
    cameras = [
        {
            "name": name,
            "moved_mm": round(1000 * camera.shift_m, 1),
            "turned_deg": round(math.degrees(camera.turn_rad), 2),
            "position_sigma_mm": round(1000 * calibration.rig[name].position_sigma_m, 1),
            "rotation_sigma_deg": round(math.degrees(calibration.rig[name].rotation_sigma_rad), 3),
            "delay_s": found_s[name],
            "delay_sigma_s": round(camera.late_sigma_s, 4),
            "kept_share": round(camera.kept_share, 3),
        }
        for name, camera in calibration.cameras.items()
    ]
    notes = [
        f"The frames of {name} are {-1000 * early_s:.0f} ms ahead of the PLC's status. Make the link quicker"
        for name, camera in calibration.cameras.items()
        if (early_s := facts.delays_s[name] + camera.late_s) < -_NOTABLE_S
    ]
    if calibration.jitter_s > settings.camera_timing_s + _NOTABLE_S:
        notes.append(f"The frames' times jitter. Set camera_timing_s = {calibration.jitter_s:.3f} under [pilot]")
    if 1000 * calibration.landing_sigma_m > settings.drop_sigma_mm:
        notes.append("That is too uncertain for auto mode to land by. It needs a camera at each end, or more landings")
    return row | {
        "cameras": cameras,
        "sigma_mm": round(1000 * calibration.landing_sigma_m, 1),
        "sigma_at_3_m_mm": round(1000 * calibration.high_sigma_m, 1),
        "notes": notes,
    }


def text_of(row: dict[str, Any]) -> str:
    lines = [
        "{name}: {moved_mm} mm and {turned_deg}° from the rig file, now known to ±{position_sigma_mm} mm and "
        "±{rotation_sigma_deg}°; delay {delay_s} ± {delay_sigma_s} s".format_map(camera)
        for camera in row.get("cameras", ())
    ]
    for drive in row["drives"]:
        lag = "not measured" if drive["lag_s"] is None else f"{drive['lag_s']} s"
        band = "not measured" if drive["dead_band_share"] is None else f"{drive['dead_band_share']:.1%} of top speed"
        lines.append(f"{drive['name']}: sign right, lag {lag}, dead band {band}")
    if not row["valid"]:
        return "\n".join([*lines, *row["problems"], "Nothing was written."])
    accuracy = (
        "Expect the mounts to add {sigma_mm} mm at the worst corner when landing, and {sigma_at_3_m_mm} mm at 3 m "
        "(root mean square; seldom more than twice that)."
    )
    return "\n".join([*lines, accuracy.format_map(row), *row["notes"]])
