"""How a command ends: one line and an exit code for each way in which it can fail."""

import io
import logging
import sys
import traceback
from typing import Any

import click

from reportgen.errors import InputError

OUR_BUG = "This is a fault in reportgen, not in your input. Please report it with the lines above."

log = logging.getLogger("reportgen")


class ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(f"{record.levelname.capitalize()}: {self.format(record)}", err=True)


class OneLineErrors(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        kwargs["standalone_mode"] = False
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show every name
        handler, level = ToStandardError(), log.level
        log.addHandler(handler)
        try:
            sys.exit(super().main(*args, **kwargs))
        except click.exceptions.NoArgsIsHelpError as error:
            message, code = error.format_message(), 2
        except (InputError, click.ClickException) as error:
            log.debug("The input was refused here:", exc_info=True)
            text = error.format_message() if isinstance(error, click.ClickException) else str(error)
            message, code = "Error: " + " ".join(text.split()), 2
        except click.Abort:
            message, code = "Stopped.", 130
        except Exception:
            message, code = traceback.format_exc() + OUR_BUG, 3
        finally:
            log.removeHandler(handler)
            log.setLevel(level)
        click.echo(message, err=True)
        sys.exit(code)
