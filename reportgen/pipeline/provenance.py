"""Where a report comes from: hashes, settings, versions and the time."""

import os
import platform
from datetime import UTC, datetime
from importlib import metadata

from reportgen.errors import InputError
from reportgen.fingerprints import Fingerprints
from reportgen.pickle_digest import digest_of_object
from reportgen.problem.problem import Problem
from reportgen.report.results import Fact, Provenance

LIBRARIES = ("feature-reportgen", "scikit-learn", "numpy", "pandas", "scipy", "numba")


def provenance(problem: Problem, fingerprints: Fingerprints) -> Provenance:
    settings = problem.settings
    recorded: dict[str, Fact] = {
        "seed": settings.seed,
        "margin": settings.margin,
        "effort": settings.effort,
        "repeats": settings.work.repeats,
        "scoring": problem.scoring if settings.scoring else None,
        "loss": settings.loss,
        "group_threshold": settings.group_threshold,
        "entity": problem.entity,
        "time": problem.time,
        "offset": problem.loss.offset,
        "weighted": problem.weight_scale is not None,
    }
    versions = {"python": platform.python_version()} | {name: metadata.version(name) for name in LIBRARIES}
    return Provenance(
        created=_creation_time(),
        model_sha256=fingerprints.model,
        model_from_file=fingerprints.model_from_file,
        model_digest=None if fingerprints.model_from_file else digest_of_object(problem.model.estimator),
        data_sha256=fingerprints.data,
        data_file_sha256=fingerprints.data_file,
        training_sha256=fingerprints.training,
        hashed_columns=fingerprints.columns,
        data_columns=fingerprints.data_columns,
        training_columns=fingerprints.training_columns,
        settings=recorded,
        versions=versions | problem.model.final.versions(),
    )


def _creation_time() -> str:
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC)
    except (ValueError, OverflowError, OSError) as error:
        raise InputError(f"SOURCE_DATE_EPOCH must be a whole number of seconds, not {epoch!r}.") from error
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
