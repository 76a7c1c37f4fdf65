"""Numbers painted on the roofs, photographed and read by the shipped networks, through the wire to the twistlocks."""

from base64 import b64encode

import cv2
import numpy as np
import pytest
from mcap.stream_reader import StreamReader

from cranepilot.controller.events import Event
from cranepilot.controller.inspection import Verdict
from cranepilot.controller.planners import MpcPlanner
from cranepilot.controller.recording.places import OneFile
from cranepilot.controller.recording.reader import Recording
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.controller.recording.replay import check
from cranepilot.controller.roof import Photograph, RoofReader
from cranepilot.core.transforms import invert, transform
from cranepilot.hal.cameras.frame import whole
from cranepilot.hal.messages import State
from cranepilot.sim.inspection import CAMERA, InspectionScene
from cranepilot.sim.markings import number_of
from cranepilot.sim.move import run_move
from cranepilot.sim.render.studio import Studio
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.scene import Container, Snapshot
from cranepilot.sim.sensors import modelled_sensors

SEED = 1


def inspected(time_limit_s=120, recorder=None, **scene):
    seen = []
    scenario = Scenario(inspection=InspectionScene(**{"enabled": True} | scene), time_limit_s=time_limit_s)
    result = run_move(scenario, SEED, modelled_sensors, lambda *each: seen.append(each), recorder=recorder)
    return result, [tick for tick, *_ in seen], number_of(seen[0][2].containers[0].look_seed)


def test_a_match_locks_and_the_finding_arrives_after_the_fixed_delay():
    result, ticks, painted = inspected(expected="target", delay_s=2)
    found = ticks[-1].inspection
    assert (result.outcome, "hold" in result.states) == ("done", False)
    assert (found.number, found.expected, found.verdict) == (painted, painted, Verdict.MATCH)
    (arrival,) = (tick for tick in ticks if tick.inputs.inspection)
    assert arrival.time_s - found.time_s == pytest.approx(2)
    assert arrival.offset.z_m < -2.5
    assert cv2.imdecode(np.frombuffer(found.photo_jpeg, np.uint8), cv2.IMREAD_COLOR).shape[1::-1] == found.photo_size_px
    assert len(found.photo_jpeg) < 150_000


def test_a_mismatch_holds_high_up_and_says_why():
    result, ticks, painted = inspected(8, expected="neighbour")
    last = ticks[-1]
    assert (result.outcome, last.state, last.command.event) == ("refused", State.HOLD, Event.WRONG_NUMBER)
    assert painted in result.reason
    assert last.inspection.expected in result.reason
    assert last.offset.z_m < -2.5


def test_an_override_locks_and_the_recording_replays_with_the_photograph_stored_once(tmp_path, networks):
    recorder = Recorder(OneFile(tmp_path / "move.mcap"), real_time=False)
    result, ticks, _ = inspected(expected="neighbour", override_at_s=7, recorder=recorder)
    with Recording(tmp_path / "move.mcap") as recording:
        assert recording[-1].tick.inspection == ticks[-1].inspection
        assert check(recording, networks, MpcPlanner).differences == 0
    with (tmp_path / "move.mcap").open("rb") as file:
        stored = [record.data for record in StreamReader(file).records if hasattr(record, "data")]
    photo = ticks[-1].inspection.photo_jpeg
    assert sum(photo in data or b64encode(photo) in data for data in stored) == 1
    assert (result.outcome, "hold" in result.states, ticks[-1].inspection.verdict) == ("done", True, Verdict.OVERRIDDEN)


def test_with_no_expected_number_nothing_waits():
    _, ticks, painted = inspected(delay_s=5)
    _, plain, _ = inspected(enabled=False)
    assert [tick.command for tick in ticks] == [tick.command for tick in plain]
    assert (ticks[-1].inspection.number, ticks[-1].inspection.verdict) == (painted, Verdict.NOT_ASKED)
    assert plain[-1].inspection is None


def test_a_neighbours_number_in_the_picture_is_not_taken_for_the_targets():
    boxes = tuple(Container(transform((0, y_m, 2.6)), 20, look_seed) for y_m, look_seed in ((0, 1), (2.6, 2)))
    world_from_spreader, camera = transform((0, 1.3, 5.8)), CAMERA.rig_camera()
    frame = Studio(0, "overcast", numbered=True).frame(camera, Snapshot(0, world_from_spreader, 20, boxes), 0)
    image, reader = frame.read(whole(frame)), RoofReader(camera)
    for box in boxes:
        pose = np.append((invert(world_from_spreader) @ box.world_from_container)[:3, 3], np.zeros(6))
        assert reader.read(Photograph(image, 0, pose, 20)).number == number_of(box.look_seed)
