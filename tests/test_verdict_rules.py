import pytest

from reportgen.verdicts import Decision, Effect, Evidence, decide

NOTHING = Effect(0.0, 0.004, False)


def real(share):
    return Effect(share, share + 0.01, True)


def evidence(own, stand_in=None, reliance_low=0.0, clears_noise=False, doubt=None):
    return Evidence(own, stand_in or own, reliance_low, clears_noise, doubt)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (evidence(NOTHING, real(0.4)), Decision("absorbed", False)),
        (evidence(real(0.049), real(0.4)), Decision("absorbed", True)),
        (evidence(real(0.05), real(0.4)), Decision("matters", True)),
        (evidence(real(0.02), real(0.04), clears_noise=True), Decision("matters", True)),
        (evidence(real(0.02)), Decision("below_noise", True)),
        (evidence(real(0.01), clears_noise=True), Decision("below_noise", True)),
        (evidence(NOTHING), Decision("no_effect", False)),
        (evidence(Effect(0.0, 0.01, False)), Decision("below_noise", False, "few_rows")),
        (evidence(Effect(0.2, 0.5, False), clears_noise=True), Decision("below_noise", False, "few_rows")),
        (evidence(NOTHING, Effect(0.0, 0.02, False)), Decision("below_noise", False, "few_rows")),
        (evidence(NOTHING, reliance_low=0.02), Decision("below_noise", False, "model_disagrees")),
        (evidence(NOTHING, doubt="unreadable"), Decision("below_noise", False, "unreadable")),
        (evidence(real(0.5), doubt="no_skill"), Decision("below_noise", False, "no_skill")),
    ],
)
def test_the_first_rule_that_holds_decides(given, expected):
    assert decide(given, margin=0.01) == expected


def test_a_wider_margin_settles_more():
    assert decide(evidence(Effect(0.0, 0.02, False)), margin=0.03).verdict == "no_effect"
