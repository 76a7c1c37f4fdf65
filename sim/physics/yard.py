"""The crane and its containers in PyBullet. Only forces, contacts and the locks move the spreader and its box."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from cranepilot.controller.crane import GRAVITY_MPS2
from cranepilot.core.arrays import Floats
from cranepilot.core.container import hole_centres_m
from cranepilot.core.vectors import Vector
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
# Well above every box, up to this many steps are taken as one, if the ropes' fastest mode turns no further in them.
_LONGEST_STRIDE, _STRIDE_RAD, _STRIDE_ABOVE_M = 4, 0.8, 0.05
_OVERHANG_M = 0.15  # no steel reaches further than this beyond a twistlock or a camera
# Seated and this still for this long, it sleeps until the ropes and the wind pull with a third of the friction.
_STILL, _STILL_S, _WAKING_SHARE = 2e-4, 0.05, 0.1  # m/s or rad/s; s; of the spreader's weight
_TURNING_S = 1.5
_PIN_TRAVEL_M = 0.004
_PIN_REACH_M = 0.07  # further from the hole than this, a pin has no casting under it
# Shares of the spreader's weight on the ropes: below these they are slack, and it presses its pins on a locked box.
_SLACK_SHARE, _PRESSING_SHARE = 0.1, 0.9
_TWIN_SENSOR_REACH_M = 1.0
_NO_SIGNALS = vars(Status())


class Corners(NamedTuple):
    """Each twistlock against its hole or, in a stack, each bottom casting against the top casting below it."""

    offsets_m: tuple[tuple[float, float], ...]  # along and across
    errors_m: tuple[float, ...]  # their lengths
    gaps_m: tuple[float, ...]  # up from the casting's top face
    seated: tuple[bool, ...]


class Yard:
    def __init__(self, site: Site, cameras_m: Sequence[Floats] = (), step_s: float = STEP_S) -> None:
        """`cameras_m` are where housings sit, in the spreader frame."""
        self.site, self.step_s = site, step_s
        self.rigging = Rigging(site)
        self.turned_share = 1.0 if site.carried else 0.0  # of the twistlocks' quarter turn
        self.locks_jammed = False  # they then stick once they leave either position
        self.touching: set[Part] = set()
        self.box: FreeBox | None = None
        self._still_s = 0.0
        self.time_s, self._steps, self._bullet_step_s = 0.0, 0, step_s
        self._axes = -1.0 if site.slewed else 1.0  # of the gantry and the trolley, against the world's
        self._corners_m: list[list[float]] = hole_centres_m(site.size_ft).tolist()  # twistlocks, or a box's feet
        self._sway_sensor = SwaySensor(site)
        self._corners: Corners | None = None

        bullet = self._bullet = Bullet()
        bullet.setGravity(0, 0, -GRAVITY_MPS2)
        bullet.setPhysicsEngineParameter(fixedTimeStep=step_s, deterministicOverlappingPairs=1)
        self.stacks = Stacks(bullet, site)
        stable_steps = int(_STRIDE_RAD / (step_s * self.rigging.fastest_radps))
        self._longest_stride = max(1, min(_LONGEST_STRIDE, stable_steps))
        self._reach_out_m = max(math.hypot(x, y) for x, y, _ in (*self._corners_m, *cameras_m)) + _OVERHANG_M
        self._reach_down_m = max([TWISTLOCK_TIP_BELOW_M, *(_OVERHANG_M - float(z) for _, _, z in cameras_m)])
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
            box = self._take(site.carried.moved(self._pose.matrix() @ site.carried.world_from_container))
            bullet.resetBaseVelocity(box.body, self.rigging.start_mps)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bullet.disconnect()

    def step(self, set_points: Speeds, turn_locks: bool = False, open_locks: bool = False, most_steps: int = 1) -> None:
        """Advance by one step or, if no contact can begin or end in them, by up to `most_steps` at once."""
        force, torque = self.rigging.wrench(self.time_s, self._pose, *self._velocities)
        if math.hypot(*force) > _WAKING_SHARE * GRAVITY_MPS2 * self.site.mass_kg:
            self._still_s = 0.0
        asleep = self._still_s > _STILL_S
        stride = min(most_steps, self._longest_stride)
        if stride > 1 and not (asleep or self.stays_clear(stride * self.step_s, _STRIDE_ABOVE_M)):
            stride = 1
        step_s = stride * self.step_s
        if not asleep:
            self._integrate(force, torque, step_s)
        gantry, trolley, hoist, skew = set_points
        self.rigging.step((self._axes * gantry, self._axes * trolley, hoist, skew), step_s)
        if (turn_locks or open_locks) and not (self.locks_jammed and self.locks is Locks.NEITHER):
            turned_share = self.turned_share + (turn_locks - open_locks) * step_s / _TURNING_S
            self.turned_share = min(1.0, max(0.0, turned_share))
        self._steps += stride
        self.time_s = self._steps * self.step_s
        self._follow_locks(hoisting=hoist > 0)

    @property
    def gap_m(self) -> float:
        """Roughly, from the centre of the target up to that of the spreader, or of its box's underside."""
        return self._underside_m - self.stacks.target_top_m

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
        if abs(self.gap_m) > TWISTLOCK_TIP_BELOW_M + self.stacks.target_rise_m:
            return 0
        return sum(pressed << corner for corner, pressed in enumerate(self.corners().seated))

    def to_drives_m(self, x_m: float, y_m: float) -> tuple[float, float]:
        """How far the gantry and the trolley are from a place in the world, each along its own axis."""
        gantry, trolley, *_ = self.rigging.drives
        return self._axes * (x_m - gantry.position), self._axes * (y_m - trolley.position)

    def snapshot(self) -> Snapshot:
        stacks = self.stacks
        containers = (*stacks.targets, *([self.box.container()] if self.box else []), *stacks.others)
        targets = max(1, len(stacks.targets))
        return Snapshot(self.time_s, self._pose.matrix(), self.site.size_ft, containers, targets)

    def corners(self) -> Corners:
        if self._corners is None:
            pose, (up_x, up_y, up_z), rows = self.box.pose() if self.box else self._pose, self.stacks.target_up, []
            for corner_m, (hole_x_m, hole_y_m, hole_z_m) in zip(self._corners_m, self.stacks.holes_m, strict=True):
                x_m, y_m, z_m = pose.place_m(*corner_m)
                x_m, y_m, z_m = x_m - hole_x_m, y_m - hole_y_m, z_m - hole_z_m
                error_m, gap_m = math.hypot(x_m, y_m), up_x * x_m + up_y * y_m + up_z * z_m
                rows.append(((x_m, y_m), error_m, gap_m, abs(gap_m) < _PIN_TRAVEL_M and error_m < _PIN_REACH_M))
            self._corners = Corners._make(zip(*rows, strict=True))
        return self._corners

    def sensors(self, **desk: Any) -> Status:
        """What the PLC's encoders and switches read, with the desk's signals. The wire rounds them to its steps."""
        site, (gantry, trolley, hoist, skew) = self.site, self.rigging.drives
        locks, load_kg = self.locks, self.load_kg
        signals = _NO_SIGNALS | desk
        signals.update(
            gantry_mps=self._axes * gantry.speed,
            trolley_mps=self._axes * trolley.speed,
            hoist_mps=hoist.speed,
            skew_radps=skew.speed,
            gantry_m=self._axes * gantry.position + site.encoder_origins_m[0],
            trolley_m=self._axes * trolley.position + site.encoder_origins_m[1],
            rope_m=-hoist.position,
            skew_rad=skew.position,
            load_kg=load_kg,
            slack_rope=self.slack_rope,
            landed_pins=self.landed_pins,
            locks=locks,
            size_ft=site.size_ft,
            overload=load_kg > site.crane.overload_kg,
            twin_boxes=site.twin and self.gap_m < _TWIN_SENSOR_REACH_M,
            slewed=site.slewed,
        )
        if locks is Locks.LOCKED:
            x_m, y_m, yaw_rad = self._sway_sensor.read()
            signals.update(sway_valid=True, sway_x_m=x_m, sway_y_m=y_m, sway_yaw_rad=yaw_rad)
        return Status.of(signals)

    def _integrate(self, force: Vector, torque: Vector, step_s: float) -> None:
        bullet, body = self._bullet, self._spreader
        if step_s != self._bullet_step_s:
            self._bullet_step_s = step_s
            bullet.setTimeStep(step_s)
        bullet.applyExternalForce(body, -1, force, self._pose.centre_m, bullet.WORLD_FRAME)
        bullet.applyExternalTorque(body, -1, torque, bullet.WORLD_FRAME)
        bullet.stepSimulation()
        self._read_body()
        contacts = bullet.getContactPoints(body) + (bullet.getContactPoints(self.box.body) if self.box else ())
        if contacts or self.touching:
            # Bullet also lists points that are merely close; those carry no force.
            parts = self.stacks.parts
            bodies = {point[2] for point in contacts if point[9] > 0}
            self.touching = {parts[other] for other in bodies if other in parts}
        if self.slack_rope:
            still = max(math.hypot(*each) for each in self._velocities) < _STILL and all(self.corners().seated)
            self._still_s = self._still_s + step_s if still else 0.0

    def stays_clear(self, for_s: float, by_m: float) -> bool:
        """Whether every part of the spreader and its box stays this far above every other box."""
        if self.box and not self.box.locked:
            return False
        (_, _, z_m), rotation, centre_above_m = self._pose
        down_m = max(self._reach_down_m, self.box.height_m) if self.box else self._reach_down_m
        lowest_m = z_m - centre_above_m - down_m - self._reach_out_m * math.hypot(rotation[6], rotation[7])
        return lowest_m - abs(self.sinking_mps) * for_s > self.stacks.tallest_m + by_m

    def _follow_locks(self, hoisting: bool) -> None:
        """A box stays a fixed body until the crane first pulls on it."""
        if self.turned_share < 1:
            if self.box and self.box.locked:
                self.box.release()
                self.rigging.carry(None)
                self._still_s = 0.0
        elif hoisting and not self.box and all(self.corners().seated):
            self._take(self.stacks.give_up_target())
        else:
            self._watch_sway()

    def _take(self, box: Container) -> FreeBox:
        site = self.site
        self.box = FreeBox(self._bullet, box, site.box_kg, self._spreader, site.locked_down)
        self._corners_m = (aimed_holes_m((box,), site.size_ft) - [0, 0, box.height_m]).tolist()
        self._read_body()
        self.rigging.carry(box)
        self._still_s = 0.0
        self._watch_sway()
        return self.box

    def _watch_sway(self) -> None:
        (gantry, trolley, _, _), ((x_m, y_m, _), rotation, _) = self.rigging.drives, self._pose
        yaw_rad = math.atan2(rotation[3], rotation[0])
        self._sway_sensor.watch(self.time_s, x_m - gantry.position, y_m - trolley.position, yaw_rad)

    def _read_body(self) -> None:
        self._pose = self._bullet.pose(self._spreader, CENTRE_OF_MASS_M[2])
        self._velocities = self._bullet.getBaseVelocity(self._spreader)
        self._underside_m = self._pose.centre_m[2] - CENTRE_OF_MASS_M[2] - (self.box.height_m if self.box else 0.0)
        self._corners = None
