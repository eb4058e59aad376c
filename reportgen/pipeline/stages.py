"""The order of the stages."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import monotonic

from reportgen.checks import run_checks
from reportgen.cluster import connect
from reportgen.decisions.ladder import unproven
from reportgen.decisions.verdicts import decide
from reportgen.documents import Report
from reportgen.fingerprints import Fingerprints
from reportgen.information import study
from reportgen.languages import translations
from reportgen.parallel import Workers, single_threaded
from reportgen.pipeline.assembly import assemble
from reportgen.pipeline.follow_up import follow_up
from reportgen.pipeline.joining import Measurements, join, naming_units, with_core, with_groups
from reportgen.pipeline.ladder import climb
from reportgen.pipeline.pricing import Pricing
from reportgen.pipeline.provenance import provenance
from reportgen.problem.problem import Problem
from reportgen.progress import Step, doing, showing
from reportgen.reliance.diagnostics import diagnose_model
from reportgen.reliance.held_out import measure_reliance, shuffled_together, subjects
from reportgen.reliance.mismatch import find_mismatches
from reportgen.report.logo import logo_uri

log = logging.getLogger(__name__)


def analyse(problem: Problem, fingerprints: Fingerprints) -> Report:
    settings = problem.settings
    # Either may be refused, which should not wait for the analysis.
    origin, logo = provenance(problem, fingerprints), logo_uri(settings.logo)
    shown = showing(translations(settings.language), label="Studying the table", is_wanted=settings.progress)
    with connect(settings.scheduler) as cluster, single_threaded(), shown:
        workers = Workers(settings.n_jobs, cluster)
        with _stage(label="Studying the table"):
            information, reference = study(problem, workers)
        problem = replace(problem, rows=replace(problem.rows, units=information.unit_of_row))
        with _stage(label="Scoring the model"):
            scored = subjects(problem, workers)
            held_out, training = measure_reliance(problem, scored, workers)
        with _stage(label="Refitting the model"):
            diagnostics = diagnose_model(problem, workers)
        measured = Measurements(problem, information, held_out, training, diagnostics)
        with _stage(label="Checking the table against the model"):
            found = find_mismatches(problem, held_out, training, diagnostics, naming_units(information), workers)
        evidence = join(measured, found)
        pricing = Pricing(measured, reference, unproven(evidence), workers)
        with _stage(label="Finding the core"):
            ladder = climb(evidence, reference, pricing, diagnostics.split.train) if evidence.has_shares else None
        with _stage(label="Measuring the core"):
            placed = reference.beside_core(ladder.core, workers) if ladder else {}
            groups = reference.groups(placed, workers)
            held_out = shuffled_together(held_out, problem, scored, [group.members for group in groups], workers)
        measured = replace(measured, held_out=held_out)
        evidence = with_groups(with_core(evidence, measured, placed), measured, groups)
        evidence = replace(evidence, divergences=ladder.held_back if ladder else ())
        checks = run_checks(evidence)
        rulings = {name: decide(variable, evidence) for name, variable in evidence.variables.items()}
        with _stage(label="Pricing removals"):
            further = follow_up(measured, evidence, rulings, checks, reference, pricing)
    return assemble(measured, evidence, rulings, checks, ladder, further, origin, logo)


@contextmanager
def _stage(label: str) -> Iterator[None]:
    log.debug("Starting: %s", label)
    with doing(step := Step(label)):
        yield
    log.debug("Finished: %s, in %.2f s", label, monotonic() - step.started)
