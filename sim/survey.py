"""What a rig would see from each height above a container, and how well it would then know the offset."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cranepilot.controller.settings import PilotSettings
from cranepilot.core.arrays import Floats
from cranepilot.core.container import APERTURE_LENGTH_M
from cranepilot.core.transforms import transform
from cranepilot.sim.error_model import fitted_model
from cranepilot.sim.scene import Container, Snapshot, spreader_blocks
from cranepilot.sim.sight import Sight, hides
from cranepilot.vision.lockholes.geometry import HoleGeometry, aligned_pose
from cranepilot.vision.lockholes.pose import PoseFit, solve_pose
from cranepilot.vision.lockholes.sighting import Sighting
from cranepilot.vision.lockholes.turns import View
from cranepilot.vision.rig import CALIBRATED_SIGMA_RAD, Rig

_BAND_SIZES_PX = (16, 25, 37, 55, 90)  # typical of each of the error model's bands
_LEAST_LENGTH_PX = 15  # of a hole that the detector finds
_MEASURED_SIGMA_M = 0.0025  # about what `calibrate mount` leaves, from the play of six landings
_START_M = 3.0  # the height from which a pick begins


@dataclass(frozen=True)
class Outlook:
    height_m: float
    rims_px: dict[View, Floats]  # of the holes that can be used
    fit: PoseFit | None  # None with fewer than two corners in sight


class Survey:
    """Of an empty spreader, square above a level container. A rough mount is taken as it will be once calibrated."""

    def __init__(self, rig: Rig, size_ft: int) -> None:
        calibrated = {
            name: replace(camera, position_sigma_m=_MEASURED_SIGMA_M, rotation_sigma_rad=CALIBRATED_SIGMA_RAD)
            for name, camera in rig.items()
            if camera.is_rough
        }
        self.geometry, self.assumes_calibration = HoleGeometry(rig | calibrated, size_ft), bool(calibrated)
        self._steel = spreader_blocks(size_ft)
        sigmas_px = [[band.sigma_px for band in bands] for bands in fitted_model().bands.values()]
        self._sigmas_px = np.sqrt(np.square(sigmas_px).mean(axis=0))  # over all weathers

    def at(self, height_m: float) -> Outlook:
        geometry, size_ft, pose = self.geometry, self.geometry.size_ft, aligned_pose(height_m)
        sight = Sight(Snapshot(0.0, transform((0, 0, height_m)), size_ft, (Container(transform(), size_ft, 0),)))
        rims_m, rims_px, sightings = geometry.rims_m(pose).tolist(), {}, []
        for name, camera in geometry.rig.items():
            eye_m, in_view = camera.spreader_from_camera(size_ft)[:3, 3].tolist(), geometry.rims_in_view_px(pose, name)
            for corner, in_camera in sight.in_picture(camera):
                length_px = APERTURE_LENGTH_M * camera.lens.focal_px / in_camera[0][2]
                if (
                    corner in in_view
                    and length_px >= _LEAST_LENGTH_PX
                    and (hole := sight.hole(camera, corner, in_camera))
                    and not any(
                        hides(block, eye_m, point_m) for block in self._steel for point_m in rims_m[corner][::3]
                    )
                ):
                    sigma_px = float(np.interp(hole.size_px, _BAND_SIZES_PX, self._sigmas_px))
                    sightings.append(Sighting(name, corner, 0.0, hole.centre_px, hole.size_px**2, sigma_px))
                    rims_px[name, corner] = in_view[corner]
        enough = len({sighting.corner for sighting in sightings}) >= 2
        return Outlook(height_m, rims_px, solve_pose(geometry, sightings, pose) if enough else None)

    def obstacle(self, pilot: PilotSettings) -> str:
        """Why auto mode could not land with this rig; empty if it could."""
        for height_m in np.geomspace(max(_START_M, pilot.hover_m), pilot.hover_m, 16).tolist():
            if (fit := self.at(height_m).fit) is None:
                return f"fewer than two corners are in sight at {height_m:.2f} m"
        sigma_mm = 1000 * fit.sigma_m if fit else math.inf
        if sigma_mm > pilot.drop_sigma_mm:
            return f"the error at the hover is {sigma_mm:.1f} mm, and a drop needs {pilot.drop_sigma_mm:g} mm"
        return ""
