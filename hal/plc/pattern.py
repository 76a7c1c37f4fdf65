"""Known offsets for checking a PLC's signs and scaling."""

import math
from typing import NamedTuple

from cranepilot.hal.messages import Command


class Step(NamedTuple):
    meaning: str
    x_mm: float = 0.0
    y_mm: float = 0.0
    z_mm: float = 0.0
    yaw_deg: float = 0.0
    sigma_mm: float = 0.0

    @property
    def text(self) -> str:
        lengths = f"x {self.x_mm:+6.1f}  y {self.y_mm:+5.1f}  z {self.z_mm:+5.0f}  sigma {self.sigma_mm:4.1f} mm"
        return f"{lengths}  yaw {self.yaw_deg:+.3f}°: {self.meaning}"

    @property
    def command(self) -> Command:
        """Marked, with no quality, no drive and no speed: even a PLC that ignores the mark has nothing to act on."""
        return Command(
            offset_x_m=self.x_mm / 1000,
            offset_y_m=self.y_mm / 1000,
            offset_z_m=self.z_mm / 1000,
            offset_yaw_rad=math.radians(self.yaw_deg),
            sigma_m=self.sigma_mm / 1000,
            test_pattern=True,
        )


# Each value differs from the others and fills both of its bytes, so that any swap shows.
STEPS = (
    Step("the target is dead centre"),
    Step("the target is to the front", x_mm=123.4),
    Step("the target is to the rear", x_mm=-123.4),
    Step("the target is to the left", y_mm=56.7),
    Step("the target is to the right", y_mm=-56.7),
    Step("the target is below", z_mm=-1500),
    Step("the target is turned counter-clockwise, seen from above", yaw_deg=1.25),
    Step("the target is turned clockwise, seen from above", yaw_deg=-1.25),
    Step("all at once", 123.4, -56.7, -1500, 1.25, 30.5),
)
