"""The crane and its containers in PyBullet. Only forces, contacts and the locks move the spreader and its box."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cranepilot.controller.crane import GRAVITY_MPS2
from cranepilot.core.arrays import Floats
from cranepilot.core.container import hole_centres_m
from cranepilot.core.transforms import apply, transform
from cranepilot.hal.messages import ALL_PINS, Locks, Speeds, Status
from cranepilot.sim.physics.bodies import CENTRE_OF_MASS_M, Part, add_spreader
from cranepilot.sim.physics.bullet import Bullet
from cranepilot.sim.physics.load import FreeBox
from cranepilot.sim.physics.rigging import Rigging
from cranepilot.sim.physics.site import Site
from cranepilot.sim.physics.stacks import Stacks
from cranepilot.sim.physics.sway_sensor import SwaySensor
from cranepilot.sim.scene import TWISTLOCK_TIP_BELOW_M, Container, Snapshot, aimed_holes_m

STEP_S = 0.005
_TURNING_S = 1.5
_PIN_TRAVEL_M = 0.004
_PIN_REACH_M = 0.07  # further from the hole than this, a pin has no casting under it
# Shares of the spreader's weight on the ropes: below these they are slack, and it presses its pins on a locked box.
_SLACK_SHARE, _PRESSING_SHARE = 0.1, 0.9
_TWIN_SENSOR_REACH_M = 1.0


@dataclass(frozen=True)
class Corners:
    """Each twistlock against its hole or, in a stack, each bottom casting against the top casting below it."""

    offsets_m: Floats  # along and across
    gaps_m: Floats  # up from the casting's top face

    @property
    def errors_m(self) -> Floats:
        errors_m: Floats = np.hypot(*self.offsets_m.T)
        return errors_m

    @property
    def seated(self) -> list[bool]:
        seated: list[bool] = ((np.abs(self.gaps_m) < _PIN_TRAVEL_M) & (self.errors_m < _PIN_REACH_M)).tolist()
        return seated


class Yard:
    def __init__(self, site: Site, cameras_m: Sequence[Floats] = (), step_s: float = STEP_S) -> None:
        """`cameras_m` are where housings sit, in the spreader frame."""
        self.site, self.step_s = site, step_s
        self.rigging = Rigging(site)
        self.turned_share = 1.0 if site.carried else 0.0  # of the twistlocks' quarter turn
        self.touching: set[Part] = set()
        self.box: FreeBox | None = None
        self._steps = 0
        self._axes = -1.0 if site.slewed else 1.0  # of the gantry and the trolley, against the world's
        self._twistlocks_m = hole_centres_m(site.size_ft)
        self._sway_sensor = SwaySensor(site, step_s)
        self._corners: Corners | None = None

        bullet = self._bullet = Bullet()
        bullet.setGravity(0, 0, -GRAVITY_MPS2)
        bullet.setPhysicsEngineParameter(fixedTimeStep=step_s, deterministicOverlappingPairs=1)
        self.stacks = Stacks(bullet, site)
        self._spreader = add_spreader(
            bullet,
            site.size_ft,
            site.mass_kg,
            site.crane.gyration_radius_m(site.size_ft),
            cameras_m,
            basePosition=self.rigging.start_m,
            baseOrientation=bullet.getQuaternionFromEuler((0, 0, site.yaw_rad)),
        )
        bullet.resetBaseVelocity(self._spreader, self.rigging.start_mps)
        self._read_body()
        if site.carried:
            box = self._take(site.carried.moved(self._world_from_spreader() @ site.carried.world_from_container))
            bullet.resetBaseVelocity(box.body, self.rigging.start_mps)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bullet.disconnect()

    @property
    def time_s(self) -> float:
        return self._steps * self.step_s

    def step(self, set_points: Speeds, turn_locks: bool = False, open_locks: bool = False) -> None:
        bullet, body = self._bullet, self._spreader
        force, torque = self.rigging.wrench(self.time_s, self._centre_m, self._rotation, *self._velocities)
        bullet.applyExternalForce(body, -1, force, self._centre_m, bullet.WORLD_FRAME)
        bullet.applyExternalTorque(body, -1, torque, bullet.WORLD_FRAME)
        bullet.stepSimulation()
        gantry, trolley, hoist, skew = set_points
        self.rigging.step((self._axes * gantry, self._axes * trolley, hoist, skew), self.step_s)
        if turn_locks or open_locks:
            turned_share = self.turned_share + (turn_locks - open_locks) * self.step_s / _TURNING_S
            self.turned_share = min(1.0, max(0.0, turned_share))
        self._steps += 1
        self._read_body()
        self._follow_locks(hoisting=hoist > 0)
        contacts = bullet.getContactPoints(body) + (bullet.getContactPoints(self.box.body) if self.box else ())
        # Bullet also lists points that are merely close; those carry no force.
        parts = self.stacks.parts
        self.touching = {parts[point[2]] for point in contacts if point[9] > 0 and point[2] in parts}

    @property
    def gap_m(self) -> float:
        """Roughly, from the centre of the target up to that of the spreader, or of its box's underside."""
        below_m = CENTRE_OF_MASS_M[2] + (self.box.height_m if self.box else 0.0)
        return float(self._centre_m[2] - below_m - self.stacks.target_top_m)

    @property
    def sinking_mps(self) -> float:
        return float(-self._velocities[0][2])

    @property
    def locks(self) -> Locks:
        return Locks.NEITHER if 0 < self.turned_share < 1 else Locks.LOCKED if self.turned_share else Locks.UNLOCKED

    @property
    def load_kg(self) -> float:
        return self.rigging.load_n / GRAVITY_MPS2

    @property
    def slack_rope(self) -> bool:
        return self.load_kg < _SLACK_SHARE * self.site.mass_kg

    @property
    def landed_pins(self) -> int:
        if self.box:
            return ALL_PINS if self.load_kg < _PRESSING_SHARE * self.site.mass_kg else 0
        seated = self.corners().seated if abs(self.gap_m) < TWISTLOCK_TIP_BELOW_M else []
        return sum(pressed << corner for corner, pressed in enumerate(seated))

    def to_drives_m(self, x_m: float, y_m: float) -> tuple[float, float]:
        """How far the gantry and the trolley are from a place in the world, each along its own axis."""
        gantry, trolley, *_ = self.rigging.drives
        return self._axes * (x_m - gantry.position), self._axes * (y_m - trolley.position)

    def snapshot(self) -> Snapshot:
        stacks = self.stacks
        containers = (*stacks.targets, *([self.box.container()] if self.box else []), *stacks.others)
        targets = max(1, len(stacks.targets))
        return Snapshot(self.time_s, self._world_from_spreader(), self.site.size_ft, containers, targets)

    def corners(self) -> Corners:
        if self._corners is None:
            if self.box:
                points_m = self.box.feet_m(self._box_holes_m)
            else:
                points_m = apply(self._world_from_spreader(), self._twistlocks_m)
            gaps_m = apply(self.stacks.target_from_world, points_m)[:, 2]
            self._corners = Corners((points_m - self.stacks.holes_m)[:, :2], gaps_m)
        return self._corners

    def sensors(self, **desk: Any) -> Status:
        """What the PLC's encoders and switches read, with the desk's signals. The wire rounds them to its steps."""
        site, (gantry, trolley, hoist, skew) = self.site, self.rigging.drives
        carrying = self.locks is Locks.LOCKED
        sway_x_m, sway_y_m, sway_yaw_rad = self._sway_sensor.read() if carrying else (0.0, 0.0, 0.0)
        return Status(
            self._axes * gantry.speed,
            self._axes * trolley.speed,
            hoist.speed,
            skew.speed,
            gantry_m=self._axes * gantry.position + site.encoder_origins_m[0],
            trolley_m=self._axes * trolley.position + site.encoder_origins_m[1],
            rope_m=-hoist.position,
            skew_rad=skew.position,
            load_kg=self.load_kg,
            slack_rope=self.slack_rope,
            landed_pins=self.landed_pins,
            locks=self.locks,
            size_ft=site.size_ft,
            overload=self.load_kg > site.crane.overload_kg,
            twin_boxes=site.twin and self.gap_m < _TWIN_SENSOR_REACH_M,
            slewed=site.slewed,
            sway_valid=carrying,
            sway_x_m=sway_x_m,
            sway_y_m=sway_y_m,
            sway_yaw_rad=sway_yaw_rad,
            **desk,
        )

    def _follow_locks(self, hoisting: bool) -> None:
        """A box stays a fixed body until the crane first pulls on it."""
        if self.turned_share < 1:
            if self.box and self.box.locked:
                self.box.release()
                self.rigging.carry(None)
        elif hoisting and not self.box and all(self.corners().seated):
            self._take(self.stacks.give_up_target())
        else:
            self._watch_sway()

    def _take(self, box: Container) -> FreeBox:
        site = self.site
        self.box = FreeBox(self._bullet, box, site.box_kg, self._spreader, site.locked_down)
        self._box_holes_m = aimed_holes_m((box,), site.size_ft)
        self.rigging.carry(box)
        self._watch_sway()
        return self.box

    def _watch_sway(self) -> None:
        (gantry, trolley, *_), (x_m, y_m, _), rotation = self.rigging.drives, self._centre_m, self._rotation
        self._sway_sensor.watch(x_m - gantry.position, y_m - trolley.position, math.atan2(rotation[3], rotation[0]))

    def _world_from_spreader(self) -> Floats:
        rotation = np.array(self._rotation).reshape(3, 3)
        return transform(self._centre_m - rotation @ CENTRE_OF_MASS_M, rotation)

    def _read_body(self) -> None:
        self._centre_m, quaternion = self._bullet.getBasePositionAndOrientation(self._spreader)
        self._rotation = self._bullet.getMatrixFromQuaternion(quaternion)
        self._velocities = self._bullet.getBaseVelocity(self._spreader)
        self._corners = None
