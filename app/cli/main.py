"""The `cranepilot` command."""

import atexit
import errno
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from cranepilot.app.cli import (
    align,
    bench,
    calibrate,
    campaign,
    demo,
    doctor,
    evaluate,
    hil,
    init,
    inspect,
    locate,
    plan,
    plc,
    prelabel,
    replay,
    run,
    scenario,
    synth,
    tanker,
    train,
)
from cranepilot.app.cli.common import BAD_INPUT, INTERRUPTED, complain
from cranepilot.core.errors import InputError, is_out_of_memory

_PIPE_CLOSED = 141  # as a shell reports SIGPIPE
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG

cli = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    demo.demo,
    init.init,
    plan.plan,
    doctor.doctor,
    run.run,
    hil.hil,
    replay.replay,
    campaign.campaign,
    scenario.scenario,
    locate.locate,
    align.align,
    synth.synth,
    prelabel.prelabel,
    train.train,
    evaluate.evaluate,
    bench.bench,
):
    cli.command()(command)
cli.add_typer(calibrate.calibrate, name="calibrate")
cli.add_typer(inspect.inspect, name="inspect")
cli.add_typer(plc.plc, name="plc")
cli.add_typer(tanker.tanker, name="tanker")


@cli.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Land a crane's spreader on a shipping container by camera."""
    if version:
        from importlib import metadata

        print(metadata.version("cranepilot"))
        raise typer.Exit


def main() -> None:
    # Our matrices are tiny, and BLAS threads that spin after each would starve the networks and the renderer.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # collecting all that was imported would take a fifth of a short command's time
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file's name need not fit the terminal's encoding, and a closed pipe should show now, not as Python ends.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    with _interruptible() as interruptions:
        try:
            cli()
        except SystemExit as ending:
            # Typer ends a closed pipe with status 1, which a script would take for the answer "no".
            sys.exit(_PIPE_CLOSED if isinstance(ending.__context__, BrokenPipeError) else ending.code)
        except (Exception, KeyboardInterrupt) as error:
            if interruptions:  # a library that is stopped while it loads, or in a callback, raises an error of its own
                sys.exit(INTERRUPTED)
            complain(_as_input_error(error))
            sys.exit(BAD_INPUT)


@contextmanager
def _interruptible() -> Iterator[list[int]]:
    """Ctrl-C and SIGTERM unwind the command, so that it leaves no scratch file. Afterwards they just end Python."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    # A job in a script's background is meant to ignore Ctrl-C.
    numbers = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN]
    for number in numbers:
        signal.signal(number, interrupt)
    try:
        yield received
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _as_input_error(error: BaseException) -> InputError:
    """What the user can cure. Any other error is ours, and keeps its traceback."""
    if is_out_of_memory(error):
        return InputError("out of memory; give smaller files or fewer jobs, or allow it more memory")
    if isinstance(error, InputError):
        return error
    if isinstance(error, OSError) and error.filename:
        return InputError(f"{error.filename}: {error.strerror}; check the path")
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it ends
        return InputError(f"cannot write the output: {error.strerror}; make room, or send it elsewhere")
    raise error
