"""Known offsets for checking a PLC's signs and scaling."""

import math
from typing import NamedTuple

from cranepilot.hal.messages import Advice, Command


class Step(NamedTuple):
    meaning: str
    x_mm: float = 0.0
    y_mm: float = 0.0
    z_mm: float = 0.0
    yaw_deg: float = 0.0
    sigma_mm: float = 0.0
    advice: Advice = Advice.MOVE
    arrows: tuple[int, int, int] = (0, 0, 0)

    @property
    def text(self) -> str:
        lengths = f"x {self.x_mm:+6.1f}  y {self.y_mm:+5.1f}  z {self.z_mm:+5.0f}  sigma {self.sigma_mm:4.1f} mm"
        lamps = f"{self.advice.name:7} " + " ".join(f"{arrow:+}" for arrow in self.arrows)
        return f"{lengths}  yaw {self.yaw_deg:+.3f}°  {lamps}: {self.meaning}"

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
            advice=self.advice,
            arrow_x=self.arrows[0],
            arrow_y=self.arrows[1],
            arrow_yaw=self.arrows[2],
        )


# Each value differs from the others and fills both of its bytes, so that any swap shows.
STEPS = (
    Step("the target is dead centre", advice=Advice.ALIGNED),
    Step("the target is to the front", x_mm=123.4, arrows=(2, 0, 0)),
    Step("the target is to the rear", x_mm=-123.4, arrows=(-2, 0, 0)),
    Step("the target is to the left", y_mm=56.7, arrows=(0, 1, 0)),
    Step("the target is to the right", y_mm=-56.7, arrows=(0, -1, 0)),
    Step("the target is below", z_mm=-1500, advice=Advice.LOWER),
    Step("the target is turned counter-clockwise, seen from above", yaw_deg=1.25, arrows=(0, 0, 1)),
    Step("the target is turned clockwise, seen from above", yaw_deg=-1.25, arrows=(0, 0, -1)),
    Step("all at once", 123.4, -56.7, -1500, 1.25, 30.5, Advice.CATCH, (1, -2, 2)),
)
