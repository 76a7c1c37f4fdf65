"""Results in words for a person."""

import math

from cranepilot.controller.tick import Tick
from cranepilot.hal.messages import Quality
from cranepilot.sim.move import MoveResult


def offset_text(tick: Tick) -> str:
    if (offset := tick.offset) is None:
        return "no offset"
    lengths = f"x {1000 * offset.x_m:+6.1f}  y {1000 * offset.y_m:+6.1f}  z {1000 * offset.z_m:+5.0f} mm"
    return f"{lengths}  yaw {math.degrees(offset.yaw_rad):+.2f}°{'  predicted' * (tick.quality is Quality.PREDICTED)}"


def move_text(move: MoveResult) -> str:
    text = f"Seed {move.seed} ({move.size_ft} ft, {move.weather}): {move.outcome} in {move.duration_s:.1f} s"
    if move.touchdown_error_mm is not None:
        text += f", touching down {move.touchdown_error_mm:.1f} mm off at {move.touchdown_speed_mps:.2f} m/s"
    if move.stop_ms is not None:
        text += f", told to stop {move.stop_ms} ms after the fault"
    if move.faults_not_begun:
        text += f"; {', '.join(move.faults_not_begun)} never began"
    return f"{text}. {move.reason}".strip()
