import math
from dataclasses import replace

import numpy as np
import pytest

from cranepilot.controller.events import Event
from cranepilot.controller.mounts.drives import dead_band_share, lag_s
from cranepilot.controller.mounts.watch import RigWatch
from cranepilot.controller.pilot import Pilot
from cranepilot.sim.move import run_move
from cranepilot.sim.physics.drive import Drive, Wear
from cranepilot.sim.rehearsal import moved
from cranepilot.sim.scenario import BUILT_IN
from cranepilot.sim.sensors import modelled_sensors
from cranepilot.sim.setup import Setup
from cranepilot.vision.rig import load_rig

RIG, PICK = load_rig("corners"), BUILT_IN["pick"]


def watched(scenario, seed, watch, tilt=None, late_s=None):
    setup, ticks = Setup.draw(scenario, seed), []
    if tilt:
        name, axis = tilt
        knocked = moved(setup.true_rig[name], np.zeros(3), math.radians(1) * np.eye(3)[axis])
        setup = replace(setup, true_rig=setup.true_rig | {name: knocked})
    setup = replace(setup, late_s=late_s or {})
    move = run_move(scenario, seed, modelled_sensors, lambda tick, *_: ticks.append(tick), setup=setup, watch=watch)
    return move, ticks


@pytest.mark.parametrize(("name", "tilt"), [("pick", ("rear_right", 0)), ("advisory", ("front_right", 1))])
def test_a_tilted_camera_is_named_and_left_out_and_the_move_still_replays(name, tilt):
    scenario = BUILT_IN[name]
    move, ticks = watched(scenario, 4, RigWatch(RIG, scenario.pilot), tilt)
    (told,) = [tick for tick in ticks if any(notice.event is Event.CAMERA_KNOCKED for notice in tick.events)]
    assert told.notices[-1].detail == f"{tilt[0]}; it is no longer used"
    assert told.command.event == Event.CAMERA_KNOCKED
    assert told.offset.z_m < -0.25
    later = [tick for tick in ticks if tick.time_s > told.time_s]
    assert tilt[0] not in {seen.camera for tick in later for seen in tick.inputs.observation.sightings}
    assert move.outcome == "done"
    pilot = Pilot(RIG, scenario.pilot)
    assert [pilot.step(tick.inputs).command for tick in ticks] == [tick.command for tick in ticks]


def test_a_shift_is_blamed_on_a_camera_only_at_the_third_container_however_long_it_waits_at_one():
    def alarms_after(scenario, seed):
        setup = Setup.draw(scenario, seed)
        shifted = moved(setup.true_rig["rear_right"], np.array([0.02, 0, 0]), np.zeros(3))
        setup = replace(setup, true_rig=setup.true_rig | {"rear_right": shifted})
        run_move(scenario, seed, modelled_sensors, setup=setup, watch=watch)
        return [alarm.detail for alarm in watch.alarms()]

    watch, fussy = RigWatch(RIG, PICK.pilot), {"drop_within_mm": 0.01, "drop_widest_mm": 0.02}
    waiting = PICK.model_copy(update={"wind_mps": 5.0, "pilot": PICK.pilot.model_copy(update=fussy)})
    assert alarms_after(waiting, 4) == alarms_after(PICK, 5) == []
    (alarm,) = alarms_after(PICK, 6)
    assert "rear_right" in alarm


def test_a_healthy_move_is_the_same_with_the_watch_as_without():
    windy = PICK.model_copy(update={"wind_mps": 8.0})
    runs = [watched(windy, 1, watch)[1] for watch in (RigWatch(RIG, PICK.pilot), None)]
    assert [tick.command for tick in runs[0]] == [tick.command for tick in runs[1]]


def test_a_changed_delay_is_corrected_and_told():
    watch = RigWatch(RIG, PICK.pilot)
    watched(PICK, 2, watch, late_s={"rear_left": 0.1})
    (alarm,) = watch.alarms()
    name, _, milliseconds, _, outcome = alarm.detail.split()
    assert (alarm.event, name, outcome) == (Event.CAMERA_DELAY_CHANGED, "rear_left,", "corrected")
    assert int(milliseconds) == pytest.approx(100, abs=20)
    move, ticks = watched(PICK, 3, watch, late_s={"rear_left": 0.1})
    ages_s = [tick.time_s - s.time_s for tick in ticks for s in tick.sightings if s.camera == "rear_left"]
    assert np.median(ages_s) == pytest.approx(0.1, abs=0.02)
    assert move.outcome == "done"


def test_a_delay_is_checked_again_after_a_camera_reconnects():
    _, ticks = watched(PICK, 2, None)
    watch = RigWatch(RIG, PICK.pilot)
    for name in RIG:
        watch.camera(name, None)

    def checked(away):
        remarks = [watch.note(tick, {away: "no frames"} if index < 3 else {}) for index, tick in enumerate(ticks)]
        return [remark.split(":")[0] for each in remarks for remark in each]

    assert len(checked("")) == 4
    assert checked("") == []
    assert checked("front_right") == ["camera front_right"]


@pytest.mark.parametrize(("lag", "band"), [(0.05, 0.0), (0.15, 0.02), (0.4, 0.04)])
def test_a_drives_lag_and_dead_band_show_in_how_it_stops(lag, band):
    drive, wear, times_s, speeds = Drive(0, 1.2, 0.5, lag), Wear(band * 1.2, 0.2, 0.3), np.arange(0, 14, 0.01), []
    for lever in np.interp(times_s, [0, 2, 2.01, 5, 5.01, 7, 10], [0.2, 0.2, 0, 0, -0.1, -0.1, 0]):
        drive.step(wear.pass_on(lever, 0.01), 0.01)
        speeds.append(round(drive.speed, 4))
    times_s, speeds = times_s[::5], np.array(speeds[::5])
    assert (found_s := lag_s(times_s, speeds, 0.5)) == pytest.approx(lag, abs=0.025)
    assert dead_band_share(times_s, speeds, 1.2, found_s) == pytest.approx(band, abs=0.004)
    assert dead_band_share(times_s[:100], speeds[:100], 1.2, found_s) is None
