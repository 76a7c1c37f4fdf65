"""The drives, and the forces that the four ropes and the wind put on the spreader.

This runs at every physics step, so it uses plain floats: numpy takes several times longer on vectors of three.
"""

import math
from collections.abc import Sequence

import numpy as np

from cranepilot.controller.crane import GRAVITY_MPS2, length_m
from cranepilot.core.container import CORNER_SIGNS
from cranepilot.core.vectors import Vector
from cranepilot.sim.physics.bodies import CENTRE_OF_MASS_M, ROLL_GYRATION_RADIUS_M
from cranepilot.sim.physics.bullet import Pose
from cranepilot.sim.physics.drive import Drive, Wear
from cranepilot.sim.physics.site import Site
from cranepilot.sim.scene import Container

_ROPE_STIFFNESS_NPM = 2e6
_ROPE_DAMPING_NSPM = 3e4
_ROPE_POINTS_ABOVE_M = 1.25  # the top of the headblock
_SWAY_DAMPING_RATIO = 0.005
_AIR_KGPM3 = 1.225
# End-on and side-on: of the spreader, and what a 40 ft box adds.
_DRAG_AREAS_M2, _BOX_DRAG_AREAS_M2 = (3.0, 10.0), (7.0, 35.0)


class Rigging:
    def __init__(self, site: Site) -> None:
        self._site, crane = site, site.crane
        self._points_m: list[list[float]] = (CORNER_SIGNS * crane.rope_points_m).tolist()
        self.carry(site.carried)
        centres_m = [box.world_from_container[:3, 3] for box in site.targets]
        target_x_m, target_y_m, target_z_m = np.mean(centres_m, axis=0).tolist()
        self.load_n = self._mass_kg * GRAVITY_MPS2
        stretch_m = self.load_n / (4 * _ROPE_STIFFNESS_NPM)
        landed_z_m = target_z_m + (site.carried.height_m if site.carried else 0.0)
        self._sheaves_z_m = landed_z_m + _ROPE_POINTS_ABOVE_M + site.touchdown_rope_m + stretch_m

        # Start with the drives upwind, so that the spreader already leans to where the site puts it.
        rope_m = site.touchdown_rope_m - site.gap_m
        radps, _, twist_radps = crane.sway_radps(rope_m, site.size_ft, site.box_kg if site.carried else 0.0)
        drag_x, drag_y, torque = self._drag(*site.wind.mean_mps)
        lean_x_m, lean_y_m = (drag_n / self._mass_kg / radps**2 for drag_n in (drag_x, drag_y))
        twist_rad = torque / (self._mass_kg * self._gyration_m2 * twist_radps**2)
        rest_x_m, rest_y_m = target_x_m + site.rest_m[0], target_y_m + site.rest_m[1]
        positions = (rest_x_m - lean_x_m, rest_y_m - lean_y_m, -rope_m, site.yaw_rad - twist_rad)
        lags_s = [crane.drive_lag_s * share for share in site.drive_lag_shares]
        self.drives = list(map(Drive, positions, crane.top_speeds, crane.top_accelerations, lags_s))
        self.drives[3].travel = math.radians(crane.skew_deg)
        self._wear = [
            Wear(share * crane.dead_band_share * top, share * crane.command_delay_s, share * crane.brake_delay_s)
            for share, top in zip(site.drive_lag_shares, crane.top_speeds, strict=True)
            if crane.dead_band_share or crane.command_delay_s or crane.brake_delay_s
        ]

        out_x_m, out_y_m = (swing_m * math.cos(site.swing_phase_rad) for swing_m in site.swing_m)
        hang_m = math.sqrt((rope_m + stretch_m) ** 2 - (lean_x_m + out_x_m) ** 2 - (lean_y_m + out_y_m) ** 2)
        self.start_m = (rest_x_m + out_x_m, rest_y_m + out_y_m, self._sheaves_z_m - hang_m - _ROPE_POINTS_ABOVE_M)
        self.start_mps = (*(-swing_m * radps * math.sin(site.swing_phase_rad) for swing_m in site.swing_m), 0.0)

    @property
    def fastest_radps(self) -> float:
        """Of the empty spreader's bounce, pitch and roll on its ropes."""
        site, (x_m, y_m) = self._site, self._points_m[0]
        lever = max(1.0, x_m / site.crane.gyration_radius_m(site.size_ft), y_m / ROLL_GYRATION_RADIUS_M)
        return lever * math.sqrt(4 * _ROPE_STIFFNESS_NPM / site.mass_kg)

    def carry(self, box: Container | None) -> None:
        """From now on, the wind and the sway's damping act on the spreader and this box."""
        site, box_kg = self._site, self._site.box_kg if box else 0.0
        self._mass_kg = site.mass_kg + box_kg
        self._gyration_m2 = site.crane.gyration_radius_m(site.size_ft, box_kg) ** 2
        shares = (1.0, length_m(box.size_ft) / length_m(40)) if box else (0.0, 0.0)
        end_m2, side_m2 = (share * area_m2 for share, area_m2 in zip(shares, _BOX_DRAG_AREAS_M2, strict=True))
        self._drag_areas_m2 = [
            site.drag_share * (_DRAG_AREAS_M2[0] + end_m2),
            site.drag_share * (_DRAG_AREAS_M2[1] + side_m2),
        ]
        box_below_m = CENTRE_OF_MASS_M[2] + box.height_m / 2 if box else 0.0
        self._drag_below_m = box_below_m * side_m2 / (_DRAG_AREAS_M2[1] + side_m2)

    def step(self, set_points: Sequence[float], step_s: float) -> None:
        if self._wear:
            set_points = [wear.pass_on(wanted, step_s) for wear, wanted in zip(self._wear, set_points, strict=True)]
        for drive, set_point in zip(self.drives, set_points, strict=True):
            drive.step(set_point, step_s)

    def wrench(self, time_s: float, pose: Pose, velocity_mps: Vector, spin_radps: Vector) -> tuple[Vector, Vector]:
        """The force and the torque about the centre of mass, in the world's axes."""
        gantry, trolley, hoist, skew = self.drives
        rope_m, mass_kg = -hoist.position, self._mass_kg
        cos, sin = math.cos(skew.position), math.sin(skew.position)
        centre_m, (xx, xy, xz, yx, yy, yz, zx, zy, zz), _ = pose
        wx, wy, wz = spin_radps
        vx, vy, vz = velocity_mps[0] - gantry.speed, velocity_mps[1] - trolley.speed, velocity_mps[2]
        up_x, up_y, up_z = (
            gantry.position - centre_m[0],
            trolley.position - centre_m[1],
            self._sheaves_z_m - centre_m[2],
        )

        air_x, air_y = self._site.wind.velocity_mps(time_s)
        fx, fy, tz = self._drag(air_x - velocity_mps[0], air_y - velocity_mps[1])
        tx, ty = fy * self._drag_below_m, -fx * self._drag_below_m
        damping = 2 * _SWAY_DAMPING_RATIO * mass_kg * math.sqrt(GRAVITY_MPS2 / rope_m)
        fx, fy, tz = fx - damping * vx, fy - damping * vy, tz - damping * self._gyration_m2 * (wz - skew.speed)
        fz = load_n = 0.0
        pz = _ROPE_POINTS_ABOVE_M - CENTRE_OF_MASS_M[2]
        for px, py in self._points_m:
            ax, ay, az = xx * px + xy * py + xz * pz, yx * px + yy * py + yz * pz, zx * px + zy * py + zz * pz
            dx, dy, dz = up_x + cos * px - sin * py - ax, up_y + sin * px + cos * py - ay, up_z - az
            length_m = math.hypot(dx, dy, dz)
            if length_m <= rope_m:
                continue
            closing = dx * (vx + wy * az - wz * ay) + dy * (vy + wz * ax - wx * az) + dz * (vz + wx * ay - wy * ax)
            stretching_mps = hoist.speed - closing / length_m
            tension_n = _ROPE_STIFFNESS_NPM * (length_m - rope_m) + _ROPE_DAMPING_NSPM * stretching_mps
            if tension_n <= 0:
                continue
            load_n += tension_n
            tension_npm = tension_n / length_m
            dx, dy, dz = dx * tension_npm, dy * tension_npm, dz * tension_npm
            fx, fy, fz = fx + dx, fy + dy, fz + dz
            tx, ty, tz = tx + ay * dz - az * dy, ty + az * dx - ax * dz, tz + ax * dy - ay * dx
        self.load_n = load_n
        return (fx, fy, fz), (tx, ty, tz)

    def _drag(self, air_x_mps: float, air_y_mps: float) -> tuple[float, float, float]:
        """Force along x and y, and torque about z."""
        pressure = _AIR_KGPM3 / 2 * math.hypot(air_x_mps, air_y_mps)
        (end_m2, side_m2), (centre_x_m, centre_y_m) = self._drag_areas_m2, self._site.wind_centre_m
        x_n, y_n = pressure * end_m2 * air_x_mps, pressure * side_m2 * air_y_mps
        return x_n, y_n, centre_x_m * y_n - centre_y_m * x_n
