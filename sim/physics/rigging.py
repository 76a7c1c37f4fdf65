"""The drives, and the forces that the four ropes and the wind put on the spreader.

This runs at every physics step, so it uses plain floats: numpy takes several times longer on vectors of three.
"""

import math
from collections.abc import Sequence

from cranepilot.controller.crane import GRAVITY_MPS2
from cranepilot.core.container import CORNER_SIGNS
from cranepilot.hal.messages import Speeds
from cranepilot.sim.physics.bodies import CENTRE_OF_MASS_M
from cranepilot.sim.physics.drive import Drive
from cranepilot.sim.physics.site import Site

Vector = Sequence[float]

_ROPE_STIFFNESS_NPM = 2e6
_ROPE_DAMPING_NSPM = 3e4
_ROPE_POINTS_ABOVE_M = 1.25  # the top of the headblock
_SWAY_DAMPING_RATIO = 0.005
_AIR_KGPM3 = 1.225


class Rigging:
    def __init__(self, site: Site) -> None:
        self._site, crane = site, site.crane
        self._points_m: list[list[float]] = (CORNER_SIGNS * crane.rope_points_m).tolist()
        self._gyration_m2 = crane.gyration_radius_m(site.size_ft) ** 2
        target_x_m, target_y_m, target_z_m = site.containers[0].world_from_container[:3, 3].tolist()
        self.load_n = site.mass_kg * GRAVITY_MPS2
        stretch_m = self.load_n / (4 * _ROPE_STIFFNESS_NPM)
        self._sheaves_z_m = target_z_m + _ROPE_POINTS_ABOVE_M + site.touchdown_rope_m + stretch_m

        # Start with the drives upwind, so that the spreader already leans to where the site puts it.
        rope_m = site.touchdown_rope_m - site.gap_m
        radps, _, twist_radps = crane.sway_radps(rope_m, site.size_ft)
        drag_x, drag_y, torque = self._drag(*site.wind.mean_mps)
        lean_x_m, lean_y_m = (drag_n / site.mass_kg / radps**2 for drag_n in (drag_x, drag_y))
        twist_rad = torque / (site.mass_kg * self._gyration_m2 * twist_radps**2)
        rest_x_m, rest_y_m = target_x_m + site.rest_m[0], target_y_m + site.rest_m[1]
        positions = (rest_x_m - lean_x_m, rest_y_m - lean_y_m, -rope_m, site.yaw_rad - twist_rad)
        lags_s = [crane.drive_lag_s * share for share in site.drive_lag_shares]
        self.drives = list(map(Drive, positions, crane.top_speeds, crane.top_accelerations, lags_s))
        self.drives[3].travel = math.radians(crane.skew_deg)

        out_x_m, out_y_m = (swing_m * math.cos(site.swing_phase_rad) for swing_m in site.swing_m)
        hang_m = math.sqrt((rope_m + stretch_m) ** 2 - (lean_x_m + out_x_m) ** 2 - (lean_y_m + out_y_m) ** 2)
        self.start_m = (rest_x_m + out_x_m, rest_y_m + out_y_m, self._sheaves_z_m - hang_m - _ROPE_POINTS_ABOVE_M)
        self.start_mps = (*(-swing_m * radps * math.sin(site.swing_phase_rad) for swing_m in site.swing_m), 0.0)

    def step(self, set_points: Speeds, step_s: float) -> None:
        for drive, set_point in zip(self.drives, set_points, strict=True):
            drive.step(set_point, step_s)

    def wrench(
        self, time_s: float, centre_m: Vector, rotation: Vector, velocity_mps: Vector, spin_radps: Vector
    ) -> tuple[Vector, Vector]:
        """The force and the torque about the centre of mass, in the world's axes. `rotation` is row by row."""
        gantry, trolley, hoist, skew = self.drives
        rope_m, mass_kg = -hoist.position, self._site.mass_kg
        cos, sin = math.cos(skew.position), math.sin(skew.position)
        xx, xy, xz, yx, yy, yz, zx, zy, zz = rotation
        wx, wy, wz = spin_radps
        vx, vy, vz = velocity_mps[0] - gantry.speed, velocity_mps[1] - trolley.speed, velocity_mps[2]
        up_x, up_y, up_z = (
            gantry.position - centre_m[0],
            trolley.position - centre_m[1],
            self._sheaves_z_m - centre_m[2],
        )

        air_x, air_y = self._site.wind.velocity_mps(time_s)
        fx, fy, tz = self._drag(air_x - velocity_mps[0], air_y - velocity_mps[1])
        damping = 2 * _SWAY_DAMPING_RATIO * mass_kg * math.sqrt(GRAVITY_MPS2 / rope_m)
        fx, fy, tz = fx - damping * vx, fy - damping * vy, tz - damping * self._gyration_m2 * (wz - skew.speed)
        fz = tx = ty = self.load_n = 0.0
        pz = _ROPE_POINTS_ABOVE_M - CENTRE_OF_MASS_M[2]
        for px, py in self._points_m:
            ax, ay, az = xx * px + xy * py + xz * pz, yx * px + yy * py + yz * pz, zx * px + zy * py + zz * pz
            dx, dy, dz = up_x + cos * px - sin * py - ax, up_y + sin * px + cos * py - ay, up_z - az
            length_m = math.hypot(dx, dy, dz)
            if length_m <= rope_m:
                continue
            closing = dx * (vx + wy * az - wz * ay) + dy * (vy + wz * ax - wx * az) + dz * (vz + wx * ay - wy * ax)
            stretching_mps = hoist.speed - closing / length_m
            tension_n = max(0.0, _ROPE_STIFFNESS_NPM * (length_m - rope_m) + _ROPE_DAMPING_NSPM * stretching_mps)
            self.load_n += tension_n
            dx, dy, dz = dx * tension_n / length_m, dy * tension_n / length_m, dz * tension_n / length_m
            fx, fy, fz = fx + dx, fy + dy, fz + dz
            tx, ty, tz = tx + ay * dz - az * dy, ty + az * dx - ax * dz, tz + ax * dy - ay * dx
        return (fx, fy, fz), (tx, ty, tz)

    def _drag(self, air_x_mps: float, air_y_mps: float) -> tuple[float, float, float]:
        """Force along x and y, and torque about z."""
        pressure = _AIR_KGPM3 / 2 * math.hypot(air_x_mps, air_y_mps)
        (end_m2, side_m2), (centre_x_m, centre_y_m) = self._site.drag_areas_m2, self._site.wind_centre_m
        x_n, y_n = pressure * end_m2 * air_x_mps, pressure * side_m2 * air_y_mps
        return x_n, y_n, centre_x_m * y_n - centre_y_m * x_n
