"""How much faster than real time the simulator runs."""

from collections.abc import Iterator
from pathlib import Path

from cranepilot.app.bench.figure import Figure
from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.sensors import camera_sensors, modelled_sensors
from cranepilot.vision.lockholes.networks import Networks


def figures(models: Path | None) -> Iterator[Figure]:
    for name, sensors, runs in (("cameras", camera_sensors, 4), ("the sensor model", modelled_sensors, 16)):
        networks = Networks(models)
        # The first move pays for loading, once in a campaign.
        _, *moves = (run_move(Scenario(wind_mps=5), seed, sensors, networks=networks) for seed in range(runs + 1))
        speed = sum(move.duration_s for move in moves) / sum(move.wall_s for move in moves)
        yield Figure(f"picks on one core, {name}", round(speed, 1), "× real time")
