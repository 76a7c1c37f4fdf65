"""`cranepilot inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cranepilot.app.cli.common import ANSWER_IS_NO, BAD_INPUT, Json, Models, complain, emit, note, progress
from cranepilot.core.errors import InputError

if TYPE_CHECKING:
    from cranepilot.app.survey.findings import Result, Survey

inspect = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Read containers' numbers, or find damage.")

Inputs = Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Images, videos, or folders of them.")]
Csv = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a table for a spreadsheet.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML page with the findings drawn in.")]
Rate = Annotated[float, typer.Option(metavar="HZ", help="How many frames of each second of a video to look at.")]


@inspect.command()
def number(
    images: Inputs,
    rate_hz: Rate = 5,
    csv: Csv = None,
    report: Report = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Read ISO 6346 container numbers. A doubtful read is listed as unconfirmed."""
    from cranepilot.app.survey.findings import NumberSurvey
    from cranepilot.app.survey.inputs import list_inputs

    paths = list_inputs(images)
    results = _survey(NumberSurvey(models, paths), paths, rate_hz, csv, report, as_json)
    raise typer.Exit(
        0 if any(own.group == "numbers" for result in results for own in result.findings) else ANSWER_IS_NO
    )


@inspect.command()
def damage(
    images: Inputs,
    min_score: Annotated[
        float | None, typer.Option(metavar="X", help="Leave out weaker findings, from 0 to 1 [default: the model's].")
    ] = None,
    rate_hz: Rate = 1,
    csv: Csv = None,
    report: Report = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Box dents, holes and rust."""
    from cranepilot.app.survey.findings import DamageSurvey
    from cranepilot.app.survey.inputs import list_inputs

    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError(f"--min-score is {min_score:g}; give a score from 0 to 1")
    _survey(DamageSurvey(models, min_score), list_inputs(images), rate_hz, csv, report, as_json)


def _survey(
    survey: "Survey", paths: list[Path], rate_hz: float, csv: Path | None, report: Path | None, as_json: bool
) -> "list[Result]":
    """Exits if a file was unreadable. However it ends, the files that were finished are reported."""
    from cranepilot.app.survey.findings import survey_files
    from cranepilot.app.survey.tables import json_row, text_line, write_csv
    from cranepilot.core.files import check_writable

    if not 0 < rate_hz <= 1000:
        raise InputError(f"--rate-hz is {rate_hz:g}; give more than 0 and at most 1000 frames a second")
    # In `--csv *.jpg`, the shell makes the first photograph the file to write.
    for option, path, suffixes in (("--csv", csv, (".csv", ".txt")), ("--report", report, (".html", ".htm"))):
        if path and path.suffix.lower() not in suffixes:
            raise InputError(f"{path}: the name for {option} should end in {suffixes[0]}")
    results: list[Result] = []
    check_writable(filter(None, (csv, report)), paths)
    try:
        with progress("Inspecting", len(paths)) as tell:
            for result in survey_files(survey, paths, rate_hz, lambda time_s: tell(len(results), f"at {time_s:.0f} s")):
                results.append(result)
                if result.error:
                    complain(InputError(result.error))
                if as_json or result.findings or not result.error:
                    emit(json_row(survey, result), text_line(survey, result), as_json)
                tell(len(results), "")
    finally:
        if csv and results:
            write_csv(survey, results, csv)
            note(f"Wrote {csv}")
        if report and results:
            from cranepilot.app.survey.page import write_page

            write_page(survey, results, rate_hz, report)
            note(f"Wrote {report}")
    if any(result.error for result in results):
        raise typer.Exit(BAD_INPUT)
    return results
