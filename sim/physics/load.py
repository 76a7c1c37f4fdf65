"""A box that the crane has taken: a free body, joined to the spreader for as long as the twistlocks are locked."""

from cranepilot.sim.physics.bodies import add_free_box
from cranepilot.sim.physics.bullet import Bullet, Pose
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

    def pose(self) -> Pose:
        return self._bullet.pose(self.body, -self.height_m / 2)

    def container(self) -> Container:
        return self._box.moved(self.pose().matrix())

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
