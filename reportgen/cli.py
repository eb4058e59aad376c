"""Options and exit codes: 0 done, 1 a requested gate or verification failed, 2 bad input, 3 a bug of ours."""

import gc
import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import click
from click import option

from reportgen import commands
from reportgen.cli_errors import WHOLE_PROCESS, OneLineErrors
from reportgen.cli_options import (
    EXISTING,
    FILE,
    analysis_options,
    debug_option,
    encoding_option,
    file_options,
    gate_option,
    reading_options,
    report_options,
    split_commas,
)
from reportgen.errors import InputError
from reportgen.options import LOSSES, Reading, Settings
from reportgen.render.outputs import Outputs


def _only(shape: type, options: dict[str, Any]) -> dict[str, Any]:
    return {field.name: options[field.name] for field in fields(shape) if field.name in options}


def _settings(options: dict[str, Any]) -> Settings:
    return Settings(
        **_only(Settings, options), progress=True, labels=click.get_current_context().meta.get("labels", {})
    )


def _outputs(options: dict[str, Any], *inputs: Path | None) -> Outputs:
    sources = filter(None, [*inputs, options["config"], options["logo"], options["features"]])
    outputs = Outputs.of(
        options["output"],
        options["slides"],
        options["charts"],
        options["templates"],
        sources,
        slides_template=_template(options, "slides_template", ".pptx"),
        docx_template=_template(options, "docx_template", ".docx"),
        mlflow_run=options["mlflow_run"],
    )
    context, jobs = click.get_current_context(), options.get("n_jobs", -1)
    cores = jobs if jobs > 0 else (os.cpu_count() or 1) + 1 + jobs
    if outputs.draws and cores > 1 and context.obj is WHOLE_PROCESS:
        from reportgen.render import vega

        context.with_resource(vega.in_second_process())
    return outputs


def _template(options: dict[str, Any], name: str, suffix: str) -> Path | None:
    """A team's configuration file may name a template that this run has no use for."""
    is_configured = click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.DEFAULT_MAP
    is_used = any(path.suffix.lower() == suffix for path in (*options["output"], *options["slides"]))
    return None if is_configured and not is_used else options[name]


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
    "--classes",
    callback=split_commas,
    metavar="A,B,...",
    help="The labels in the order in which the model numbers them.",
)
@report_options
@analysis_options
@reading_options
@option("--import", "imports", multiple=True, metavar="MODULE", help="A module or .py file that the pickle needs.")
@option("--trust", multiple=True, metavar="TYPE,...", help="Types that a skops file may hold.")
@option("--allow-version-mismatch", is_flag=True, help="Load a model saved by another scikit-learn version.")
def run(model: Path, data: Path, train: Path | None, held_out: bool, **options: Any) -> int:
    """Analyse MODEL on DATA and write report.html (or .pdf, .docx, .json, .md, .csv, .eml).

    Loading a joblib or pickle file runs its code. Take models from others only as skops or native booster files.
    """
    if train and held_out:
        raise InputError("Use --train or --held-out, not both: with --train, DATA is already the held-out set.")
    settings, outputs = _settings(options), _outputs(options, model, data, train)
    outputs.check_pdf()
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
    outputs.check_pdf()
    return 0 if commands.deliver(commands.demo(settings), outputs, options["fail_on"]) else 1


@main.command()
@click.argument("report", type=FILE)
@report_options
@encoding_option
def render(report: Path, **options: Any) -> int:
    """Write a saved REPORT (.json, .html or .pdf) again, without its model or data."""
    outputs = _outputs(options, report)
    restyled = commands.restyled(report, _settings(options), Reading(**_only(Reading, options)))
    return 0 if commands.deliver(restyled, outputs, options["fail_on"]) else 1


@main.command()
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@file_options
@gate_option(
    "Exit 1 if the model got worse beyond chance (worse), or if NEW flags one of these checks.", also=["worse"]
)
def compare(
    old: Path, new: Path, output: Sequence[Path], templates: Path | None, fail_on: Sequence[str], language: str | None
) -> int:
    """Write what changed between two saved reports, to comparison.html (or .pdf, .json, .md)."""
    outputs = Outputs.of(output, templates=templates, inputs=[old, new], comparison=True)
    return 0 if commands.compare(old, new, outputs, fail_on, language) else 1


@main.command()
@click.argument("report", type=FILE)
@click.argument("model", type=EXISTING)
@click.argument("data", type=FILE)
@option("--train", type=FILE, help="Check the training rows too.")
@reading_options
@debug_option
def verify(report: Path, model: Path, data: Path, train: Path | None, **options: Any) -> int:
    """Say whether REPORT was made from MODEL and DATA. The model is hashed, not loaded."""
    from reportgen import verification

    return 0 if verification.verify(report, model, data, train, Reading(**options)) else 1
