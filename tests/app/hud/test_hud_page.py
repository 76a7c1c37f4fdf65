"""The page in Chromium, fed with the ticks of simulated moves."""

import math
import re
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from playwright.sync_api import expect

from cranepilot.app.hud.banner import banner
from cranepilot.app.hud.corners import outlines_of
from cranepilot.app.hud.hud import Hud
from cranepilot.app.hud.settings import HudSettings
from cranepilot.app.hud.view import Viewer
from cranepilot.controller.events import Event, Notice
from cranepilot.controller.inspection import Damage, Inspection, Verdict
from cranepilot.controller.settings import PilotSettings
from cranepilot.core.container import CORNER_SIGNS, hole_centres_m
from cranepilot.core.transforms import apply, invert, yaw_of
from cranepilot.hal.cameras.frame import whole
from cranepilot.hal.cameras.jpeg import encoded
from cranepilot.hal.messages import Advice, Locks, Quality, State, Status
from cranepilot.sim.hands import Hands, Levers
from cranepilot.sim.hil.cable import free_port
from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import Scenario
from cranepilot.sim.sensors import camera_sensors, modelled_sensors
from cranepilot.vision.rig import load_rig

RIG = load_rig("corners")
# In the spreader's frame. Seen from above, the right hand is a quarter turn clockwise from forward.
FORWARD = {"left": 1j, "right": -1j, "front": 1, "rear": -1}
# Where each arrow's tip is drawn, to the right and up from its middle, and the figure beside it.
ARROWS = """() => document.querySelector(".lit") && [...document.querySelectorAll(".way")].map((way) => {
  const turned = new DOMMatrix(getComputedStyle(way.querySelector("svg")).transform);
  const tip = turned.transformPoint({ x: way.id == "turn" ? 1 : 0, y: -1 });
  return [[Math.round(tip.x), -Math.round(tip.y)], way.querySelector("b").firstChild.data];
})"""
SEEDS = (6, 9)


def hanging(seed, seconds, make_sensors=modelled_sensors, note=lambda *_: None):
    """Each tick of a spreader that nobody drives, with the target truly in its frame."""
    seen = []

    def on_tick(tick, frames, yard):
        seen.append((tick, invert(yard.world_from_spreader) @ yard.containers[0].world_from_container))
        note(tick, frames)

    scenario = Scenario(pilot=PilotSettings(), time_limit_s=seconds, weather="overcast", size_ft=20)
    run_move(scenario, seed, make_sensors, on_tick, make_plc=partial(Hands, Levers))
    return seen


@pytest.fixture(scope="module")
def sighted():
    """Two seconds through the cameras: each tick with its frames and rims, and the truth."""
    trackers, looks = [], []

    def sensors(shoot):
        made = camera_sensors(shoot)
        trackers.append(made.perception)
        return made

    seen = hanging(
        SEEDS[0], 2, sensors, lambda tick, frames: looks.append((tick, frames, outlines_of(trackers[0].rims)))
    )
    return looks, [truth for _, truth in seen]


def advising(facing="left", **settings):
    return Viewer(RIG, HudSettings(facing=facing, **settings), auto=False)


def with_status(tick, status):
    return replace(tick, inputs=replace(tick.inputs, status=replace(tick.inputs.status, message=status)))


def view_of(looks, facing="left", **changes):
    viewer = advising(facing)
    *earlier, (tick, frames, outlines_px) = looks[-4:]
    for look in earlier:
        viewer.skip(*look)
    return viewer.view(replace(tick, **changes), frames, outlines_px)


class Crane:
    """Sends its view at the ticks' rate, for as long as it has one."""

    def __init__(self, view, **settings):
        self.hud, self.view = Hud(HudSettings(**{"port": 0} | settings)), view

    @contextmanager
    def running(self):
        def tick():
            while not done.wait(0.05):
                if view := self.view:
                    self.hud.show(lambda view=view: view)

        done = threading.Event()
        with self.hud.serving():
            (thread := threading.Thread(target=tick)).start()
            try:
                yield self
            finally:
                done.set()
                thread.join()


@pytest.mark.parametrize("seed", SEEDS)
def test_arrows_point_to_where_the_spreader_truly_settles_whichever_way_the_cab_faces(page, seed):
    seen = hanging(seed, 9)
    swing = [truth for tick, truth in seen[-139:]]  # one period on 12 m of rope
    place_m = complex(*np.mean([truth[:2, 3] for truth in swing], axis=0))
    yaw_rad = np.mean([yaw_of(truth) for truth in swing])
    tick = next(tick for tick, _ in seen[40:] if tick.cue.advice is Advice.MOVE and all(tick.cue.arrows))
    with Crane(None).running() as crane:
        page.goto(crane.hud.url)
        for facing, forward in FORWARD.items():
            right_m, forward_m = (place_m / (forward * -1j)).real, (place_m / forward).real
            crane.view = advising(facing).view(tick, [], {})
            words = ["Right" if right_m > 0 else "Left", "Forward" if forward_m > 0 else "Back"]
            expect(page.locator(".way.lit span")).to_have_text([*words, "Turn left" if yaw_rad > 0 else "Turn right"])
            tips, figures = zip(*page.wait_for_function(ARROWS).json_value(), strict=True)
            assert list(tips) == [[np.sign(right_m), 0], [0, np.sign(forward_m)], [-np.sign(yaw_rad), 1]]
            right_mm, forward_mm, turn_deg = (float(text.replace("−", "-").rstrip("°")) for text in figures)
            assert (right_mm, forward_mm) == pytest.approx((1000 * right_m, 1000 * forward_m), abs=15)
            assert turn_deg == pytest.approx(-math.degrees(yaw_rad), abs=0.15)


@pytest.mark.parametrize("facing", FORWARD)
def test_each_close_up_is_its_own_corner_the_right_way_up(sighted, facing):
    looks, truths = sighted
    holes_m = apply(truths[-3], hole_centres_m(20)) - hole_centres_m(20)  # as the last frames were exposed
    from_cab = 1j / FORWARD[facing]
    for shown, place in zip(view_of(looks, facing)["corners"], (-1 + 1j, 1 + 1j, -1 - 1j, 1 - 1j), strict=True):
        corner = [complex(*signs) * from_cab for signs in CORNER_SIGNS].index(place)
        assert shown["camera"] == list(RIG)[corner]
        aim, rim = (np.array(shown[name]) * [1, -1] for name in ("aim", "rim"))
        metres_each = 0.1245 / np.ptp(aim, axis=0).max()
        apart_m = complex(*(rim.min(axis=0) + rim.max(axis=0) - aim.min(axis=0) - aim.max(axis=0))) / 2 * metres_each
        assert abs(apart_m - complex(*holes_m[corner, :2]) * from_cab) < 0.02 < abs(apart_m) / 2


def test_a_corner_whose_camera_fails_is_not_filled_from_one_that_cannot_see_it(sighted):
    tick, frames, outlines_px = sighted[0][-1]
    corners = advising().view(tick, frames[1:], outlines_px)["corners"]
    assert {shown["camera"]: "picture" in shown for shown in corners} == {name: name != "front_left" for name in RIG}


def test_the_viewers_date_may_be_set_either_way(page, sighted):
    with Crane(view := view_of(sighted[0])).running() as crane:
        page.goto(crane.hud.url)
        for hours in (-5, 10):
            page.evaluate("ms => { const now = Date.now; Date.now = () => now() + ms; }", hours * 3_600_000)
            crane.view = None
            expect(page.locator("#hud")).to_have_class(re.compile("stale"))
            crane.view = view
            expect(page.locator("#hud")).to_have_class("measured")


def test_stale_data_is_blanked_and_the_page_comes_back_by_itself(page, sighted, screenshots):
    view, figures = view_of(sighted[0]), page.locator(".way b, #height > b")
    port = free_port()
    with Crane(view, port=port).running() as crane:
        page.clock.install()
        page.goto(crane.hud.url)
        expect(page.locator("#height > b")).to_have_text(re.compile(r"\d\.\d\dm"))
        screenshots("arrows")

        # With the page's clock stopped, it is the same on a busy computer.
        page.clock.pause_at(time.time() + 3600)
        page.clock.run_for(600)
        expect(page.locator("#hud")).to_have_class("measured")
        crane.view = None
        time.sleep(0.2)
        page.clock.run_for(400)
        assert figures.all_text_contents() == ["—"] * 4
        assert page.text_content("#banner h1") == ""
        assert page.evaluate("getComputedStyle(document.querySelector('#curtain')).opacity") == "1"
        assert not any(page.is_visible(part) for part in ("#plan", "#locks", ".corner >> nth=0"))
        page.clock.resume()
        expect(page.locator("#curtain")).to_contain_text(re.compile("No live data.*not sending"))
        screenshots("stale", live=False)
        crane.view = view
        expect(page.locator("#hud")).to_have_class("measured")
    expect(page.locator("#curtain")).to_contain_text("Reconnecting")
    screenshots("reconnecting", live=False)
    with Crane(view, port=port).running():
        expect(page.locator("#hud")).to_have_class("measured")
        screenshots("reconnected")


def test_a_view_that_was_held_up_on_its_way_is_never_shown(page, sighted):
    view = view_of(sighted[0])
    with Crane(None).running() as crane:
        page.goto(crane.hud.url)
        expect(page.locator("#curtain")).to_contain_text("not sending")
        for _ in range(10):
            crane.hud.show(lambda: view, time.monotonic() - 0.5)
            time.sleep(0.05)
        assert page.text_content("#state") == ""
        crane.view = view
        expect(page.locator("#state")).to_have_text("Align")


def test_no_offset_blanks_the_figures_and_a_prediction_looks_different(page, sighted):
    looks = sighted[0]
    with Crane(view_of(looks, quality=Quality.PREDICTED)).running() as crane:
        page.goto(crane.hud.url)
        expect(page.locator("#quality")).to_contain_text("Predicted")
        expect(page.locator("#sideways b")).to_have_css("font-style", "italic")
        # Even a cue that were left standing must not show.
        crane.view = view_of(looks, quality=Quality.NONE, offset=None, pose=None)
        expect(page.locator("#banner h1")).to_have_text("No offset")
        expect(page.locator(".way b, #height > b")).to_have_text(["—"] * 4)
        expect(page.locator(".way.lit, .rim[d^=M], .aim[d^=M], #guidance:not([hidden])")).to_have_count(0)


def test_no_figure_contradicts_a_lit_arrow(page, sighted):
    cue = replace(sighted[0][-1][0].cue, advice=Advice.CATCH, arrows=(1, 1, 0), settle=(-0.006, 0.02, 0))
    with Crane(view_of(sighted[0], cue=cue)).running() as crane:
        page.goto(crane.hud.url)
        expect(page.locator(".way.lit div")).to_have_text(["RightJog", "Forward+20mm"])


def test_with_no_facing_it_guesses_no_direction(page, sighted):
    with Crane(view_of(sighted[0], facing=None)).running() as crane:
        page.goto(crane.hud.url)
        expect(page.locator("#notice")).to_contain_text("Set facing")
        expect(page.locator("#sideways span, #outward span")).to_have_text(["x", "y"])
        expect(page.locator("#sideways.lit, #outward.lit, #guidance:not([hidden])")).to_have_count(0)


def test_a_slewed_trolley_swaps_the_directions_only_for_a_cab_that_stays_put(sighted):
    tick = sighted[0][-1][0]
    slewed = with_status(tick, replace(tick.inputs.status.message, slewed=True))
    for cab_slews, facing in ((True, "left"), (False, "right")):
        assert advising(cab_slews=cab_slews).view(slewed, [], {}) == advising(facing).view(tick, [], {})


def test_locks_and_pins_that_the_plc_does_not_report_are_not_shown(sighted):
    tick, viewer = sighted[0][-1][0], advising()
    views = [
        viewer.view(with_status(tick, Status(size_ft=20, locks=locks)), [], {}) for locks in (*Locks, Locks.NEITHER)
    ]
    assert [view["locks"] for view in views] == [None, "unlocked", "locked", "neither"]
    assert [view["corners"][0]["pin"] for view in views] == [None, False, False, False]


@pytest.mark.parametrize(("locks", "look"), [(Locks.LOCKED, "locked"), (Locks.UNLOCKED, "landed")])
def test_a_finished_move_looks_locked_only_if_it_is(sighted, locks, look):
    done = replace(with_status(sighted[0][-1][0], Status(size_ft=20, locks=locks)), state=State.DONE)
    assert banner(done, auto=True).look == look


def test_names_and_messages_stay_text(page, sighted):
    markup = "<img src=x onerror=alert(1)><b>bold</b>"
    tick = sighted[0][-1][0]
    inputs = replace(tick.inputs, camera_problems={"rear_left": markup})
    with Crane(view_of(sighted[0], inputs=inputs, notices=(Notice(Event.BAD_STATUS, markup),))).running() as crane:
        page.goto(crane.hud.url)
        expect(page.locator("#notice .detail")).to_have_text(f"({markup})")
        expect(page.locator(".absent.bad span")).to_have_text(markup)
        expect(page.locator("#cameras.bad b")).to_have_text("3/4")
        assert page.locator("img[src=x]").count() == 0


def test_the_inspection_is_shown_and_its_photograph_is_large_only_with_no_offset(page, sighted, screenshots):
    frame, dents = sighted[0][-1][1][0], (Damage("dent", (9, 9, 99, 99), 0.8),) * 2
    jpeg = encoded(frame.read(whole(frame, 2), 2), 80)
    found = Inspection(
        0, "MSCU4837917", damage=dents, photo_jpeg=jpeg, expected="TCLU1186731", verdict=Verdict.MISMATCH
    )
    notices = (Notice(Event.WRONG_NUMBER, "MSCU4837917 ≠ TCLU1186731"),)
    with Crane(view_of(sighted[0], inspection=found, notices=notices)).running() as crane:
        page.goto(crane.hud.url)
        expect(page.locator("#inspection.bad div")).to_have_text("MSCU4837917Not the job's · dent × 2")
        expect(page.locator("#inspection img")).to_have_js_property("naturalWidth", 480)
        expect(page.locator("#photo")).to_have_attribute("hidden", "")
        screenshots("inspection")
        crane.view = view_of(sighted[0], inspection=found, quality=Quality.NONE, offset=None, pose=None)
        expect(page.locator("#photo")).to_be_visible()
        crane.view = view_of(sighted[0], inspection=replace(found, damage=()))
        expect(page.locator("#inspection p")).to_have_text("Not the job's · Damage not ruled out")


def test_tones_follow_the_cue_and_end_with_the_data(page, sighted):
    page.add_init_script(
        "window.tones = []; const start = OscillatorNode.prototype.start;"
        "OscillatorNode.prototype.start = function (at) { tones.push(this.frequency.value); start.call(this, at); };"
    )
    aligned = replace(sighted[0][-1][0].cue, advice=Advice.ALIGNED, arrows=(0, 0, 0))
    with Crane(view_of(sighted[0], cue=aligned)).running() as crane:
        page.goto(crane.hud.url)
        page.wait_for_function("() => tones.filter((hertz) => hertz == 1046).length > 2")
        crane.view = None
        page.wait_for_function("() => tones.at(-1) == 200")


def test_a_kiosk_keeps_its_token_and_its_preferences(page, sighted):
    with Crane(view_of(sighted[0]), token="a" * 20, language="zh").running() as crane:
        page.goto(f"{crane.hud.url}?token={'a' * 20}")
        expect(page.locator("#mode")).to_have_text("辅助")
        assert page.url == crane.hud.url
        (cookie,) = page.context.cookies()
        assert cookie["httpOnly"]
        assert cookie["expires"] > time.time() + 300 * 24 * 3600
        for button in ("theme", "dim", "language"):
            page.click(f"#{button}-button")
        page.goto(crane.hud.url)
        expect(page.locator("#mode")).to_have_text("Advisory")
        expect(page.locator("html")).to_have_attribute("data-theme", "day")
        expect(page.locator("#shade")).to_have_css("opacity", "0.3")
        assert not page.is_visible("#yard-button")
