"""A simulated move's recording. Like a crane's, it holds what the controller saw, and no ground truth."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cranepilot.controller.planners import PLANNERS
from cranepilot.controller.planners.planner import MakePlanner
from cranepilot.controller.recording.contents import OWN_PLANNER, Header, model_hashes
from cranepilot.sim.modelled import ModelledPerception
from cranepilot.sim.setup import Setup
from cranepilot.vision.lockholes.sighting import Perception

if TYPE_CHECKING:
    from cranepilot.controller.recording.recorder import Recorder
    from cranepilot.vision.lockholes.networks import Networks


@contextmanager
def recording_move(
    recorder: "Recorder", setup: Setup, make_planner: MakePlanner, perception: Perception, networks: "Networks | None"
) -> Iterator[Perception]:
    """Yields the perception to use."""
    models = {}
    if not isinstance(perception, ModelledPerception):
        # Imported here so that modelled runs never load ONNX Runtime.
        from cranepilot.vision.lockholes.networks import shipped_networks
        from cranepilot.vision.lockholes.tracker import LockholeTracker

        if isinstance(perception, LockholeTracker):
            models, perception = model_hashes(networks or shipped_networks()), recorder.vision(perception)
    planner = next((name for name, known in PLANNERS.items() if known is make_planner), OWN_PLANNER)
    source = json.dumps({"seed": setup.seed, "scenario": setup.scenario.model_dump(mode="json")})
    with recorder.recording(Header(setup.rig, setup.scenario.pilot, planner, models, source)):
        yield perception
