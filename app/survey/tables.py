"""A file's findings as JSON, as a line for a person, and as rows of a spreadsheet."""

from collections.abc import Iterable
from pathlib import Path

from cranepilot.app.reports.spreadsheet import spreadsheet
from cranepilot.app.survey.findings import Finding, Result, Survey


def json_row(survey: Survey, result: Result) -> dict[str, object]:
    row: dict[str, object] = {"image": str(result.path)}
    # Empty lists beside an error would say that the file was looked at and is clear.
    for group in survey.groups if result.findings or not result.error else ():
        row[group] = [
            {survey.name_key: own.name, "box_px": own.box_px, "score": own.score, **own.in_video}
            for own in result.findings
            if own.group == group
        ]
    return row | ({"error": result.error} if result.error else {})


def text_line(survey: Survey, result: Result) -> str:
    return f"{result.path}: {', '.join(map(described, result.findings)) or survey.nothing}"


def described(finding: Finding) -> str:
    text = f"unconfirmed {finding.name}" if finding.group == "unconfirmed" else f"{finding.name} ({finding.score:.2f})"
    return f"{text} {when(finding)}".strip()


def when(finding: Finding) -> str:
    times = finding.in_video
    if times.get("frames", 1) > 1:
        return f"in {times['frames']} frames from {times['first_s']:.1f} to {times['last_s']:.1f} s"
    return f"at {times['time_s']:.1f} s" if times else ""


def write_csv(survey: Survey, results: Iterable[Result], path: Path) -> None:
    """A row for each finding, and one for each file that has none or has an error."""
    columns = ["image", "status", survey.name_key, "score", "x0_px", "y0_px", "x1_px", "y1_px", *survey.video_keys]
    with spreadsheet(path) as write_row:
        write_row([*columns, "error"])
        for result in results:
            for own in result.findings:
                status = "confirmed" if own.group == "numbers" else own.group
                times = (own.in_video.get(key) for key in survey.video_keys)
                write_row([str(result.path), status, own.name, own.score, *own.box_px, *times, None])
            if result.error or not result.findings:
                blanks = [None] * (len(columns) - 2)
                write_row([str(result.path), "error" if result.error else "none", *blanks, result.error])
