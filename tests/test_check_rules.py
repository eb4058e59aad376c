"""Each check, on evidence built by hand."""

import pytest
from made_up import UNUSED, between, evidence, group, real, skill, variable

from reportgen.brief import Brief
from reportgen.checks import run_checks
from reportgen.evidence import Divergence, Leak, Separation, Units
from reportgen.report.results import Acceptance

DRIVER = variable("driver", real(0.5), reliance=real(1.0))
NOTICED, DECLARED = Units("entities", "client"), Units("entities", "client", declared=True)
NO_GAIN = between(-0.3, 0.1)


def raised(*variables, **fields):
    checks = run_checks(evidence(DRIVER, *variables, **fields)).values()
    return {c.code: ("serious" if c.serious else "caution", *c.features) for c in checks if c.status == "flagged"}


def split(**fields):
    return {"separation": Separation(**{"unseen": "train"} | fields)}


def gains(**fields):
    return {"skill": skill(**{"training": None} | fields)}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, {}),
        ({"learner_has_skill": False}, {"no_skill": ("serious",)}),
        (gains(held_out=NO_GAIN), {"no_skill": ("serious",)}),
        (gains(held_out=NO_GAIN, orders_rows=True), {"no_skill": ("serious",)}),
        (gains(held_out=NO_GAIN, orders_rows=True, tempered=0.1), {"no_skill": ("caution",)}),
        (gains(held_out=NO_GAIN, tempered=0.1), {"no_skill": ("serious",)}),
        (gains(held_out=NO_GAIN, orders_rows=True, order_suffices=True), {"no_skill": ("caution",)}),
        (gains(held_out=between(-0.1, 0.3), orders_rows=True, order_suffices=True), {}),
        (gains(held_out=between(-0.1, 0.3), orders_rows=True), {}),
        (gains(training=between(0.9, 1.0)), {"overfit": ("caution",)}),
        (gains(training=between(0.7, 0.78)), {}),
        (gains(held_out=between(-2.2, -2), training=between(-1.4, -1.2)), {"no_skill": ("serious",)}),
        (gains(held_out=between(0.0001, 0.9), training=between(0.8, 0.9)), {}),
        (gains(held_out=between(0.9, 0.95), refit=0.5), {"row_overlap": ("serious",)}),
        (gains(held_out=between(0.9, 0.95), refit=0.5, reference=0.9), {}),
        (gains(held_out=between(0.99, 1.0), refit=0.97), {}),
        (split(repeated_rows=40), {"row_overlap": ("serious",)}),
        (split(units=NOTICED, shared_entities=0.5), {"entity_overlap": ("serious",)}),
        (split(units=NOTICED, shared_entities=0.01), {}),
        (split(units=DECLARED, shared_entities=0.01), {"entity_overlap": ("caution",)}),
        (split(units=DECLARED, shared_entities=0.5, unseen="held_out"), {}),
    ],
)
def test_checks_of_the_model_and_the_split(fields, expected):
    assert raised(**fields) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (variable(leak=Leak(0.99, False), columns=("x_a", "x_b")), {"target_leak": ("serious", "x_a", "x_b")}),
        (variable(identifier="hash"), {"identifier": ("caution", "x")}),
        (variable(identifier="hash", reliance=real(0.1)), {"identifier": ("serious", "x")}),
        (variable(own=real(0.2), reliance=real(0.02)), {"missed_signal": ("caution", "x")}),
        (variable(own=real(0.2), reliance=real(0.2)), {}),
        (variable(own=real(0.005), reliance=UNUSED), {}),
    ],
)
def test_checks_of_one_variable(given, expected):
    assert raised(given) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (variable(impossible_rows=0.6), ("noted", ["x"])),
        (variable(impossible_rows=0.6, reliance=UNUSED), ("passed", [])),
        (variable(impossible_rows=0.2), ("passed", [])),
    ],
)
def test_an_unrealistic_shuffle_is_only_noted(given, expected):
    check = run_checks(evidence(DRIVER, given))["unrealistic_shuffle"]
    assert (check.status, check.features) == expected


def accepting(code, *features):
    return Brief(accepted=tuple(Acceptance(code=code, feature=name, reason="Reviewed") for name in features))


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ([None], ("accepted", False, ["leaned_on", "idle"])),
        (["leaned_on", "idle"], ("accepted", False, ["leaned_on", "idle"])),
        (["leaned_on"], ("flagged", False, ["idle"])),
        (["idle"], ("flagged", True, ["leaned_on"])),
    ],
)
def test_only_the_accepted_findings_stop_counting(features, expected):
    variables = variable("leaned_on", identifier="id", reliance=real(0.1)), variable("idle", identifier="hash")
    check = run_checks(evidence(*variables, brief=accepting("identifier", *features)))["identifier"]
    assert (check.status, check.serious, check.features) == expected
    assert [one.feature for one in check.accepted] == features


def test_a_pair_a_group_and_a_check_without_findings_can_be_accepted():
    unused = (group("a", "b", share=real(0.3), reliance=UNUSED),)
    apart = (Divergence(["a", "b"], None, None, "high", 200),)
    for code, feature, fields in [
        ("missed_signal", "b", {"groups": unused}),
        ("segment_divergence", "b", {"divergences": apart}),
        ("row_overlap", None, split(repeated_rows=40)),
    ]:
        given = evidence(variable("a"), variable("b"), brief=accepting(code, feature), **fields)
        assert run_checks(given)[code].status == "accepted"


def test_an_acceptance_that_matches_no_flag_is_recorded_and_changes_nothing():
    given = evidence(DRIVER, variable(leak=Leak(0.99, False)), brief=accepting("target_leak", "driver"))
    check = run_checks(given)["target_leak"]
    assert (check.serious, check.accepted, check.facts) == (True, [], {"unmatched_acceptances": ["target_leak:driver"]})
    assert run_checks(evidence(DRIVER, brief=accepting("overfit", None)))["overfit"].status == "passed"


def test_an_unused_group_is_named_once():
    unused = (group("a", "b", share=real(0.3), reliance=UNUSED),)
    assert raised(variable("a"), variable("b"), groups=unused) == {"missed_signal": ("caution", "a", "b")}
    assert raised(variable("a", real(0.2)), variable("b"), groups=unused) == {"missed_signal": ("caution", "a")}


def test_diverging_copies_are_reported_with_their_segment():
    apart = Divergence(["driver", "x"], "region", "isles", "level", 200)
    check = run_checks(evidence(DRIVER, variable(), divergences=(apart,)))["segment_divergence"]
    assert (check.status, check.features, check.findings[0]["level"]) == ("flagged", ["driver", "x"], "isles")


def test_checks_that_cannot_run_say_why_and_failures_come_first():
    given = evidence(variable(identifier="id"), **split(unseen="cross_fit"), **gains(held_out=NO_GAIN))
    checks = list(run_checks(given).values())
    assert [check.code for check in checks[:2]] == ["no_skill", "identifier"]
    assert {check.code: check.reason for check in checks if check.status == "skipped"} == {
        "row_overlap": "no_split",
        "entity_overlap": "no_split",
        "overfit": "no_training_rows",
    }
