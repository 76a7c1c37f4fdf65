"""A box that the crane has taken: a free body, joined to the spreader for as long as the twistlocks are locked."""

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.transforms import apply, transform
from cranepilot.sim.physics.bodies import add_free_box
from cranepilot.sim.physics.bullet import Bullet
from cranepilot.sim.scene import Container

_UNBREAKABLE_N = 1e9
_WORLD = -1


class FreeBox:
    def __init__(self, bullet: Bullet, box: Container, mass_kg: float, spreader: int, locked_down: bool) -> None:
        self._bullet, self._box, self._spreader = bullet, box, spreader
        self.height_m = box.height_m
        self.body = add_free_box(bullet, box, mass_kg)
        self._lock: int | None = self._join(spreader)
        if locked_down:
            self._join(_WORLD)
        # Its top has no holes, so the twistlocks pass through it, and only the spreader's steel can rest on it.
        for link in range(-1, bullet.getNumJoints(spreader)):
            bullet.setCollisionFilterPair(spreader, self.body, link, -1, False)

    @property
    def locked(self) -> bool:
        return self._lock is not None

    def release(self) -> None:
        self._bullet.removeConstraint(self._lock)
        self._bullet.setCollisionFilterPair(self._spreader, self.body, -1, -1, True)
        self._lock = None

    def container(self) -> Container:
        centre_m, quaternion = self._bullet.getBasePositionAndOrientation(self.body)
        rotation = np.reshape(self._bullet.getMatrixFromQuaternion(quaternion), (3, 3))
        return self._box.moved(transform(centre_m + rotation[:, 2] * self.height_m / 2, rotation))

    def feet_m(self, holes_m: Floats) -> Floats:
        """In the world, the undersides of the bottom castings below some of its own top holes."""
        return apply(self.container().world_from_container, holes_m - [0, 0, self.height_m])

    def _join(self, other: int) -> int:
        """Fix the box to another body just as they lie."""
        bullet = self._bullet
        pose = bullet.getBasePositionAndOrientation(self.body)
        if other != _WORLD:
            pose = bullet.multiplyTransforms(
                *bullet.invertTransform(*bullet.getBasePositionAndOrientation(other)), *pose
            )
        origin = (0, 0, 0)
        joint: int = bullet.createConstraint(
            self.body, -1, other, -1, bullet.JOINT_FIXED, origin, origin, pose[0], (0, 0, 0, 1), pose[1]
        )
        bullet.changeConstraint(joint, maxForce=_UNBREAKABLE_N)
        return joint
