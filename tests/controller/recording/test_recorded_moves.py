"""Simulated moves, recorded and then read and replayed."""

from dataclasses import replace

import numpy as np
import pytest

from cranepilot.controller.planners import BaselinePlanner, MpcPlanner
from cranepilot.controller.recording.places import OneFile
from cranepilot.controller.recording.reader import Recording
from cranepilot.controller.recording.recorder import Recorder
from cranepilot.controller.recording.replay import check, look_again
from cranepilot.controller.recording.values import plain
from cranepilot.hal.cameras.frame import Window, whole
from cranepilot.hal.codec import Receiver
from cranepilot.hal.links.link import Packet
from cranepilot.hal.messages import Command, Status
from cranepilot.sim.campaign.campaign import Campaign
from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.sensors import camera_sensors, modelled_sensors
from cranepilot.vision.lockholes.geometry import HoleGeometry
from cranepilot.vision.runtime import SHIPPED_MODELS

SHORT = Scenario(rig="diagonal", time_limit_s=1.5)


def record(path, scenario, sensors, on_tick=None):
    recorder = Recorder(OneFile(path), real_time=False)
    move = run_move(scenario, 1, sensors, on_tick, recorder=recorder)
    assert not recorder.problem
    return move


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    """The start of a move by camera: its recording, and its ticks and frames as they were."""
    path, live = tmp_path_factory.mktemp("filmed") / "move.mcap", []
    record(path, SHORT, camera_sensors, lambda tick, frames, _: live.append((tick, frames)))
    with Recording(path) as recording:
        yield recording, live


def test_ticks_come_back_exactly_and_in_any_order(filmed):
    recording, live = filmed
    assert (len(recording), recording.finished, recording.settings) == (len(live), True, SHORT.pilot)
    assert recording.times_s == pytest.approx([tick.time_s for tick, _ in live], abs=1e-9)
    for index in (-1, *np.random.default_rng(0).permutation(len(live))):
        tick, then = recording[index].tick, live[index][0]
        assert (tick.inputs, tick.command, tick.offset) == (then.inputs, then.command, then.offset)
        assert plain(tick) == plain(then)


def test_recording_changes_no_tick(filmed):
    ticks = []
    run_move(SHORT, 1, on_tick=lambda tick, *_: ticks.append(plain(tick)))
    assert ticks == [plain(tick) for tick, _ in filmed[1]]


def test_pixels_are_lossless_and_black_where_vision_did_not_look(filmed):
    recording, live = filmed
    moment, true = recording[-1], {frame.camera: frame for frame in live[-1][1]}
    assert {frame.camera for frame in moment.frames} == set(true)
    for frame in moment.frames:
        (((x0, y0, x1, y1), step),) = frame.parts
        pixels, everything = true[frame.camera].read(Window(x0, y0, x1, y1), step), frame.read(whole(frame, step), step)
        assert np.array_equal(everything[y0 // step : y1 // step, x0 // step : x1 // step], pixels)
        assert everything.sum() == pixels.sum() > 0
        assert frame.read(whole(frame, 8), 8).mean() == pytest.approx(everything.mean(), rel=0.3)


def test_outlines_surround_the_sightings(filmed):
    moment = filmed[0][-1]
    centres_px = {(seen.camera, seen.corner): seen.centre_px for seen in moment.tick.inputs.observation.sightings}
    assert len(moment.outlines_px) == len(centres_px) == 2
    for view, outline_px in moment.outlines_px.items():
        assert (outline_px.min(axis=0) + outline_px.max(axis=0)) / 2 == pytest.approx(centres_px[view], abs=2)


def test_the_traffic_decodes_to_the_status_and_the_command(filmed):
    moment = filmed[0][-1]
    received, sent = ([Packet(number, bytes.fromhex(data)) for number, data in way] for way in moment.traffic)
    assert Receiver(Status).poll(received, 0).message == moment.tick.inputs.status.message
    assert Receiver(Command).poll(sent, 0).message.speeds == pytest.approx(moment.tick.command.speeds, abs=1e-3)


def test_a_fresh_recording_has_no_difference(filmed, networks):
    found = check(filmed[0], networks, MpcPlanner)
    assert (found.differences, found.compared, found.unchecked) == (0, len(filmed[0]), 0)
    assert found.looks > 20


def test_a_changed_setting_or_planner_is_found_in_the_controller(filmed, networks):
    wary = SHORT.pilot.model_copy(update={"descend_within_mm": 0.1})
    found = check(filmed[0], networks, MpcPlanner, wary)
    first = next(iter(found.first.values()))
    assert (first.part, first.field, first.recorded, first.today) == ("controller", "state", "DESCEND", "ALIGN")
    assert found.differences == len(filmed[0]) - first.tick
    assert ("controller", "command.trolley_mps") in check(filmed[0], networks, BaselinePlanner).first


def test_a_changed_network_is_found_in_vision_and_named(filmed, cranepilot, tmp_path):
    onnx = pytest.importorskip("onnx", reason="editing a network needs the train extra")
    model = onnx.load(SHIPPED_MODELS / "rim.onnx")
    weights = max(model.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    weights.raw_data = (1.05 * np.frombuffer(weights.raw_data, np.float32)).tobytes()
    onnx.save(model, tmp_path / "rim.onnx")
    done = cranepilot("replay", filmed[0].path, "--check", "--models", ".", "--json")
    (row,) = done.rows
    assert (done.returncode, row["ticks"], list(row["changed_models"])) == (1, len(filmed[0]), ["rim"])
    assert row["differences"] > 20
    assert {field["part"] for field in row["fields"]} == {"vision"}


def test_one_changed_pixel_is_found(filmed, networks):
    recording = filmed[0]
    ((look, (frame, other)),) = recording[-1].looks
    geometry = HoleGeometry(recording.rig, look.size_ft)
    assert look_again(geometry, networks, look, [frame, other]) == look.observation
    (((window, step), part),) = frame.parts.items()
    pixels, edge_px = part().copy(), next(rim.points_px[0] for rim in look.outlines if rim.camera == frame.camera)
    x, y = ((edge_px - window[:2]) // step).astype(int)
    pixels[y, x] ^= 128
    spoilt = look_again(geometry, networks, look, [replace(frame, parts={(window, step): lambda: pixels}), other])
    assert np.abs(np.subtract(spoilt.sightings[0].centre_px, look.observation.sightings[0].centre_px)).max() > 1e-3


@pytest.mark.parametrize(
    ("name", "faults", "pilots"),
    [("cycle", [], 2), ("pick", ["camera-black"], 1), ("pick", ["controller-killed"], 2)],
)
def test_modelled_cycles_and_faults_replay(tmp_path, networks, name, faults, pilots):
    record(tmp_path / "move.mcap", Campaign(name, sensor="model", faults=faults).scenario.for_seed(1), modelled_sensors)
    with Recording(tmp_path / "move.mcap") as recording:
        found = check(recording, networks, MpcPlanner)
        assert (found.differences, found.compared, found.looks) == (0, len(recording), 0)
        assert sum(moment.mark.start is not None for moment in recording) == pilots
        assert any(moment.tick.inputs.camera_problem for moment in recording) == ("camera-black" in faults)
