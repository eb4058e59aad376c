"""How a command ends: one line and an exit code for each way in which it can fail."""

import atexit
import gc
import logging
import signal
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from reportgen.beside import NeedsVersions
from reportgen.errors import InputError, first_line
from reportgen.streams import forgiving_streams

OUR_BUG = "This is a fault in reportgen, not in your input. Please report it with the lines above."
NO_MEMORY = "Error: There is not enough memory. Give fewer rows or columns, or lower --jobs or --effort."
SAVED_REPORTS = ("report", "old", "new")  # the arguments that name one
WHOLE_PROCESS = object()  # as a context's `obj`: the command was not called by a program that goes on afterwards

log = logging.getLogger("reportgen")


class Terminated(BaseException):
    """SIGTERM, as an exception, so that workers are stopped and half-written files removed."""


class ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(f"{record.levelname.capitalize()}: {self.format(record)}", err=True)


class BlamingEdits(click.Command):
    """Figures that were edited can contradict each other in endless ways, and a failure on them is no bug of ours."""

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (InputError, click.ClickException, MemoryError):
            raise
        except Exception as error:
            from reportgen.report import seal, storage

            for path in filter(None, map(context.params.get, SAVED_REPORTS)):
                if (state := seal.state(storage.read(path))) != "intact":
                    edited = "has been edited" if state == "edited" else "seems to have been edited"
                    raise InputError(
                        f"{path.name} {edited}, and its parts no longer fit together ({first_line(error)}). "
                        "Use a copy as reportgen wrote it."
                    ) from error
            raise


class OneLineErrors(click.Group):
    command_class = BlamingEdits

    def main(self, args: Sequence[str] | None = None, *others: Any, **options: Any) -> NoReturn:
        options["standalone_mode"] = False
        if args is None:
            options["obj"] = WHOLE_PROCESS
            # On its way out, Python would search a million objects for cycles, several times over.
            atexit.register(gc.freeze)
        with forgiving_streams(), _logging_to_standard_error():
            try:
                with _stopping_on_sigterm():
                    sys.exit(super().main(args, *others, **options))
            except click.exceptions.NoArgsIsHelpError as error:
                message, code = error.format_message(), 2
            except (InputError, click.ClickException) as error:
                log.debug("The input was refused here:", exc_info=True)
                text = error.format_message() if isinstance(error, click.ClickException) else str(error)
                message, code = "Error: " + " ".join(text.split()), 2
                if isinstance(error, NeedsVersions):
                    message += " " + error.command(sys.argv[1:] if args is None else args)
            except MemoryError:
                log.debug("Memory ran out here:", exc_info=True)
                message, code = NO_MEMORY, 2
            except click.Abort:
                message, code = "Stopped.", 128 + signal.SIGINT
            except Terminated:
                message, code = "Stopped.", 128 + signal.SIGTERM
            except Exception:
                message, code = traceback.format_exc() + OUR_BUG, 3
            click.echo(message, err=True)
        sys.exit(code)


@contextmanager
def _logging_to_standard_error() -> Iterator[None]:
    handler, level = ToStandardError(), log.level
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def _stopping_on_sigterm() -> Iterator[None]:
    def stop(*_: object) -> None:
        raise Terminated

    if threading.current_thread() is not threading.main_thread():  # which alone may handle signals
        yield
        return
    earlier = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)
