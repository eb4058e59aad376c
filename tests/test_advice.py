"""What the pages tell their reader to do, from frozen results."""

import json

import pytest
from helpers import STORED, words

import reportgen

SAVED = json.loads((STORED / "format-1.json").read_text())


def opened(tmp_path, **changes):
    (tmp_path / "saved.json").write_text(json.dumps(SAVED | changes))
    return reportgen.load(tmp_path / "saved.json")


def flagging(code, **fields):
    flag = {"status": "flagged", "serious": True} | fields
    return [check | flag if check["code"] == code else check for check in SAVED["checks"]]


def test_the_stored_report_advises_what_it_did_when_it_was_written(stored):
    assert (stored.advice, stored.trust, stored.scores.headline) == ("remove", "with_cautions", "accuracy")
    assert [f.name for f in stored.features if f.action == "remove"] == SAVED["safe_to_drop"]["drop"]
    text = words(stored)
    assert "Remove noise, row_id, gender and income_copy (as long as income stays)." in text
    assert "Keep discount, whose effect is small but real." in text and "Yes, with cautions" in text


def test_without_a_refit_nothing_is_advised_to_go(tmp_path):
    report = opened(tmp_path, safe_to_drop=None, skipped={"safe_to_drop": "cannot_refit"})
    assert {f.action for f in report.features} == {"keep", "optional"}
    text = words(report)
    assert "They are optional: retrain and compare before removing them" in text
    assert "Safe to remove" not in text and "Remove " not in text


def test_a_leak_suspends_all_removal(tmp_path):
    found = [{"feature": "age", "explained": 0.9, "through_missingness": False}]
    nothing = SAVED["safe_to_drop"] | {"drop": [], "after": None, "shown_by": None}
    report = opened(tmp_path, checks=flagging("target_leak", features=["age"], findings=found), safe_to_drop=nothing)
    assert report.to_frame().action["age"] == "investigate"
    text = words(report)
    assert "Find out whether age is really known at the time of prediction." in text and "Not as it stands" in text
    assert "Safe to remove" not in text and "Remove " not in text


@pytest.mark.parametrize("template", ["report.html", "slides.html"])
def test_the_pages_print_the_stored_decisions_and_make_none(stored, template):
    kept = [feature.model_copy(update={"action": "keep"}) for feature in stored.features]
    text = words(stored.model_copy(update={"features": kept, "advice": "keep_all", "trust": "sound"}), template)
    assert "Keep every feature." in text
    assert "Remove noise" not in text and "with cautions" not in text
