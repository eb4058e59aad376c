"""What the user sees during a long wait."""

import io
import re
import threading
from contextlib import redirect_stderr
from gettext import NullTranslations

import pytest

from reportgen import progress
from reportgen.parallel import Workers
from reportgen.progress import Step


class Watched(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.isatty, self.has_estimate, self.has_earlier = lambda: is_terminal, threading.Event(), threading.Event()

    def write(self, text):
        if "Earlier" in text:
            self.has_earlier.set()
        if "Shuffling" in text:
            self.has_estimate.set()
        return super().write(text)


@pytest.mark.parametrize("is_terminal", [False, True])
def test_each_step_shows_an_estimate_before_any_task_has_ended(is_terminal, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_BARS", 0.01)
    with redirect_stderr(Watched(is_terminal)) as shown, progress.showing(NullTranslations(), "Working"):
        with progress.doing(Step("Earlier", total=10, done=9)):
            assert shown.has_earlier.wait(30)
        assert Workers(2).map(shown.has_estimate.wait, [30, 30, 30], label="Shuffling") == [True] * 3
    assert re.search(r"Shuffling: 0 of 3, at least \d+:\d\d left", shown.getvalue())
    assert ("\r" in shown.getvalue()) == is_terminal == ("\n" not in shown.getvalue())


def said(step, elapsed):
    return step.sentence(NullTranslations(), elapsed).removeprefix("Refitting: ")


def test_the_estimate_follows_the_pace_so_far():
    step = Step("Refitting", total=10, at_once=2)
    assert said(step, elapsed=3) == "0 of 10, at least 0:12 left"
    step.finish_task(20)
    step.finish_task(20)
    assert said(step, elapsed=24) == "2 of 10, about 1:16 left"
    assert said(step, elapsed=70) == "2 of 10, at least 2:30 left"
    assert said(Step("Refitting"), elapsed=61) == "1:01 so far"


def test_a_step_starts_from_the_pace_of_the_last_of_its_kind():
    later = Step("Refitting", total=4)
    with progress.showing(NullTranslations(), "Working"):
        progress.counted([], Step("Refitting", total=1, seconds_each=7), kind="refit")
        progress.counted([], later, kind="refit")
    assert said(later, elapsed=1) == "0 of 4, about 0:27 left"
