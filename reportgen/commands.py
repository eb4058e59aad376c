"""What each command does, once its options are known to be sound. Heavy libraries load only as they are needed."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reportgen.languages import translations
from reportgen.options import Reading, Settings
from reportgen.progress import showing
from reportgen.render import tracking
from reportgen.render.outputs import Outputs

if TYPE_CHECKING:
    from reportgen.documents import Report
    from reportgen.models.bundles import Bundle
    from reportgen.problem.given import Given
    from reportgen.render.templating import Writer


def run(
    model_path: Path,
    table_paths: Sequence[Path],
    roles: dict[str, str | None],
    held_out: bool,
    classes: Sequence[str] | None,
    loading: dict[str, Any],
    reading: Reading,
    settings: Settings,
) -> "Report":
    with showing(translations(settings.language), label="Reading the files"):
        from reportgen.hashes import file_sha256
        from reportgen.models.files import Loading, load_model
        from reportgen.problem.given import Given
        from reportgen.problem.matching import usable

        model = usable(load_model(model_path, Loading(**loading)))
        tables = [Given.read(path, model, reading, **roles) for path in table_paths]
    return _analysed(model, tables, held_out, classes, settings, file_sha256(model_path))


def demo(settings: Settings) -> "Report":
    from reportgen.demo import TARGET, churn_case
    from reportgen.models.bundles import Bundle
    from reportgen.problem.given import Given

    forest, *frames = churn_case(settings.seed)
    return _analysed(
        Bundle(forest), [Given.of(frame, "demo", target=TARGET) for frame in frames], False, None, settings, None
    )


def _analysed(
    model: "Bundle",
    tables: list["Given"],
    held_out: bool,
    classes: Sequence[str] | None,
    settings: Settings,
    file_hash: str | None,
) -> "Report":
    from reportgen import api
    from reportgen.hashes import model_sha256
    from reportgen.render.templating import input_notes

    problem, hashes = api.prepare(model, tables, held_out, classes, settings)
    tables.clear()  # the tables as read may be as large again as the problem
    notes = input_notes(problem.notes, problem.loss, len(problem.rows), len(problem.variables), settings.language)
    click.echo(notes, err=True, nl=False)
    return api.run(problem, hashes, file_hash or model_sha256(model.estimator), from_file=file_hash is not None)


def restyled(path: Path, settings: Settings, reading: Reading) -> "Report":
    from reportgen.documents import load
    from reportgen.report.logo import logo_uri

    report = load(path) if settings.features is None else _described(load(path), settings.features, reading)
    changes = {name: getattr(settings, name) for name in ("title", "author", "model_version", "purpose", "language")}
    changes["logo"] = logo_uri(settings.logo)
    labels = report.labels | dict(settings.labels)
    return report.model_copy(update={name: value for name, value in changes.items() if value} | {"labels": labels})


def _described(report: "Report", path: Path, reading: Reading) -> "Report":
    """Only the table's words apply: its sources, costs and keeps would need a new analysis."""
    from reportgen.problem import listing
    from reportgen.problem.names import Names
    from reportgen.tables.feature_list import read_feature_list

    columns: dict[str, list[str]] = {}
    for feature in report.features:
        columns.setdefault(feature.variable, []).append(feature.name)
    names = Names(columns)
    entries = listing.matched_entries(read_feature_list(path, reading), names)
    said = listing.descriptions(entries, names)
    features = [f.model_copy(update={"description": said.get(f.variable, f.description)}) for f in report.features]
    return report.model_copy(update={"labels": report.labels | listing.labels(entries), "features": features})


def deliver(report: "Report", outputs: Outputs, fail_on: Sequence[str]) -> bool:
    """Write the report and print its verdicts. Returns whether the requested checks held."""
    from reportgen.render.templating import Writer
    from reportgen.report.comparison import raised_codes

    writer = Writer(report, outputs.templates)
    failed = [code for code in raised_codes(report) if code in fail_on]
    summary = writer.render("terminal.j2", "text", failed=failed)
    with showing(translations(report.language), label="Writing the report"):
        outputs.write(report, writer)
    click.echo(summary, nl=False)
    _say_written(outputs, writer)
    if outputs.mlflow_run is not None:
        tracking.log(writer, outputs.mlflow_run)
        click.echo(writer.macros("words.j2").logged(outputs.mlflow_run), err=True)
    return not failed


def compare(old: Path, new: Path, outputs: Outputs, fail_on: Sequence[str], language: str | None) -> bool:
    from reportgen import documents
    from reportgen.render.templating import Writer

    changes = documents.compare(documents.load(old), documents.load(new), language)
    writer = Writer(changes, outputs.templates)
    outputs.write(changes, writer)
    click.echo(writer.render("comparison.md.j2", "text"), nl=False)
    _say_written(outputs, writer)
    if failed := changes.failures(*fail_on):
        click.echo(writer.macros("words.j2").failed_on(failed))
    return not failed


def _say_written(outputs: Outputs, writer: "Writer") -> None:
    paths = [str(path) for path in (*outputs.documents, outputs.charts) if path]
    click.echo(writer.macros("words.j2").wrote(paths), err=True)
