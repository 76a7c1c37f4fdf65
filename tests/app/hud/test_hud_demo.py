"""`cranepilot demo` and `replay` as processes, watched in Chromium."""

import json
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import av
import pytest
from playwright.sync_api import expect

from cranepilot.sim.move import run_move
from cranepilot.sim.scenario import Scenario

pytestmark = pytest.mark.realtime
# Whatever the page shows between two of the test's looks.
NOTE_ALL = """() => {
  window.seen = new Set();
  new MutationObserver(() => {
    const hud = document.querySelector("#hud");
    seen.add(hud.querySelector("#banner h1").textContent).add(hud.className);
    if (hud.querySelector(".rim").getAttribute("d") && hud.querySelector(".aim").getAttribute("d")) seen.add("marks");
  }).observe(document.querySelector("#hud"), { subtree: true, childList: true, attributes: true });
}"""


@contextmanager
def serving(folder, *words):
    """The process, and its page's address."""
    with (folder / "rows").open("w") as rows, (folder / "log").open("w") as log:
        command = [sys.executable, "-m", "cranepilot.app", *words, "--no-browser"]
        with subprocess.Popen(command, cwd=folder, stdout=rows, stderr=log) as process:
            try:
                while not (url := re.search(r"http://\S+", (folder / "log").read_text())):
                    assert process.poll() is None, (folder / "log").read_text()
                    time.sleep(0.02)
                yield process, url[0]
                process.send_signal(signal.SIGINT)
                process.wait(60)
            finally:
                process.kill()
    assert "Traceback" not in (folder / "log").read_text()


@pytest.fixture(scope="module")
def demo(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    words = "demo", "--stay", "--no-video", "--weather", "overcast", "--record", "first.mcap", "--json"
    with serving(folder, *words) as (_, url):
        yield folder, url


@pytest.fixture
def yard(page, demo):
    page.goto(demo[1])
    page.evaluate(NOTE_ALL)
    page.click("#yard-button")
    return page


def rows(folder):
    return [json.loads(line) for line in (folder / "rows").read_text().splitlines()]


def test_a_landing_is_shown_to_its_end(yard, demo, screenshots):
    expect(yard.locator("#banner h1")).to_have_text("Done")
    expect(yard.locator("#verdict")).to_contain_text("Referee: Done")
    expect(yard.locator(".pin.down")).to_have_count(4)
    expect(yard.locator("#locks")).to_have_text("Locked")
    expect(yard.locator("#source")).to_have_text("Simulation Paused")
    expect(yard.locator("#height > b")).to_have_text("—")
    assert {"Lowering", "measured", "marks", "Landing", "predicted", "Locking"} <= set(yard.evaluate("[...seen]"))
    screenshots("landed")


def test_being_watched_does_not_change_a_move(demo, networks):
    while not rows(demo[0]):
        time.sleep(0.1)
    shown, unseen = rows(demo[0])[0], run_move(Scenario(weather="overcast"), 0, networks=networks)
    assert (shown["touchdown_error_mm"], shown["duration_s"]) == (unseen.touchdown_error_mm, unseen.duration_s)
    assert shown["faults_not_begun"] == []


def test_a_fault_says_why_and_what_to_do(yard, screenshots):
    yard.select_option("[name=weather]", "rain")
    yard.fill("[name=wind_mps]", "3")
    yard.click("#move-form button")
    expect(yard.locator("#verdict")).to_contain_text("Wind 3 m/s")
    expect(yard.locator("#state")).to_have_text("Descend")
    yard.select_option("[name=fault]", "link-cut")
    yard.click("#fault-form button")
    expect(yard.locator("#banner h1")).to_have_text("Stopped")
    expect(yard.locator("#notice.alarm")).to_contain_text(re.compile("The PLC went silent.*Check the link"))
    expect(yard.locator("#link use")).to_have_attribute("href", "#bad")
    expect(yard.locator(".way b")).to_have_text(["—"] * 3)
    screenshots("fault")
    yard.click("#language-button")
    expect(yard.locator("#notice")).to_contain_text("PLC 通信中断")


def test_the_keyboard_drives_in_the_operators_directions(yard):
    yard.select_option("[name=mode]", "advisory")
    yard.click("#move-form button")
    expect(yard.locator("#mode")).to_have_text("Advisory")
    yard.keyboard.down("Shift")
    for key in ("ArrowRight", "ArrowUp", "KeyS"):
        yard.keyboard.down(key)
    # The start is within 0.2 m and at 3 m, so only driving can leave the box this far to the left and behind.
    for figure in ("#sideways b", "#outward b"):
        expect(yard.locator(figure)).to_have_text(re.compile(r"−[3-9]\d\d"))
    expect(yard.locator("#height > b")).to_have_text(re.compile(r"^([01]\.|2\.[0-5])"))
    yard.select_option("[name=mode]", "auto")
    yard.click("#move-form button")


def test_a_replay_is_scrubbed_and_exported(page, demo, screenshots, cranepilot, tmp_path):
    recording = demo[0] / "first.mcap"
    while not rows(demo[0]):
        time.sleep(0.1)
    with serving(tmp_path, "replay", recording) as (process, url):
        page.goto(url)
        expect(page.locator("#source")).to_have_text("Replay")
        ticks = int(page.get_attribute("#transport input", "max")) + 1
        page.fill("#transport input", str(ticks - 1))
        expect(page.locator("#banner h1")).to_have_text("Done")
        page.fill("#transport input", "80")
        expect(page.locator("#transport output")).to_contain_text("4.00 /")
        expect(page.locator("#source")).to_have_text("Replay Paused")
        expect(page.locator("#state")).to_have_text("Descend")
        expect(page.locator(".rim:not(.halo)[d^=M]")).to_have_count(4)
        screenshots("replay")
        page.click("#transport button")
        expect(page.locator("#transport output")).not_to_contain_text("4.00 /")
    assert process.returncode == 0

    assert cranepilot("replay", recording, "--video", "a: b.MP4").returncode == 0
    with (tmp_path / "a: b.MP4").open("rb") as file, av.open(file) as video:
        frames = list(video.decode(video=0))
    assert (len(frames), frames[80].time) == (ticks, pytest.approx(4))
    blue, green, red = frames[80].to_ndarray(format="bgr24")[:384].astype(int).transpose(2, 0, 1)
    assert ((green - red > 80) & (green - blue > 80)).sum() > 100
    refused = cranepilot("replay", recording, "--video", "film.avi")
    assert (refused.returncode, ".mp4 or .webm" in refused.stderr) == (2, True)
