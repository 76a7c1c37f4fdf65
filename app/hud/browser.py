"""Showing the page to whoever ran the command."""

import os
import sys
import time
import webbrowser

from cranepilot.app.hud.hud import Hud

_PATIENCE_S, _POLL_S = 20.0, 0.05


def open_page(hud: Hud) -> None:
    """Returns once the page is up, so that nothing is missed."""
    if not sys.stdout.isatty():  # a script would wait for as long as the page stayed open
        return
    # Without a desktop, Python would start a text browser in this very terminal.
    if sys.platform == "linux" and not os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
        return
    deadline_s = time.monotonic() + _PATIENCE_S
    if webbrowser.open(hud.url):
        while not hud.viewers and time.monotonic() < deadline_s:
            time.sleep(_POLL_S)
