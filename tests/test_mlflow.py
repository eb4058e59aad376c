from pathlib import Path

import pytest
from helpers import STORED, cli, flags, refusal
from mlflow_store import local_store

import reportgen


@pytest.fixture
def mlflow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return local_store(monkeypatch, tmp_path)


def test_the_command_attaches_the_report_with_its_figures(mlflow, stored):
    client = mlflow.MlflowClient()
    run_id = client.create_run("0").info.run_id
    about = "--model-version", "14.2", "--purpose", "Retention\noffers"
    assert cli("render", STORED / "format-1.json", "--mlflow-run", run_id, *about).exit_code == 0
    logged = client.get_run(run_id)
    figures = {name.removeprefix("reportgen."): value for name, value in logged.data.metrics.items()}
    assert (figures["features"], figures["safe_to_drop"], figures["verdict.no_effect"]) == (8, 4, 3)
    assert figures["held_out.accuracy"] == stored.scores.held_out["accuracy"]
    tags = [logged.data.tags[f"reportgen.{name}"] for name in ("model_version", "purpose", "trust")]
    assert tags == ["14.2", "Retention offers", "with_cautions"] and logged.info.status == "RUNNING"
    folder = Path(client.download_artifacts(run_id, "reportgen"))
    assert (folder / "report.html").read_bytes() == Path("report.html").read_bytes()
    assert reportgen.load(folder / "report.json").features == stored.features


def test_python_logs_to_the_active_run_and_starts_none(mlflow, stored):
    with pytest.raises(reportgen.InputError, match="No MLflow run is active"):
        stored.log_to_mlflow()
    with mlflow.start_run() as run:
        stored.log_to_mlflow()
    assert mlflow.get_run(run.info.run_id).data.metrics["reportgen.flags"] == len(flags(stored)) > 0


def test_an_unknown_or_deleted_run_is_refused_before_the_work(mlflow):
    client = mlflow.MlflowClient()
    client.delete_run(deleted := client.create_run("0").info.run_id)
    for run_id, cause in (("0" * 32, "Cannot open"), ("", "Cannot open"), (deleted, "is deleted")):
        result = cli("demo", "--mlflow-run", run_id)
        assert cause in refusal(result) and "Analysing" not in result.stderr
    assert not Path("report.html").exists()
