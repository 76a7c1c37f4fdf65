"""A bench's result as a row, as words and as JUnit XML."""

from dataclasses import asdict
from xml.etree.ElementTree import Element, SubElement

from cranepilot.app.hil.bench import BenchResult
from cranepilot.app.reports.junit import suites_xml
from cranepilot.app.words import move_text
from cranepilot.sim.scenario import Scenario

_STOP_WITHIN_MS = {"link": 200, "controller": 200, "camera": 300}


def result_row(result: BenchResult) -> dict[str, object]:
    punctuality = result.punctuality
    return asdict(result.move) | {
        "link": result.link,
        "tick_ms": result.tick_ms,
        "latency_ms": result.latency_ms,
        "real_time": not punctuality.complaint,
        "yard_lag_ms": round(1000 * punctuality.lag_s, 1),
        "frames_missed_share": round(punctuality.missed_share, 3),
    }


def result_text(result: BenchResult) -> str:
    lines = [move_text(result.move)]
    for name, figures_ms in (("Frame delivered to bytes sent", result.latency_ms), ("A tick", result.tick_ms)):
        if figures_ms:
            lines.append("{}: median {p50:g} ms, p99 {p99:g} ms, most {max:g} ms".format(name, **figures_ms))
    return "\n".join(lines)


def result_junit(result: BenchResult, name: str, scenario: Scenario) -> str:
    """A move with faults passes by stopping safely and in time. A slow computer makes an error, not a failure."""
    move, root = result.move, Element("testsuites", name="cranepilot")
    suite = SubElement(root, "testsuite", name=f"hil {name} over {result.link}")

    def case(title: str, passed: bool, text: str, time_s: float = 0) -> None:
        element = SubElement(suite, "testcase", classname=name, name=title, time=str(time_s))
        if not passed:
            complaint = result.punctuality.complaint
            SubElement(element, "error" if complaint else "failure", message=complaint or text)
        SubElement(element, "system-out").text = text

    passed = move.outcome != "unsafe" if scenario.faults else move.outcome == "done"
    case(f"seed {move.seed}", passed, result_text(result), move.wall_s)
    parts = {fault.kind.part for fault in scenario.faults}
    if move.stop_ms is not None and parts <= set(_STOP_WITHIN_MS):
        limit_ms = max(_STOP_WITHIN_MS[part] for part in parts)
        case("stop", move.stop_ms <= limit_ms, f"{move.stop_ms} ms after the fault; wanted {limit_ms} ms or less")
    return suites_xml(root)
