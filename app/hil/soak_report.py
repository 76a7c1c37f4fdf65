"""A soak's checks, and its moves and its result as rows, as words and as JUnit XML."""

import math
from collections import Counter
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from cranepilot.app.hil.footprint import FEWEST_MOVES, Footprint, Trend, trend
from cranepilot.app.hil.report import result_row, timing_lines
from cranepilot.app.hil.soak import Lap, Tally
from cranepilot.app.reports.junit import suites_xml
from cranepilot.app.words import move_text

_MOST_NOT_DONE = 20  # moves in a row


class Check(NamedTuple):
    name: str
    passed: bool
    text: str
    judged: bool = True  # False if the soak was too short for it to fail


def checks(tally: Tally) -> list[Check]:
    seeds = ", ".join(map(str, tally.unsafe_seeds))
    since_done, landed = tally.since_done, tally.since_done < tally.moves
    faulted, long = tally.faulted.total(), tally.is_long_enough
    broken = tally.broken_off or ("" if tally.timing.ticks else "the controller did not stop cleanly at the end")
    kept_mb, budget_mb = tally.recorded_mb, tally.budget_mb
    kept = f"{kept_mb:.1f} MB kept" + (f", of a budget of {budget_mb:g} MB" if budget_mb else "")
    return [
        Check("lasts", not broken, broken or "it was not broken off"),
        Check("safe", not seeds, f"unsafe at seed {seeds}" if seeds else "no move was unsafe"),
        Check("lands", since_done < _MOST_NOT_DONE, f"{since_done} moves since the last was done", long or landed),
        Check("faults", bool(faulted) or not long, f"a fault began in {faulted} moves", long or bool(faulted)),
        Check("parts", not tally.troubles, "; ".join(tally.troubles) or "the search, recorder and HUD had no trouble"),
        Check("recording", 0 < kept_mb <= (budget_mb or math.inf), kept),
        Check("viewer", not tally.unwatched, f"{tally.views} views, and {tally.unwatched} moves with none"),
        *(_process_check(name, each, long) for name, each in _trends(tally).items()),
    ]


def lap_row(lap: Lap) -> dict[str, object]:
    return result_row(lap.result) | {
        "fault": lap.fault and lap.fault.model_dump(mode="json", exclude_defaults=True),
        "elapsed_s": round(lap.elapsed_s, 1),
        "processes": {name: _figures(each) for name, each in lap.processes.items()},
    }


def lap_text(lap: Lap) -> str:
    fault = f" [{lap.fault.name} in {lap.fault.state}]" if lap.fault else ""
    return f"{lap.elapsed_s / 60:5.1f} min  {move_text(lap.result.move)}{fault}"


def soak_row(tally: Tally) -> dict[str, object]:
    return {
        "soak_min": round(tally.elapsed_s / 60, 1),
        "moves": tally.moves,
        "faultless": tally.faultless,
        "faulted": tally.faulted,
        "not_real_time": tally.not_real_time,
        "views": tally.views,
        **tally.timing._asdict(),
        "processes": {
            name: {"start": _figures(each.start), "end": _figures(each.end)} for name, each in _trends(tally).items()
        },
        "recorded_mb": round(tally.recorded_mb, 1),
        "growth_judged": tally.is_long_enough,
        "failed": [f"{check.name}: {check.text}" for check in checks(tally) if not check.passed],
    }


def soak_text(tally: Tally) -> str:
    lines = [
        f"{tally.moves} moves in {tally.elapsed_s / 60:.1f} min; real time was not kept in {tally.not_real_time}",
        f"With no fault: {_outcomes(tally.faultless)}",
        f"With a fault: {_outcomes(tally.faulted)}",
        *timing_lines(tally.timing),
        *(f"{_verdict(check):7} {check.name}: {check.text}" for check in checks(tally)),
    ]
    return "\n".join(lines)


def soak_junit(tally: Tally, name: str) -> str:
    root = Element("testsuites", name="cranepilot")
    suite = SubElement(root, "testsuite", name=f"soak of {name}")
    for check in checks(tally):
        case = SubElement(suite, "testcase", classname=name, name=check.name, time="0")
        if not check.passed:
            SubElement(case, "failure", message=check.text)
        elif not check.judged:
            SubElement(case, "skipped", message=f"it is judged from {FEWEST_MOVES} moves")
        SubElement(case, "system-out").text = check.text
    return suites_xml(root)


def _verdict(check: Check) -> str:
    return ("ok" if check.judged else "skipped") if check.passed else "FAILED"


def _trends(tally: Tally) -> dict[str, Trend]:
    return {name: trend(samples, tally.moves) for name, samples in tally.samples.items()}


def _process_check(name: str, each: Trend, judged: bool) -> Check:
    start, end, grown = each.start, each.end, each.grown if judged else []
    verdict = "flat" if judged else f"growth is judged from {FEWEST_MOVES} moves"
    if grown or not each.lasted:
        verdict = f"{' and '.join(grown)} grew" if grown else "it did not last from the first move to the last"
    text = f"{start.memory_mb:.0f} to {end.memory_mb:.0f} MB, {start.files} to {end.files} open files"
    text = f"{text}, {start.threads} to {end.threads} threads; {verdict}"
    return Check(name, each.lasted and not grown, text, judged)


def _figures(footprint: Footprint) -> dict[str, float]:
    return {"memory_mb": footprint.memory_mb, "files": footprint.files, "threads": footprint.threads}


def _outcomes(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()) or "none"
