"""A bench's result as a row, as words and as JUnit XML."""

from dataclasses import asdict
from xml.etree.ElementTree import Element, SubElement

from cranepilot.app.hil.bench import BenchResult, Timing
from cranepilot.app.reports.junit import suites_xml
from cranepilot.app.words import move_text
from cranepilot.controller.settings import PilotSettings
from cranepilot.hal.codec import TIMEOUT_S
from cranepilot.sim.faults.stop import STOP_LIMITS_MS
from cranepilot.sim.scenario import Scenario


def result_row(result: BenchResult) -> dict[str, object]:
    punctuality = result.punctuality
    return asdict(result.move) | {
        "link": result.link.kind,
        "real_time": not punctuality.complaint,
        "yard_lag_ms": round(1000 * punctuality.lag_s, 1),
        "frames_missed_share": round(punctuality.missed_share, 3),
    }


def result_text(result: BenchResult, timing: Timing) -> str:
    return "\n".join([move_text(result.move), *timing_lines(timing)])


def timing_lines(timing: Timing) -> list[str]:
    lines = []
    for name, figures_ms in (("Frame delivered to bytes sent", timing.latency_ms), ("A tick", timing.tick_ms)):
        if figures_ms:
            lines.append("{}: median {p50:g} ms, p99 {p99:g} ms, most {max:g} ms".format(name, **figures_ms))
    if timing.ticks:
        lines.append(f"Late ticks: {timing.late_ticks} of {timing.ticks}")
    return lines


def result_junit(result: BenchResult, timing: Timing, name: str, scenario: Scenario) -> str:
    """A move with faults passes if they begin and it stops safely and in time. No slow computer excuses `unsafe`."""
    move, root = result.move, Element("testsuites", name="cranepilot")
    suite = SubElement(root, "testsuite", name=f"hil {name} over {result.link.kind}")

    def case(title: str, passed: bool, text: str, time_s: float = 0, excusable: bool = True) -> None:
        element = SubElement(suite, "testcase", classname=name, name=title, time=str(time_s))
        if not passed:
            excuse = result.punctuality.complaint if excusable else ""
            SubElement(element, "error" if excuse else "failure", message=excuse or text)
        SubElement(element, "system-out").text = text

    safe = move.outcome != "unsafe"
    passed = safe if scenario.faults else move.outcome == "done"
    case(f"seed {move.seed}", passed, result_text(result, timing), move.wall_s, excusable=safe)
    for fault in dict.fromkeys(fault.name for fault in scenario.faults):
        began = fault not in move.faults_not_begun
        case(f"fault {fault}", began, "It began" if began else "It never began; check its state, job and after_s")
    limits_ms = _stop_limits_ms(result.link.timeout_s, scenario.pilot)
    parts = {fault.kind.part for fault in scenario.faults}
    if move.stop_ms is not None and parts <= set(limits_ms):
        limit_ms = max(limits_ms[part] for part in parts)
        case("stop", move.stop_ms <= limit_ms, f"{move.stop_ms} ms after the fault; wanted {limit_ms} ms or less")
    return suites_xml(root)


def _stop_limits_ms(timeout_s: float, pilot: PilotSettings) -> dict[str, int]:
    """A stop waits for a time-out, so its limit grows by as much as that was raised."""
    link_s, camera_s = timeout_s - TIMEOUT_S, pilot.stale_vision_s - PilotSettings().stale_vision_s
    raised_s = {"link": link_s, "controller": link_s, "camera": camera_s}
    return {part: STOP_LIMITS_MS[part] + max(0, round(1000 * by_s)) for part, by_s in raised_s.items()}
