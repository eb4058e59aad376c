"""A report attached to an MLflow run. MLflow's own settings say where the store is."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from reportgen.errors import InputError, first_line
from reportgen.render.extras import require

if TYPE_CHECKING:
    from reportgen.render.templating import Writer
    from reportgen.report.document import Report

PREFIX = "reportgen"
LONGEST_TAG = 5000  # what every store takes


def checked_run(run_id: str | None) -> str:
    """The id of a run that can be logged to; with None, that of the active run."""
    mlflow = _mlflow()
    if run_id is None:
        if mlflow.active_run() is None:
            raise InputError("No MLflow run is active. Call this inside mlflow.start_run(), or give a run's id.")
        return str(mlflow.active_run().info.run_id)
    with _blaming_store(f"Cannot open the MLflow run {run_id!r}. Check its id and MLFLOW_TRACKING_URI"):
        stage = mlflow.MlflowClient().get_run(run_id).info.lifecycle_stage
    if stage != "active":
        raise InputError(f"The MLflow run {run_id!r} is deleted. Restore it, or give another.")
    return run_id


def log(writer: "Writer", run_id: str) -> None:
    from reportgen.render import html, spreadsheet

    report, client = writer.view.report, _mlflow().MlflowClient()
    files = {
        "report.html": html.page(writer, "report.html").encode(),
        "report.json": report.model_dump_json(indent=1).encode(),
        "features.csv": spreadsheet.feature_table(report),
    }
    metrics, tags = _metrics(report), _tags(report)
    with tempfile.TemporaryDirectory() as folder, _blaming_store(f"Cannot log to the MLflow run {run_id!r}"):
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        client.log_artifacts(run_id, folder, PREFIX)
        for name, value in metrics.items():
            client.log_metric(run_id, f"{PREFIX}.{name}", value, synchronous=True)
        for name, text in tags.items():
            client.set_tag(run_id, f"{PREFIX}.{name}", text[:LONGEST_TAG], synchronous=True)


def _metrics(report: "Report") -> dict[str, float]:
    """No feature's name is part of a key: stores refuse most punctuation, and runs should be comparable."""
    from reportgen.report.results import Verdict

    variables = {feature.variable: feature for feature in report.features}.values()
    verdicts, flagged = Counter(f.verdict for f in variables), [c for c in report.checks if c.status == "flagged"]
    figures: dict[str, float] = {
        "features": len(variables),
        "safe_to_drop": sum(f.action == "remove" for f in variables),
        "flags": len(flagged),
        "serious_flags": sum(check.serious for check in flagged),
    }
    figures |= {f"verdict.{verdict}": verdicts[verdict] for verdict in get_args(Verdict)}
    figures |= {"held_out." + re.sub(r"\W", "_", name): score for name, score in report.scores.held_out.items()}
    if report.ladder:
        figures["core_size"] = len(report.core)
    if skill := report.scores.skill:
        figures |= {"skill": skill.estimate, "skill_low": skill.low, "skill_high": skill.high}
    return figures


def _tags(report: "Report") -> dict[str, str]:
    from reportgen.render.formats import printable

    tags = {
        "trust": report.trust,
        "advice": report.advice,
        "flagged": ",".join(check.code for check in report.checks if check.status == "flagged"),
        "model_version": report.model_version,
        "purpose": report.purpose,
        "model_sha256": report.provenance.model_sha256,
        "data_sha256": report.provenance.data_sha256,
    }
    return {name: printable(text) for name, text in tags.items() if text is not None}


def _mlflow() -> Any:
    return require("mlflow", "mlflow-skinny", "Logging to MLflow")


@contextmanager
def _blaming_store(message: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each kind of store raises its own types
        raise InputError(f"{message} ({first_line(error)}).") from error
