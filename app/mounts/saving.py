"""Putting a calibration where `run` reads it. Each file's old contents are kept beside it."""

from pathlib import Path
from statistics import fmean
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from cranepilot.app.config import Config
from cranepilot.app.mounts.recorded import SessionFacts
from cranepilot.controller.mounts.calibration import Calibration
from cranepilot.core.editing import editing_toml
from cranepilot.core.errors import InputError
from cranepilot.core.files import check_writable, keep_old
from cranepilot.vision.rig import BUILT_IN_RIGS, has_shipped_lens
from cranepilot.vision.rig_writer import write_rig

# The settings' own limits.
_LONGEST_DELAY_S, _WIDEST_BAND = 2.0, 0.05


def rig_file(path: Path, config: Config) -> Path:
    """Checked before the session, so that its result cannot be lost."""
    if config.settings.rig in BUILT_IN_RIGS:
        raise InputError(
            f"{path}: rig: {config.settings.rig} is built in; name a rig file with this crane's lenses and rough mounts"
        )
    rig = config.settings.rig_file(config.folder)
    if stand_ins := [name for name, camera in config.rig.items() if has_shipped_lens(camera)]:
        raise InputError(
            f"{rig}: intrinsics: the lens of {', '.join(stand_ins)} is a stand-in, whose errors the mounts would "
            "take in; run `cranepilot calibrate lens` first"
        )
    check_writable([path, rig], [])
    return rig


def delays_s(calibration: Calibration, facts: SessionFacts) -> dict[str, float]:
    """A camera that is quicker than the PLC's status gets none."""
    found_s = {name: facts.delays_s[name] + camera.late_s for name, camera in calibration.cameras.items()}
    return {name: round(min(max(delay_s, 0.0), _LONGEST_DELAY_S), 3) for name, delay_s in found_s.items()}


def crane_keys(calibration: Calibration) -> dict[str, float]:
    """The planner has one lag and one dead band for the drives that swing the load. What was not measured stays."""
    drives = [drive for name, drive in calibration.drives.items() if name != "hoist"]
    lags_s, keys = [drive.lag_s for drive in drives if drive.lag_s], {}
    if lags_s:
        keys["drive_lag_s"] = round(fmean(lags_s), 3)
    if len(bands := [drive.dead_band_share for drive in drives if drive.dead_band_share is not None]) == len(drives):
        keys["dead_band_share"] = round(min(max(bands), _WIDEST_BAND), 4)
    return keys


def save(calibration: Calibration, facts: SessionFacts, path: Path, rig: Path) -> list[Path]:
    """Returns where the old files now are."""
    kept = [keep_old(rig), keep_old(path)]
    write_rig(calibration.rig, rig, rig)
    with editing_toml(path, path) as document:
        tables: Any = document
        found_s = delays_s(calibration, facts)
        for camera in tables["camera"]:
            camera["delay_s"] = found_s[camera["name"]]
        for key, value in crane_keys(calibration).items():
            _crane_table(document)[key] = value
    return kept


def _crane_table(document: tomlkit.TOMLDocument) -> Any:
    pilot: Any = document.setdefault("pilot", tomlkit.table(is_super_table=True))
    # A header in the midst of dotted keys would take in all the keys that follow.
    inline = isinstance(pilot, InlineTable) or any(
        key and key.is_dotted() and key.key == "pilot" for key, _ in document.body
    )
    if "crane" not in pilot:
        pilot["crane"] = tomlkit.inline_table() if inline else tomlkit.table()
    return pilot["crane"]
