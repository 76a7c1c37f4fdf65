"""The crane and its containers in PyBullet. Only forces and contacts move the spreader."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cranepilot.controller.crane import GRAVITY_MPS2
from cranepilot.core.arrays import Floats
from cranepilot.core.container import hole_centres_m
from cranepilot.core.transforms import apply, invert, transform
from cranepilot.hal.messages import Locks, Speeds, Status
from cranepilot.sim.physics.bodies import CENTRE_OF_MASS_M, Part, add_containers, add_spreader
from cranepilot.sim.physics.bullet import Bullet
from cranepilot.sim.physics.rigging import Rigging
from cranepilot.sim.physics.site import Site
from cranepilot.sim.scene import TWISTLOCK_TIP_BELOW_M, Snapshot

STEP_S = 0.005
_TURNING_S = 1.5
_PIN_TRAVEL_M = 0.004
_PIN_REACH_M = 0.07  # further from the hole than this, a pin has no casting under it
_SLACK_SHARE = 0.1  # of the spreader's weight


@dataclass(frozen=True)
class Corners:
    """Each twistlock against its hole."""

    errors_m: Floats  # horizontal
    gaps_m: Floats  # from the casting's top face up to the landing plane

    @property
    def tips_entered(self) -> bool:
        return bool(self.gaps_m.min() < TWISTLOCK_TIP_BELOW_M)

    @property
    def seated(self) -> list[bool]:
        return [bool(seated) for seated in (np.abs(self.gaps_m) < _PIN_TRAVEL_M) & (self.errors_m < _PIN_REACH_M)]


class Yard:
    def __init__(self, site: Site, cameras_m: Sequence[Floats] = (), step_s: float = STEP_S) -> None:
        """`cameras_m` are where housings sit, in the spreader frame."""
        self.site, self.step_s = site, step_s
        self.rigging = Rigging(site)
        self.turned_share = 0.0  # of the twistlocks' quarter turn
        self.touching: set[Part] = set()
        self._steps = 0
        self._twistlocks_m = hole_centres_m(site.size_ft)
        target = site.containers[0]
        self._holes_m = apply(target.world_from_container, target.holes_m[:4])
        self._target_from_world = invert(target.world_from_container)

        bullet = self._bullet = Bullet()
        bullet.setGravity(0, 0, -GRAVITY_MPS2)
        bullet.setPhysicsEngineParameter(fixedTimeStep=step_s, deterministicOverlappingPairs=1)
        self._parts = add_containers(bullet, site.containers)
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bullet.disconnect()

    @property
    def time_s(self) -> float:
        return self._steps * self.step_s

    def step(self, set_points: Speeds, turn_locks: bool = False) -> None:
        bullet, body = self._bullet, self._spreader
        force, torque = self.rigging.wrench(self.time_s, self._centre_m, self._rotation, *self._velocities)
        bullet.applyExternalForce(body, -1, force, self._centre_m, bullet.WORLD_FRAME)
        bullet.applyExternalTorque(body, -1, torque, bullet.WORLD_FRAME)
        bullet.stepSimulation()
        self.rigging.step(set_points, self.step_s)
        if turn_locks:
            self.turned_share = min(1.0, self.turned_share + self.step_s / _TURNING_S)
        self._steps += 1
        self._read_body()
        # Bullet also lists points that are merely close; those carry no force.
        self.touching = {self._parts[point[2]] for point in bullet.getContactPoints(body) if point[9] > 0}

    @property
    def gap_m(self) -> float:
        """Roughly, between the centres of the spreader and the target."""
        return float(self._centre_m[2] - CENTRE_OF_MASS_M[2] - self.site.containers[0].world_from_container[2, 3])

    @property
    def sinking_mps(self) -> float:
        return float(-self._velocities[0][2])

    @property
    def locks(self) -> Locks:
        return {0.0: Locks.UNLOCKED, 1.0: Locks.LOCKED}.get(self.turned_share, Locks.NEITHER)

    def snapshot(self) -> Snapshot:
        rotation = np.reshape(self._rotation, (3, 3))
        pose = transform(self._centre_m - rotation @ CENTRE_OF_MASS_M, rotation)
        return Snapshot(self.time_s, pose, self.site.size_ft, self.site.containers)

    def corners(self) -> Corners:
        twistlocks_m = apply(self.snapshot().world_from_spreader, self._twistlocks_m)
        return Corners(
            np.hypot(*(twistlocks_m - self._holes_m).T[:2]),
            apply(self._target_from_world, twistlocks_m)[:, 2],
        )

    def sensors(self) -> Status:
        """What the PLC's encoders and switches read. The wire rounds them to its own steps."""
        gantry, trolley, hoist, skew = self.rigging.drives
        seated = self.corners().seated if abs(self.gap_m) < TWISTLOCK_TIP_BELOW_M else []
        load_kg = self.rigging.load_n / GRAVITY_MPS2
        return Status(
            gantry.speed,
            trolley.speed,
            hoist.speed,
            skew.speed,
            gantry_m=gantry.position + self.site.encoder_origins_m[0],
            trolley_m=trolley.position + self.site.encoder_origins_m[1],
            rope_m=-hoist.position,
            skew_rad=skew.position,
            load_kg=load_kg,
            slack_rope=load_kg < _SLACK_SHARE * self.site.mass_kg,
            landed_pins=sum(pressed << corner for corner, pressed in enumerate(seated)),
            locks=self.locks,
            size_ft=self.site.size_ft,
        )

    def _read_body(self) -> None:
        self._centre_m, quaternion = self._bullet.getBasePositionAndOrientation(self._spreader)
        self._rotation = self._bullet.getMatrixFromQuaternion(quaternion)
        self._velocities = self._bullet.getBaseVelocity(self._spreader)
