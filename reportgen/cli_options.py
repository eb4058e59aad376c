"""The options that several commands share, and the TOML file that may set them."""

import codecs
import logging
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
from click import option

from reportgen.errors import InputError, listed
from reportgen.languages import checked_language
from reportgen.options import EFFORTS, acceptances, check_codes, removals

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)
PLACE = click.Path(path_type=Path)
Decorator = Callable[[Any], Any]


def _set_debug(_: click.Context, __: click.Parameter, debug: bool) -> None:
    if debug:
        logging.getLogger("reportgen").setLevel(logging.DEBUG)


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
    # Like groups, these add to the command line's.
    accept = config.pop("accept", {})
    context.meta["accept"] = accept if isinstance(accept, dict | list) else str(accept)
    run = context.find_root().command.commands["run"]  # type: ignore[attr-defined]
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
        given = value if isinstance(value, list) else [value]
        values = list(map(",".join, removals(given)) if key == "without" else map(str, given))
        if isinstance(option.type, click.Path):
            values = [str(path.parent / one) for one in values]
        elif key == "import":
            values = [_beside(path.parent, one) for one in values]
        context.default_map[str(option.name)] = values if option.multiple else ",".join(values)
    return path


def _beside(folder: Path, module: str) -> str:
    """A module's file in this folder, if that is what the name means."""
    file = folder / (module if module.endswith(".py") else f"{module}.py")
    return str(file) if module.endswith(".py") or file.is_file() else module


def split_commas(_: click.Context, __: click.Parameter, value: str | None) -> list[str]:
    return [part.strip() for part in (value or "").split(",") if part.strip()]


def _removals(_: click.Context, __: click.Parameter, values: Sequence[str]) -> list[list[str]]:
    return [[value] for value in values]


def _acceptances(
    context: click.Context, _: click.Parameter, values: Sequence[str]
) -> dict[tuple[str, str | None], str]:
    return acceptances(context.meta.get("accept", {})) | acceptances(values)


def _groups(context: click.Context, option: click.Parameter, values: Sequence[str]) -> dict[str, list[str]]:
    groups = {
        name.strip(): split_commas(context, option, members) for name, _, members in (v.partition("=") for v in values)
    }
    if not all(name and members for name, members in groups.items()) or len(groups) < len(values):
        raise click.BadParameter("write each group once, as NAME=column,column.")
    return dict(context.meta.get("groups", {})) | groups


def _encoding(_: click.Context, __: click.Parameter, name: str) -> str:
    try:
        "".encode(name)
        return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
    except LookupError as error:
        raise click.BadParameter(f"{name!r} is no encoding. Try cp1252 or utf-16.") from error


def _language(_: click.Context, __: click.Parameter, code: str | None) -> str | None:
    return code and checked_language(code)


def _together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def gate_option(meaning: str, also: Sequence[str] = ()) -> Decorator:
    def codes(context: click.Context, option: click.Parameter, values: Sequence[str]) -> list[str]:
        return check_codes(split_commas(context, option, ",".join(values)), also)

    return option("--fail-on", multiple=True, callback=codes, metavar="CODE,...", help=meaning)


encoding_option = option(
    "--encoding", default="utf-8", callback=_encoding, show_default=True, help="Of CSV and TSV files."
)
debug_option = option(
    "--debug", is_flag=True, expose_value=False, callback=_set_debug, help="Log each stage, and every failure in full."
)
file_options = _together(
    debug_option,
    option(
        "-o", "--output", type=PLACE, multiple=True, metavar="FILE", help="Repeatable; the extension picks the format."
    ),
    option("--templates", type=PLACE, metavar="DIR", help="Templates that replace the built-in ones of the same name."),
    option("--language", callback=_language, metavar="CODE", help="Of the report: en or ru."),
)
report_options = _together(
    file_options,
    option("--slides", type=PLACE, multiple=True, metavar="FILE", help="Also write a short deck, as .pptx or .pdf."),
    option("--slides-template", type=FILE, help="A .pptx or .potx whose masters, fonts and colours the deck takes."),
    option("--docx-template", type=FILE, help="A .docx or .dotx whose styles, headers and page the Word file takes."),
    option("--charts", type=PLACE, metavar="DIR", help="Also write each chart as SVG and PNG."),
    option("--mlflow-run", metavar="ID", help="Also attach the report and its main figures to this MLflow run."),
    option("--title", help="The report's title."),
    option("--author", help="Shown under the title."),
    option("--model-version", help="The model's version or release name, shown in every format."),
    option("--purpose", help="What the model is used for, shown in every format."),
    option("--logo", type=FILE, help="A PNG, JPEG or SVG for the first page."),
    option("--features", type=FILE, help="A table with a row a feature: name, label, description, source, cost, keep."),
    gate_option("Exit 1 if one of these checks is flagged."),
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
    option("--without", multiple=True, callback=_removals, metavar="a,b", help="Price this removal. Repeatable."),
    option(
        "--accept",
        multiple=True,
        callback=_acceptances,
        metavar="CODE[:COL]=REASON",
        help="Record a flag as reviewed. Repeatable.",
    ),
    option("--group-threshold", default=0.5, show_default=True, help="The Ward distance at which columns are grouped."),
    option("--effort", type=click.Choice(list(EFFORTS)), default="standard", show_default=True),
    option("--jobs", "n_jobs", default=-1, help="Cores to use.  [default: all]"),
    option("--scheduler", metavar="ADDRESS", help="Send refits and permutations to this Dask cluster."),
)
reading_options = _together(
    encoding_option,
    option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where a file leaves it open."),
    option("--date-order", type=click.Choice(["dmy", "mdy"]), help="For dates such as 01/02/2024."),
    option("--missing", multiple=True, metavar="WORD", help="Another spelling of a missing value. Repeatable."),
    option("--sheet", metavar="NAME", help="The workbook's sheet, if several hold the columns."),
    option(
        "--skip-footer", type=click.IntRange(0), default=0, metavar="N", help="Leave out the last N rows of each table."
    ),
)
