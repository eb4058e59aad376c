"""Options and exit codes: 0 done, 1 a requested gate or verification failed, 2 bad input, 3 a bug of ours."""

import codecs
import gc
import io
import logging
import sys
import tomllib
import traceback
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from reportgen import commands
from reportgen.errors import InputError, listed
from reportgen.options import CHECK_CODES, EFFORTS, LOSSES, Reading, Settings
from reportgen.render.outputs import Outputs

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)
PLACE = click.Path(path_type=Path)
Decorator = Callable[[Any], Any]
OUR_BUG = "This is a fault in reportgen, not in your input. Please report it with the lines above."

log = logging.getLogger("reportgen")


class ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(f"{record.levelname.capitalize()}: {self.format(record)}", err=True)


def _set_debug(_: click.Context, __: click.Parameter, debug: bool) -> None:
    if debug:
        log.setLevel(logging.DEBUG)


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


def _read_config(context: click.Context, _: click.Parameter, path: Path | None) -> Path | None:
    """The file's keys are the long options. They become defaults, so the command line wins."""
    if path is None:
        return None
    try:
        config = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path.name} is not valid TOML: {error}.") from error
    labels, groups = config.pop("labels", {}), config.pop("groups", {})
    if (
        not isinstance(labels, dict)
        or not isinstance(groups, dict)
        or not all(isinstance(v, list) for v in groups.values())
    ):
        raise InputError(f'In {path.name}, [labels] holds column = "Label" and [groups] holds name = ["a", "b"].')
    context.meta["labels"] = {name: str(label) for name, label in labels.items()}
    context.meta["groups"] = {name: list(map(str, members)) for name, members in groups.items()}
    known = {
        flag.lstrip("-"): option for option in run.params if isinstance(option, click.Option) for flag in option.opts
    }
    if unknown := [key for key in config if key.replace("_", "-") not in known]:
        raise InputError(
            f"{path.name} has unknown settings: {listed(unknown)}. Its keys are the options of reportgen run."
        )
    context.default_map = {}
    for key, value in config.items():
        option = known[key.replace("_", "-")]
        values = [str(one) for one in (value if isinstance(value, list) else [value])]
        if isinstance(option.type, click.Path):
            values = [str(path.parent / one) for one in values]
        context.default_map[str(option.name)] = values if option.multiple else ",".join(values)
    return path


def _split(_: click.Context, __: click.Parameter, value: str | None) -> list[str]:
    return [part.strip() for part in (value or "").split(",") if part.strip()]


def _check_codes(context: click.Context, option: click.Parameter, values: Sequence[str]) -> list[str]:
    codes = _split(context, option, ",".join(values))
    if unknown := [code for code in codes if code not in CHECK_CODES]:
        raise click.BadParameter(f"{listed(unknown)} is no check. The checks are {', '.join(CHECK_CODES)}.")
    return codes


def _groups(context: click.Context, option: click.Parameter, values: Sequence[str]) -> dict[str, list[str]]:
    groups = {name.strip(): _split(context, option, members) for name, _, members in (v.partition("=") for v in values)}
    if not all(name and members for name, members in groups.items()) or len(groups) < len(values):
        raise click.BadParameter("write each group once, as NAME=column,column.")
    return dict(context.meta.get("groups", {})) | groups


def _encoding(_: click.Context, __: click.Parameter, name: str) -> str:
    try:
        "".encode(name)
        return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
    except LookupError as error:
        raise click.BadParameter(f"{name!r} is no encoding. Try cp1252 or utf-16.") from error


def _together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


option = click.option
debug_option = option(
    "--debug", is_flag=True, expose_value=False, callback=_set_debug, help="Log each stage, and every failure in full."
)
file_options = _together(
    debug_option,
    option(
        "-o", "--output", type=PLACE, multiple=True, metavar="FILE", help="Repeatable; the extension picks the format."
    ),
    option("--templates", type=PLACE, metavar="DIR", help="Templates that replace the built-in ones of the same name."),
)
report_options = _together(
    file_options,
    option("--slides", type=PLACE, metavar="FILE.pdf", help="Also write a short 16:9 deck."),
    option("--charts", type=PLACE, metavar="DIR", help="Also write each chart as SVG and PNG."),
    option("--title", help="The report's title."),
    option("--author", help="Shown under the title."),
    option("--logo", type=FILE, help="A PNG, JPEG or SVG for the first page."),
    option(
        "--fail-on",
        multiple=True,
        callback=_check_codes,
        metavar="CODE,...",
        help="Exit 1 if one of these checks is flagged.",
    ),
    option(
        "--config", type=FILE, callback=_read_config, is_eager=True, help="A TOML file of options and feature labels."
    ),
)
analysis_options = _together(
    option("--seed", default=0, show_default=True),
    option("--margin", default=0.01, show_default=True, help="The smallest share worth caring about."),
    option("--scoring", metavar="NAME", help="A scikit-learn scorer to show instead of the model's loss."),
    option(
        "--group", "groups", multiple=True, callback=_groups, metavar="NAME=a,b", help="Declare a group. Repeatable."
    ),
    option("--group-threshold", default=0.5, show_default=True, help="The Ward distance at which columns are grouped."),
    option("--effort", type=click.Choice(list(EFFORTS)), default="standard", show_default=True),
    option("--jobs", "n_jobs", default=-1, help="Cores to use.  [default: all]"),
    option("--scheduler", metavar="ADDRESS", help="Send refits and permutations to this Dask cluster."),
)
reading_options = _together(
    option("--encoding", default="utf-8", callback=_encoding, show_default=True, help="Of CSV and TSV files."),
    option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where a file leaves it open."),
    option("--date-order", type=click.Choice(["dmy", "mdy"]), help="For dates such as 01/02/2024."),
    option("--missing", multiple=True, metavar="WORD", help="Another spelling of a missing value. Repeatable."),
    option("--sheet", metavar="NAME", help="The workbook's sheet, if several hold the columns."),
    option(
        "--skip-footer", type=click.IntRange(0), default=0, metavar="N", help="Leave out the last N rows of each table."
    ),
)


def _only(shape: type, options: dict[str, Any]) -> dict[str, Any]:
    return {field.name: options[field.name] for field in fields(shape) if field.name in options}


def _settings(options: dict[str, Any]) -> Settings:
    return Settings(
        **_only(Settings, options), progress=True, labels=click.get_current_context().meta.get("labels", {})
    )


def _outputs(options: dict[str, Any], *inputs: Path | None) -> Outputs:
    sources = filter(None, [*inputs, options["config"], options["logo"]])
    return Outputs.of(options["output"], options["slides"], options["charts"], options["templates"], sources)


@click.group(cls=OneLineErrors, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@debug_option
@click.version_option(package_name="feature-reportgen")
def main() -> None:
    """Explain why each low-ranked feature is low: no effect, effect below noise, or absorbed by others."""
    # The libraries hold a million long-lived objects, which the collector would otherwise keep going through.
    gc.set_threshold(200_000)


@main.command()
@click.argument("model", type=EXISTING)
@click.argument("data", type=FILE)
@option("--target", required=True, metavar="COL", help="The column that the model predicts.")
@option("--train", type=FILE, help="The model's training rows; DATA is then the held-out set.")
@option("--held-out", is_flag=True, help="The model has not seen DATA.")
@option("--entity", metavar="COL", help="Rows that share this value are not independent.")
@option("--time", metavar="COL", help="The column that orders the rows in time.")
@option("--weight", metavar="COL", help="Sample weights.")
@option(
    "--offset", metavar="COL", help="An exposure, or a base margin that is added to each prediction before its link."
)
@option("--loss", metavar="NAME", help=f"The loss that the model was fitted for, if it does not say: {LOSSES}.")
@option(
    "--classes", callback=_split, metavar="A,B,...", help="The labels in the order in which the model numbers them."
)
@report_options
@analysis_options
@reading_options
@option("--import", "imports", multiple=True, metavar="MODULE", help="A module or .py file that the pickle needs.")
@option("--trust", multiple=True, metavar="TYPE,...", help="Types that a skops file may hold.")
@option("--allow-version-mismatch", is_flag=True, help="Load a model saved by another scikit-learn version.")
def run(model: Path, data: Path, train: Path | None, held_out: bool, **options: Any) -> int:
    """Analyse MODEL on DATA and write report.html (or .pdf, .json, .md, .csv, .eml).

    Loading a joblib or pickle file runs its code. Take models from others only as skops or native booster files.
    """
    if train and held_out:
        raise InputError("Use --train or --held-out, not both: with --train, DATA is already the held-out set.")
    settings, outputs = _settings(options), _outputs(options, model, data, train)
    roles = {role: options[role] for role in ("target", "entity", "time", "weight", "offset")}
    loading = {name: options[name] for name in ("imports", "trust", "allow_version_mismatch")}
    tables, reading = [train, data] if train else [data], Reading(**_only(Reading, options))
    report = commands.run(model, tables, roles, held_out, options["classes"], loading, reading, settings)
    return 0 if commands.deliver(report, outputs, options["fail_on"]) else 1


@main.command()
@report_options
@analysis_options
def demo(**options: Any) -> int:
    """Train a forest on simulated churn and report on it. Needs no files."""
    settings, outputs = _settings(options), _outputs(options)
    return 0 if commands.deliver(commands.demo(settings), outputs, options["fail_on"]) else 1


@main.command()
@click.argument("report", type=FILE)
@report_options
def render(report: Path, **options: Any) -> int:
    """Write a saved REPORT (.json or .html) again, without its model or data."""
    outputs = _outputs(options, report)
    return 0 if commands.deliver(commands.restyled(report, _settings(options)), outputs, options["fail_on"]) else 1


@main.command()
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@file_options
def compare(old: Path, new: Path, output: Sequence[Path], templates: Path | None) -> None:
    """Write what changed between two saved reports, to comparison.html (or .pdf, .json, .md)."""
    commands.compare(old, new, Outputs.of(output, templates=templates, inputs=[old, new], comparison=True))


@main.command()
@click.argument("report", type=FILE)
@click.argument("model", type=EXISTING)
@click.argument("data", type=FILE)
@option("--train", type=FILE, help="Check the training rows too.")
@reading_options
@debug_option
def verify(report: Path, model: Path, data: Path, train: Path | None, **options: Any) -> int:
    """Say whether REPORT was made from MODEL and DATA. The model is hashed, not loaded."""
    return 0 if commands.verify(report, model, data, train, Reading(**options)) else 1
