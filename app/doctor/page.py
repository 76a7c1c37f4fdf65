"""Whether the operator's page can tell left from right."""

from cranepilot.app.doctor.finding import Finding, judged
from cranepilot.app.hud.settings import HudSettings


def check_facing(hud: HudSettings) -> Finding:
    if not hud.enabled:
        return Finding("facing", "", "unchecked", "the operator's page is turned off")
    if not hud.facing:
        cure = (
            "set `facing` in [hud] to the spreader's side or end furthest from the operator: left, right, front, rear"
        )
        return judged("facing", "", "it is not set, so the operator's page shows no arrows", cure)
    cure = "under `run`, stand the spreader a little to the operator's right of a box: the page must say Left"
    return Finding("facing", "", "unchecked", f"it is {hud.facing}, which only someone in the cab can confirm", cure)
