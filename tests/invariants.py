"""What must hold of every report, so that no sentence contradicts the data or another sentence."""

import re
from collections import Counter
from graphlib import TopologicalSorter
from itertools import pairwise

import pytest
from helpers import words

from reportgen.render.view import View, adds


def assert_consistent(report):
    view, text = View(report), words(report)
    russian = words(report.model_copy(update={"language": "ru"}))
    slips = re.findall(r".{30}(?:\bnan ?%|[(“«]None| [,.;] |\(\)|\.\.|%\().{10}", f"{text} {russian}")
    assert not slips, slips
    assert _percentages(text) == _percentages(russian)
    if not report.study.has_shares:
        assert not report.core and not view.dropped and "Do not drop or keep anything" in text
        return
    for check in (_core, _carriers, _actions, _order, _page_one):
        check(report, view, text)


def _percentages(text):
    """Without their thousands. The intervals' level is spelt out in Russian."""
    found = re.findall(r"(\d+(?:[.,]\d+)?) ?%", re.sub(r"(?<=\d),(?=\d{3}%)", " ", text))
    return Counter(number.replace(",", ".") for number in found if number != "95")


def _core(report, view, text):
    parts = [member.part for member in report.core]
    assert sum(part.estimate for part in parts) == pytest.approx(1, abs=1e-4)
    assert all(0 <= part.low <= part.estimate <= part.high <= 1 for part in parts)
    on_request = {f.name for f in view.features if f.kept_by_user}
    assert set(report.ladder.order[-report.ladder.core_size :]) == set(view.members) | on_request
    for f in view.features:
        if f.verdict == "matters" or (f.confirmed and f.share.estimate > report.negligible):
            assert f.name in view.members, f.name
        if f.verdict == "no_effect":
            assert f.share.high < report.negligible and f.alone.low <= report.negligible and not f.is_real, f.name
    for member in report.core:
        for name in member.substitutes:
            assert view.by_name[member.name].verdict == view.by_name[name].verdict == "absorbed"
            assert view.variables(view.by_name[name].absorbed_by) == [member.name]


def _carriers(report, view, text):
    """Apart from a member and its substitutes, nothing is carried in a circle, or by a column that can go."""
    carriers = {f.name: view.variables(f.absorbed_by) for f in view.cases["absorbed"] if f not in view.interchangeable}
    for name, names in carriers.items():
        assert names and set(names) <= set(view.members) - {name}, name
    assert len(list(TopologicalSorter(carriers).static_order())) >= len(carriers)
    grouped = [name for group in report.groups for name in group.members]
    assert len(grouped) == len(set(grouped))


def _actions(report, view, text):
    assert set(view.dropped) == set(report.ladder.order[: len(view.dropped)])
    assert all(f.action in ("keep", "investigate") for f in view.core)
    assert all(f.action == "keep" for f in view.features if f.kept_by_user and f.action != "investigate")
    if view.dropped:
        assert view.rung(len(view.features) - len(view.dropped)).price.shown_by == report.safe_to_drop.shown_by
        assert view.variables(report.safe_to_drop.drop) == view.dropped
    for group in report.groups:
        assert (group.action == "remove") == set(group.members).issubset(view.dropped)


def _order(report, view, text):
    """Each list is in the order of the figure that it shows."""
    figures = [[member.part for member in report.core], [f.alone for f in view.cases["absorbed"]]]
    for shown in (*figures, *(list(map(adds, view.cases[case])) for case in ("small", "open"))):
        assert all(first.estimate >= second.estimate for first, second in pairwise(shown))


def _page_one(report, view, text):
    page = text.partition(" Contents ")[0]
    first = view.core[0]
    assert report.labels.get(first.name, first.name) in page
    assert first.verdict != "no_effect" and (report.core[0].part.low < 0.25 or first.open_reason is None)
    assert len(view.core) == 1 or f" with {view.formats.percent(report.core[0].part.estimate)}" in page
    noise = re.search(r"The effects? of (.*?) looks? like noise", page)
    assert not noise or first.verdict == "below_noise" or first.name not in re.split(", | and ", noise[1])
    assert ("Remove " in page) == bool(view.dropped)
    if counts := re.search(r"Remove ([\d,]+) features \((.*?)\)", page):
        parts = re.findall(r"(?:([\d,]+) of )?the ([\d,]+) (with no effect|absorbed|below noise)", counts[2])
        assert sum(int(some or every) for some, every, _ in parts) == int(counts[1]) == len(view.dropped)
        assert all(f"{every} {case}" in page.partition(counts[0])[2] for _, every, case in parts)
    for group in report.groups:
        assert not group.declared or f"{group.name} {group.action}" in page
