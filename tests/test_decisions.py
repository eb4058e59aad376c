"""The rules, on evidence built by hand."""

import dataclasses

import pytest
from made_up import NOTHING, UNUSED, copies, evidence, group, real, rulings, variable

from reportgen.decisions import actions, removal
from reportgen.decisions.ranking import misjudged
from reportgen.decisions.scores import headline
from reportgen.decisions.verdicts import Ruling, holds_information, is_memorised
from reportgen.evidence import Divergence, Leak, Refitted, RemovalTrial, Share
from reportgen.report.results import Check

WIDE = Share(0.0, 0.0, 0.02)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (variable(stand_in=real(0.4)), Ruling("absorbed", False)),
        (variable(own=real(0.049), stand_in=real(0.4)), Ruling("absorbed", True)),
        (variable(own=real(0.05), stand_in=real(0.4)), Ruling("matters", True)),
        (variable(own=real(0.02), stand_in=real(0.04), reliance=real(0.04)), Ruling("matters", True)),
        (variable(own=real(0.02)), Ruling("below_noise", True)),
        (variable(own=real(0.01), reliance=real(0.04)), Ruling("below_noise", True)),
        (variable(), Ruling("no_effect", False)),
        (variable(own=Share(0.0, 0.0, 0.01)), Ruling("below_noise", False, "few_rows")),
        (variable(own=Share(0.2, 0.0, 0.5), reliance=real(0.4)), Ruling("below_noise", False, "few_rows")),
        (variable(stand_in=WIDE), Ruling("below_noise", False, "few_rows")),
        (variable(reliance=real(0.02)), Ruling("below_noise", False, "model_disagrees")),
        (variable(kind="text", reliance=UNUSED), Ruling("below_noise", False, "unreadable")),
        (variable(reliance=Share(0.03, 0.005, 0.055, True)), Ruling("below_noise", False, "model_disagrees")),
        (variable(doubt="trees_disagree"), Ruling("below_noise", False, "trees_disagree")),
        (variable(doubt="may_be_misfit"), Ruling("below_noise", False, "may_be_misfit")),
        (variable(stand_in=real(0.4), doubt="may_be_misfit"), Ruling("absorbed", False)),
        (variable(own=dataclasses.replace(NOTHING, harmed_class="rare")), Ruling("below_noise", False, "few_rows")),
        (
            variable(own=dataclasses.replace(real(0.003), harmed_class="rare"), stand_in=real(0.2)),
            Ruling("matters", True),
        ),
        (variable(kind="text"), Ruling("no_effect", False)),
        (variable(stand_in=WIDE, behind_leak=True), Ruling("below_noise", False, "behind_leak")),
        (variable(confounded_with_units=True), Ruling("below_noise", False, "names_units")),
    ],
)
def test_the_first_rule_that_holds_decides(given, expected):
    assert rulings(evidence(given))["x"] == expected


def test_the_margin_and_the_noise_floor_move_verdicts():
    assert rulings(evidence(variable(own=WIDE), margin=0.03))["x"].verdict == "no_effect"
    assert rulings(evidence(variable(), negligible=0.001))["x"].open_reason == "few_rows"
    small = variable(own=real(0.02), reliance=real(0.04))
    assert rulings(evidence(small, noise_floor=0.05))["x"] == Ruling("below_noise", True)


def test_without_signal_nothing_is_settled_unless_text_carries_it():
    assert rulings(evidence(variable(), learner_has_skill=False))["x"].open_reason == "no_skill"
    found = rulings(evidence(variable(), variable("review", real(0.9), kind="text"), learner_has_skill=False))
    assert (found["x"].open_reason, found["review"].verdict) == ("few_rows", "matters")


def test_evidence_cannot_be_changed():
    with pytest.raises(dataclasses.FrozenInstanceError):
        variable().own = real(0.5)


def test_memorising_needs_a_clear_gap():
    unclear = Share(0.0, -0.01, 0.01)
    assert is_memorised(variable(reliance=unclear, training=real(0.2)), 0.01)
    assert not is_memorised(variable(reliance=real(0.02), training=real(0.2)), 0.01)
    assert not is_memorised(variable(reliance=unclear, training=real(0.01)), 0.01)


def test_a_group_holds_information_through_itself_or_a_member():
    given = evidence(variable("a", stand_in=real(0.1)), variable("b"), variable("c"))
    assert holds_information(group("b", "c", share=real(0.005)), given)
    assert holds_information(group("a", "b", share=Share(0.05, 0, 0.1)), given)
    assert not holds_information(group("b", "c", share=Share(0.05, 0, 0.1)), given)


def test_a_built_in_chart_that_credits_noise_is_corrected():
    given = evidence(variable("flag", real(0.9), distinct=2), variable("noise"))
    moves = misjudged(given, rulings(given), {"flag": 0.3, "noise": 0.7}, "impurity")
    assert {name: (move.cause, move.overrated) for name, move in moves.items()} == {
        "flag": ("few_values", False),
        "noise": ("many_values", True),
    }
    assert not misjudged(given, rulings(given), {"flag": 0.99, "noise": 0.01}, "impurity")


def removable(given):
    return [removal.removable(given, rulings(given), verdict) for verdict in ("no_effect", "absorbed")]


def test_what_may_be_removed():
    members, together = copies("a", "b", "c")
    others = variable("idle"), variable("open", WIDE), variable("small", real(0.004))
    assert removable(evidence(*members, *others, groups=(together,))) == [["idle"], ["c", "b"]]
    apart = Divergence(["a", "c"], "region", "isles", "level", 200)
    assert removable(evidence(*members, groups=(together,), divergences=(apart,))) == [[], ["b"]]
    assert removable(evidence(*members, *others, variable("leak", real(0.9), leak=Leak(0.99, False)))) == [[], []]


def test_the_last_copy_is_never_spare():
    (one, *_), _ = copies("a", "b", "c")
    assert removal.is_spare(one, ["b"], NOTHING, 0.01)
    assert not removal.is_spare(one, ["b"], WIDE, 0.01)
    assert not removal.is_spare(one, ["b", "c"], NOTHING, 0.01)


def trial(dropped, low, high, information=WIDE):
    return RemovalTrial(tuple(dropped), Refitted({"r2": 0.5}, Share((low + high) / 2, low, high)), information)


@pytest.mark.parametrize(
    ("given", "shown_by"),
    [
        (trial("a", -0.01, 0.009), "refit"),
        (trial("a", -0.05, 0.05, NOTHING), "information"),
        (trial("a", -0.05, 0.05, WIDE), None),
        (trial("a", -0.01, 0.009, real(0.03)), None),
        (RemovalTrial(("a",), Refitted({}, dataclasses.replace(NOTHING, harmed_class="rare")), NOTHING), None),
        (trial("a", 0.001, 0.05, NOTHING), None),
    ],
)
def test_what_shows_a_removal_to_be_safe(given, shown_by):
    assert removal.shown_safe_by(given, 0.01) == shown_by


def test_the_longest_safe_list_is_advised_and_the_rest_held_back():
    given = evidence(variable("a"), variable("b", columns=("b_1", "b_2")), variable("c"), variable("d", real(0.9)))
    assert list(removal.lists_to_try(["a", "b", "c"])) == [("a", "b", "c"), ("a", "b"), ("a",)]
    found = removal.safe_to_drop(given, "abc", [trial("abc", 0.02, 0.04), trial("ab", 0, 0.005)], {"r2": 0.5})
    assert (found.drop, found.held_back, found.keep) == (["a", "b_1", "b_2"], ["c"], ["c", "d"])
    assert removal.safe_to_drop(given, "abc", [trial("abc", 0.02, 0.04)], {}).drop == []


def test_each_variable_gets_one_action():
    given = evidence(
        variable("driver", real(0.5)),
        variable("dropped"),
        variable("held back"),
        variable("open", WIDE),
        variable("leak", real(0.4), leak=Leak(0.99, False)),
        variable("leaned on", real(0.1), reliance=real(0.2), identifier="id"),
        variable("idle id", identifier="id"),
    )
    decided = rulings(given)
    found = [actions.action(one, decided[one.name], {"dropped", "idle id"}, 0.01) for one in given.variables.values()]
    assert found == ["keep", "remove", "optional", "keep", "investigate", "investigate", "remove"]


def test_a_group_goes_only_if_all_its_members_can():
    members = [["remove"] * 2, ["remove", "optional"], ["optional", "keep"], ["keep", "investigate"]]
    assert list(map(actions.group_action, members)) == ["remove", "optional", "keep", "investigate"]


def test_advice():
    plain = evidence(variable())
    given = [{"keep", "optional", "remove"}, {"keep", "optional"}, {"keep"}]
    assert [actions.advice(plain, some) for some in given] == ["remove", "retest", "keep_all"]
    assert actions.advice(evidence(variable(leak=Leak(1, True))), {"optional"}) == "settle_leak"
    assert actions.advice(evidence(variable(), learner_has_skill=False), {"keep"}) == "no_evidence"


@pytest.mark.parametrize(
    ("status", "serious", "trust"),
    [("skipped", False, "sound"), ("flagged", False, "with_cautions"), ("flagged", True, "not_as_it_stands")],
)
def test_trust_follows_the_worst_check(status, serious, trust):
    checks = {"a": Check(code="a", status="passed"), "b": Check(code="b", status=status, serious=serious)}
    assert actions.trust(checks) == trust


def test_accuracy_is_not_quoted_where_one_class_dominates():
    familiar = ["accuracy", "roc_auc"]
    assert [headline(None, familiar, {"accuracy": rate}) for rate in (0.6, 0.95)] == familiar
    assert headline("f1", familiar, {"accuracy": 0.6}) == "f1"
