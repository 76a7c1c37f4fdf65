"""What is heard of the PLC."""

from collections.abc import Iterator
from statistics import fmean

from cranepilot.app.doctor.finding import Finding, failed, judged
from cranepilot.app.doctor.watching import LinkLog
from cranepilot.core.container import HOLE_SPACING_ALONG_M
from cranepilot.hal.messages import Status
from cranepilot.hal.plc.layout import layout_of

_EXPORT = "run `cranepilot plc export`, and load those blocks into the PLC"
_MONITOR = "check the wiring and that the PLC runs its blocks; `cranepilot plc monitor` shows the link live"


def check_link(log: LinkLog) -> Iterator[Finding]:
    if log.newest:
        share = fmean(log.alive)
        text = f"the PLC is heard over {log.name}" + f", but only {min(share, 0.99):.0%} of the time" * (share < 1)
        yield judged("link", "", text, "check the cable, and that the PLC sends every 20 ms" * (share < 1))
        yield judged("protocol", "", f"version {layout_of(Status).version} at both ends")
        if (size_ft := log.newest.size_ft) in HOLE_SPACING_ALONG_M:
            yield judged("size", "", f"the PLC says that the spreader is at {size_ft} ft")
        else:
            cure = "set it to 20, 40 or 45 ft, and wire `spreader_ft` to the telescope's switches"
            yield judged("size", "", f"the PLC gives {size_ft} as the spreader's size", cure)
        text = "nothing was sent, so the PLC may not hear us"
        yield Finding("link", "", "unchecked", text, "`cranepilot plc pattern` sends values that cannot move the crane")
    elif "protocol" in log.refusal:
        yield judged("link", "", f"whole cycles arrive over {log.name}")
        yield judged("protocol", "", f"the PLC's cycles are refused, as {log.refusal}", _EXPORT)
    else:
        if log.refusal:
            yield judged(
                "link", "", f"the last cycle was refused, as {log.refusal}", f"check the byte order; {_EXPORT}"
            )
        else:
            yield failed("link", "", log.problem or f"no whole cycle arrives over {log.name}", _MONITOR)
        yield Finding("protocol", "", "unchecked", "no good cycle has arrived")
