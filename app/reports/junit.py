"""JUnit XML: a test for each check and each move. It holds a failure exactly when the campaign fails."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from cranepilot.app.reports.text import check_text
from cranepilot.app.words import move_text
from cranepilot.sim.campaign.trial import Trial

# XML 1.0 cannot hold these, even escaped.
_ILLEGAL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(trial: Trial) -> str:
    name, root = trial.campaign.name, Element("testsuites", name="cranepilot")
    checks, moves = (SubElement(root, "testsuite", name=f"{name} {part}") for part in ("checks", "moves"))
    for check in trial.checks:
        if check.wanted:
            case = SubElement(checks, "testcase", classname=name, name=check.name, time="0")
            if not check.passed:
                SubElement(case, "failure", message=check_text(check))
            SubElement(case, "system-out").text = check_text(check)
    for move in trial.moves:
        case = SubElement(moves, "testcase", classname=name, name=f"seed {move.seed}", time=str(move.wall_s))
        if move.outcome != "done":
            # A harmless miss fails a build only through the rates.
            tag = "failure" if move.outcome == "unsafe" else "skipped"
            SubElement(case, tag, message=f"{move.outcome}: {move.reason}").text = trial.campaign.command(move.seed)
        # Jenkins and GitLab offer a file that is named in this way.
        attached = f"\n[[ATTACHMENT|{trial.recordings[move.seed]}]]" if move.seed in trial.recordings else ""
        SubElement(case, "system-out").text = move_text(move) + attached
    return suites_xml(root)


def suites_xml(root: Element) -> str:
    """Each suite gets its counts."""
    for suite in root:
        for count, tag in {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}.items():
            suite.set(count, str(len(list(suite.iter(tag)))))
    indent(root)
    return _ILLEGAL.sub("\ufffd", tostring(root, encoding="unicode")) + "\n"
