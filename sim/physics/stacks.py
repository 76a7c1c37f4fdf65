"""The boxes that stand in the yard. They are fixed bodies, and only the target has real castings."""

from cranepilot.core.transforms import apply
from cranepilot.sim.physics.bodies import Part, add_deck, add_neighbour, add_target
from cranepilot.sim.physics.bullet import Bullet
from cranepilot.sim.physics.site import Site
from cranepilot.sim.scene import Container, aimed_holes_m

_BENEATH_M = 0.2


class Stacks:
    def __init__(self, bullet: Bullet, site: Site) -> None:
        self._bullet, self._size_ft = bullet, site.size_ft
        self._bodies: dict[Container, list[int]] = {}
        self.parts: dict[int, Part] = {}  # what touching each body means
        self.containers = site.containers
        self.tallest_m = max(map(_highest_m, site.containers))
        self.aim_at(site.targets)
        for box in self.others:
            self._stand(box, {add_neighbour(bullet, box): Part.NEIGHBOUR})

    def aim_at(self, targets: tuple[Container, ...]) -> None:
        self.targets, self.others = targets, tuple(box for box in self.containers if box not in targets)
        self.target_top_m = targets[0].top_m
        self.target_rise_m = max(map(_highest_m, targets)) - self.target_top_m  # of a tilted one's highest casting
        pose = targets[0].world_from_container
        self.holes_m: list[list[float]] = apply(pose, aimed_holes_m(targets, self._size_ft)).tolist()
        self.target_up: list[float] = pose[:3, 2].tolist()
        for box in targets:
            self._stand(box, add_target(self._bullet, box))

    def give_up_target(self) -> Container:
        """Take the target out, to become a free body. A flat deck stands in for whatever was under it."""
        target = self.targets[0]
        underside_m = apply(target.world_from_container, [0, 0, -target.height_m])
        for box in self.others:
            if abs(box.world_from_container[:3, 3] - underside_m).max() < _BENEATH_M:
                self._stand(box, {})
        self._stand(target, {})
        add_deck(self._bullet, target)
        self.containers = self.containers[1:]
        self.targets, self.others = (), self.containers
        return target

    def _stand(self, box: Container, parts: dict[int, Part]) -> None:
        for body in self._bodies.get(box, ()):
            self._bullet.removeBody(body)
            del self.parts[body]
        self._bodies[box] = list(parts)
        self.parts |= parts


def _highest_m(box: Container) -> float:
    return float(apply(box.world_from_container, box.holes_m)[:, 2].max())
