"""What is being built, and the parts of it that get a label."""

from dataclasses import dataclass, field

import numpy as np

from cranepilot.core.arrays import Floats
from cranepilot.core.transforms import apply
from cranepilot.sim.bay.signs import PlateStyle, Signs
from cranepilot.sim.bay.solids import Solids

_MUDDY_SHARE = 0.012
_ANGLES = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.zeros(12), np.sin(_ANGLES)])


@dataclass(frozen=True)
class Part:
    label: str
    port: int | None  # the compartment that it is at, 0 for the vapour port, or None off the truck
    owner: int
    outline_m: Floats
    probes_m: Floats  # it is as visible as these points are
    is_plate: bool = False
    muddy: bool = False


@dataclass
class Build:
    """The truck's frame: x along it, y into it from the ports' mouths, z up from the ground."""

    random: np.random.Generator
    signs: Signs
    solids: Solids = field(default_factory=Solids)
    parts: list[Part] = field(default_factory=list)

    def fitting(self, label: str, port: int | None, span_m: tuple[float, float], radius_m: float) -> None:
        """Label a cylinder about the y axis of the solids' place."""
        rings_m = [_CIRCLE * radius_m + [0, y_m, 0] for y_m in span_m]
        probes_m = [_CIRCLE * radius_m * share + [0, y_m, 0] for y_m in np.linspace(*span_m, 3) for share in (0.3, 0.6)]
        outline_m, probes = (apply(self.solids.place, np.vstack(own)) for own in (rings_m, probes_m))
        self.parts.append(Part(label, port, self.solids.owner, outline_m, probes))

    def plate(
        self, label: str, number: int, port: int | None, centre_m: Floats, size_m: float, style: PlateStyle
    ) -> None:
        """Arms have round plates, and compartments square ones."""
        round_, muddy, bearer = label == "arm", self.random.random() < _MUDDY_SHARE, self.solids.owner
        self.solids.owner = owner = 100 + 7 * len(self.parts)
        outline_m = self.solids.sign(centre_m, (size_m, size_m), self.signs.plate(number, style, round_, muddy), round_)
        self.solids.owner = bearer
        figure = np.array([[x, 0, z] for x in np.linspace(-0.22, 0.22, 5) for z in np.linspace(-0.32, 0.32, 6)])
        probes_m = apply(self.solids.place, centre_m + size_m * figure)
        self.parts.append(Part(f"{label}_{number}", port, owner, outline_m, probes_m, True, muddy))


def port_owner(port: int) -> int:
    """Shared by a port and the coupler on it, which hides it by right."""
    return 10 + 7 * port
