"""The rules, on evidence built by hand."""

import dataclasses

import pytest
from made_up import NOTHING, UNUSED, copies, evidence, group, real, rulings, variable

from reportgen.brief import Brief
from reportgen.decisions import actions, ladder, removal
from reportgen.decisions.ranking import misjudged
from reportgen.decisions.scores import headline
from reportgen.decisions.verdicts import Ruling, holds_information, is_memorised
from reportgen.evidence import Climb, Divergence, Leak, Refitted, RemovalTrial, Share
from reportgen.report.results import Acceptance, Check

WIDE = Share(0.0, 0.0, 0.02)
CARRIED = {"carriers": ("other",)}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (variable(stand_in=real(0.4), placed=CARRIED), Ruling("absorbed", False)),
        (variable(own=real(0.005), stand_in=real(0.4), placed=CARRIED), Ruling("absorbed", True)),
        (variable(placed=CARRIED | {"alone": real(0.2)}), Ruling("absorbed", False)),
        (variable(placed=CARRIED | {"alone": real(0.005)}), Ruling("no_effect", False)),
        (variable(placed={"alone": real(0.2)}), Ruling("below_noise", False, "few_rows")),
        (
            variable(placed={"adds": Share(0.4, 0, 0.7), "alone": real(0.7), "part": real(0.45)}),
            Ruling("matters", True),
        ),
        (copies("x", "y")[0], Ruling("absorbed", True)),
        (copies("y", "x")[1], Ruling("absorbed", False)),
        (variable(stand_in=real(0.4), placed={"adds": real(0.3), "part": real(0.3)}), Ruling("matters", True)),
        (variable(stand_in=real(0.4), placed={"adds": real(0.02), "part": real(0.2)}), Ruling("matters", True)),
        (variable(stand_in=real(0.005), placed={"adds": real(0.005)}), Ruling("below_noise", True)),
        (variable(own=real(0.05), stand_in=real(0.4), placed=CARRIED), Ruling("matters", True)),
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
        (variable(stand_in=real(0.4), doubt="may_be_misfit", placed=CARRIED), Ruling("absorbed", False)),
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


def test_what_may_be_removed():
    others = variable("idle"), variable("open", WIDE), variable("small", real(0.004)), variable("driver", real(0.4))
    given = evidence(*copies("a", "b"), *others, variable("relied on", reliance=real(0.05)))
    assert (ladder.idle(given), ladder.spare(given)) == (["idle"], ["a", "b", "idle", "small"])
    assert ladder.spare(dataclasses.replace(given, brief=Brief(kept=frozenset(["idle"])))) == ["a", "b", "small"]
    assert list(ladder.needed(given)) == ["driver"]


def test_a_leak_stops_all_removal_until_it_is_accepted():
    given = evidence(variable("idle"), variable("leak", real(0.9), leak=Leak(0.99, False)))
    reviewed = Brief(accepted=(Acceptance(code="target_leak", feature="leak", reason="known in time"),))
    assert (ladder.spare(given), ladder.spare(dataclasses.replace(given, brief=reviewed))) == ([], ["idle"])


def test_only_a_copy_that_would_go_is_held_back_for_coming_apart():
    apart = [Divergence(pair, "region", "isles", "level", 200) for pair in (["a", "c"], ["idle", "open"])]
    given = evidence(*copies("a", "b", "c"), variable("idle"), variable("open", WIDE), divergences=tuple(apart))
    found = ladder.safest_first(["open", "c", "idle", "b"], given, ())
    assert found == (["idle", "b", "open", "c"], 2, (apart[0],))


@pytest.mark.parametrize(
    ("brief", "stays"),
    [
        (Brief(costs={"a": 5, "b": 1, "c": 3}), "b"),
        (Brief(costs={"a": 1, "b": 1, "c": 1}), "a"),
        (Brief(costs={"a": 5, "b": 1, "c": 9}, source_of={"c": "paid anyway", "driver": "paid anyway"}), "c"),
        (Brief(costs={"a": 5, "b": 1, "c": 3}, kept=frozenset("a")), "a"),
    ],
)
def test_between_substitutes_the_cheaper_or_kept_one_stays(brief, stays):
    given = evidence(*copies("a", "b", "c"), variable("driver", real(0.4)), brief=brief)
    order = ladder.with_cheaper_substitutes(["c", "b", "a", "driver"], {"a": ["b", "c"], "driver": []}, given, ())
    assert order[2:] == [stays, "driver"]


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


def test_lists_are_tried_from_the_longest_that_keeps_the_information():
    losses = {5: real(0.03), 4: WIDE, 3: WIDE, 2: NOTHING, 1: NOTHING}
    tried = removal.lists_to_try(tuple("abcde"), 0, lambda names: losses[len(names)], 0.01)
    assert list(map("".join, tried)) == ["abcd", "ab", "a"]


def test_the_safe_list_names_columns_and_what_was_held_back():
    given = evidence(variable("a"), variable("b", columns=("b_1", "b_2")), variable("c"), variable("d", real(0.9)))
    climb = Climb(
        order=tuple("abcd"), core_size=1, core=("d",), candidates=tuple("abc"), safe=None, rungs=(), held_back=()
    )
    found = removal.safe_to_drop(given, dataclasses.replace(climb, safe=trial("ab", 0, 0.005)), {"r2": 0.5})
    assert (found.drop, found.held_back, found.keep) == (["a", "b_1", "b_2"], ["c"], ["c", "d"])
    assert removal.safe_to_drop(given, climb, {}).drop == []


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
    found = [actions.action(one, decided[one.name], {"dropped", "idle id"}, given) for one in given.variables.values()]
    assert found == ["keep", "remove", "optional", "optional", "investigate", "investigate", "remove"]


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
