"""`cranepilot tanker`."""

import re
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from cranepilot.app.cli.common import (
    ANSWER_IS_NO,
    BAD_INPUT,
    Json,
    Models,
    Seed,
    complain,
    emit,
    finite,
    note,
    progress,
    unreadable,
)
from cranepilot.app.cli.stopping import deferred_stop
from cranepilot.core.errors import InputError

tanker = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Check a road tanker's loading connections.")

Pairs = Annotated[
    list[str] | None,
    typer.Option("--order", metavar="ARM=COMPARTMENT,...", help="The loading order, as in 1=3,2=1 [default: none]."),
]
Compartments = Annotated[int | None, typer.Option(min=1, max=254, metavar="N", help="How many the truck has.")]


@tanker.command()
def check(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Files or folders.")],
    order: Pairs = None,
    compartments: Compartments = None,
    rules: Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file with a [rules] table.")] = None,
    overlay: Annotated[Path | None, typer.Option(metavar="DIR", help="Save each image with its verdict.")] = None,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Judge the hook-up in still images. The status is 0 only if all are correct."""
    from cranepilot.app.depot.findings import order_of
    from cranepilot.app.depot.picture import annotated
    from cranepilot.app.depot.rows import judgement_row, judgement_text
    from cranepilot.app.depot.settings import read_rules
    from cranepilot.app.threads import inference_threads
    from cranepilot.app.wiring import copy_names
    from cranepilot.hal.cameras.files import list_images, read_image, write_image
    from cranepilot.vision.inspection.hookup import Rules
    from cranepilot.vision.inspection.tanker import TankerChecker

    bay_rules = read_rules(rules) if rules else Rules()
    wanted = order_of(_pairs(order, compartments), compartments or 0, bay_rules)
    paths, checker, status = list_images(images), TankerChecker(bay_rules, models, inference_threads()), 0
    with progress("Checking", len(paths)) as report:
        for done, (path, name) in enumerate(zip(paths, copy_names(paths), strict=True), 1):
            try:
                image = read_image(path)
            except InputError as error:
                status = BAD_INPUT
                unreadable(path, error, as_json)
                continue
            judgement = checker.check(image, wanted)
            status = max(status, 0 if judgement.verdict == "correct" else ANSWER_IS_NO)
            if overlay:
                write_image(overlay / f"{name}.overlay.jpg", annotated(image, judgement, wanted, ""))
            emit({"image": str(path), **judgement_row(judgement)}, f"{path}: {judgement_text(judgement)}", as_json)
            report(done, "")
    raise typer.Exit(status)


@tanker.command()
def serve(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The bay's settings.")], as_json: Json = False
) -> None:
    """Watch a bay's camera and answer the depot's main system over UDP, until SIGTERM or Ctrl-C."""
    with deferred_stop() as should_stop:
        from cranepilot.app.depot import service
        from cranepilot.app.depot.settings import read_bay
        from cranepilot.app.journal import Journal
        from cranepilot.app.threads import inference_threads
        from cranepilot.core.files import named_in
        from cranepilot.vision.inspection.tanker import TankerChecker

        bay, folder = read_bay(config), config.parent
        checker = TankerChecker(bay.rules, bay.models and named_in(folder, str(bay.models)), inference_threads())
        with Journal(lambda row: emit(row, "{time}  {state:9} {text}".format_map(row), as_json)) as journal:
            service.serve(bay, folder, checker.check, journal, should_stop)


@tanker.command()
def ask(
    request: Annotated[
        Literal["status", "start", "result", "pause", "resume", "stop", "sync"],
        typer.Argument(metavar="REQUEST", help="status, start, result, pause, resume, stop or sync."),
    ],
    load: Annotated[int | None, typer.Option(min=1, max=2**64 - 1, metavar="N", help="The load's id.")] = None,
    order: Pairs = None,
    compartments: Compartments = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The service's computer.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N")] = 8760,
    timeout_s: Annotated[float, typer.Option(min=0.01, max=4, callback=finite, help="For each try.")] = 0.25,
    tries: Annotated[int, typer.Option(min=1, max=100, metavar="N")] = 8,
    as_json: Json = False,
) -> None:
    """Send the service one request, as the depot's main system would.

    The status is 1 for no answer, a refusal, or a result that is not correct. `sync` sends this computer's time.
    """
    from cranepilot.app.depot.client import Client, NoAnswer
    from cranepilot.app.depot.messages import Kind, Outcome
    from cranepilot.app.depot.rows import reply_row, reply_text

    kind, pairs = Kind[request.upper()], _pairs(order, compartments)
    if (kind in (Kind.STATUS, Kind.SYNC)) != (load is None):
        raise InputError(f"--load: {request} {'takes none; leave it out' if load else 'needs one; give its id'}")
    if pairs and kind is not Kind.START:
        raise InputError(f"--order: {request} takes none; give it to start")
    try:
        with Client(host, port, timeout_s, tries) as client:
            if load is None:
                reply = client.sync() if kind is Kind.SYNC else client.status()
            elif kind is Kind.START:
                reply = client.start(load, pairs, compartments or 0)
            else:
                reply = client.result(load) if kind is Kind.RESULT else client.command(kind, load)
    except NoAnswer as error:
        complain(error)
        raise typer.Exit(ANSWER_IS_NO) from None
    emit(reply_row(reply), reply_text(reply), as_json)
    if reply.outcome is not Outcome.DONE or (reply.result and reply.result.verdict != "correct"):
        raise typer.Exit(ANSWER_IS_NO)


@tanker.command()
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the result images go.")] = Path("tanker-demo"),
    seed: Seed = 0,
    models: Models = None,
    as_json: Json = False,
) -> None:
    """Play a right and a wrong hook-up through the real service, with a rendered camera."""
    from cranepilot.app.depot.client import NoAnswer
    from cranepilot.app.depot.demo import play
    from cranepilot.app.depot.rows import reply_row, reply_text
    from cranepilot.core.files import check_writable

    check_writable([out / "result.jpg"], ())
    note("Rendering the bay, and starting the service")
    status = 0
    try:
        with closing(play(out, seed, models)) as steps:
            for step in steps:
                row = {"scene": step.scene, "as_expected": step.as_expected, **reply_row(step.reply)}
                lines = [step.scene, *reply_text(step.reply).splitlines()]
                emit(row, "\n    ".join(lines if step.as_expected else [*lines, "NOT AS EXPECTED"]), as_json)
                status = status if step.as_expected else ANSWER_IS_NO
    except NoAnswer as error:
        complain(error)
        raise typer.Exit(ANSWER_IS_NO) from None
    note(f"The annotated images are in {out}")
    raise typer.Exit(status)


def _pairs(order: list[str] | None, compartments: int | None) -> tuple[tuple[int, int], ...] | None:
    from cranepilot.app.depot.wire import MOST_ARMS, MOST_NUMBER

    if not order:
        if compartments:
            raise InputError("--compartments: it belongs to an order; give --order too")
        return None
    pairs = []
    for part in ",".join(order).split(","):
        found = re.fullmatch(r"\s*(\d{1,3})\s*[=:]\s*(\d{1,3})\s*", part)
        if not found or max(int(found[1]), int(found[2])) > MOST_NUMBER:
            raise InputError(f"--order: cannot read {part[:40]!r}; write each arm and its compartment, as in 1=3,2=1")
        pairs.append((int(found[1]), int(found[2])))
    if len(pairs) > MOST_ARMS:
        raise InputError(f"--order: it names {len(pairs)} arms; give at most {MOST_ARMS}")
    return tuple(pairs)
