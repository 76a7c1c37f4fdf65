import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

SIZES = {"small": {"width": 800, "height": 480}, "large": {"width": 1920, "height": 1080}}
# Stops the page where it is, since a screenshot can take longer than a view stays fresh.
FREEZE = """() => {
  const hud = document.querySelector("#hud");
  const still = hud.cloneNode(true), canvases = hud.querySelectorAll("canvas");
  still.querySelectorAll("canvas").forEach((canvas, index) => canvas.getContext("2d").drawImage(canvases[index], 0, 0));
  still.querySelector("#curtain").hidden = !hud.classList.contains("stale");
  hud.after(still);
  hud.hidden = true;
  window.thaw = () => { still.remove(); hud.hidden = false; };
  return true;
}"""


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("install chromium to test the HUD")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--autoplay-policy=no-user-gesture-required"])


@pytest.fixture
def page(browser):
    """It fails a test in which the page logs an error, or asks anyone but its own server for anything."""
    context, errors, urls = browser.new_context(viewport=SIZES["small"], color_scheme="dark"), [], []
    page = context.new_page()
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda line: line.type == "error" and "WebSocket" not in line.text and errors.append(line.text))
    page.on("request", lambda request: urls.append(request.url))
    yield page
    context.close()
    assert not errors
    assert all(url.startswith(("http://127.0.0.1:", "data:")) for url in urls)


@pytest.fixture
def screenshots(page):
    """With CRANEPILOT_SCREENSHOTS set to a folder, saves the page there in both sizes and themes."""

    def save(name, live=True):
        if not (folder := os.environ.get("CRANEPILOT_SCREENSHOTS")):
            return
        page.wait_for_function(
            f"() => document.querySelector('#hud').classList.contains('stale') != {int(live)} && ({FREEZE})()"
        )
        before = page.viewport_size
        for size, viewport in SIZES.items():
            page.set_viewport_size(viewport)
            for theme in ("day", "night"):
                page.evaluate("theme => document.documentElement.dataset.theme = theme", theme)
                page.screenshot(path=Path(folder) / f"{name}-{size}-{theme}.png")
        page.set_viewport_size(before)
        page.evaluate("thaw()")

    return save
