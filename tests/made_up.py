"""Evidence built by hand, for the rules and the checks."""

from reportgen.decisions.verdicts import decide
from reportgen.evidence import BesideCore, Evidence, GroupEvidence, Reliance, Separation, Share, Skill, VariableEvidence
from reportgen.report.results import Interval

NOTHING = Share(0.0, 0.0, 0.004)
UNUSED = Share(0.0, 0.0, 0.0)


def real(share):
    return Share(share, 0.8 * share, 1.2 * share, confirmed=True)


def between(low, high):
    return Interval(estimate=(low + high) / 2, low=low, high=high)


def variable(name="x", own=NOTHING, stand_in=None, reliance=NOTHING, training=None, placed=None, **fields):
    """Unless it is placed otherwise, it is in the core if its own share is real and over the margin."""
    defaults = {"columns": (name,), "kind": "number", "distinct": 100}
    shares = {"own": own, "stand_in": stand_in or own, "reliance": Reliance(reliance, training)}
    is_member = own.confirmed and (own.estimate > 0.01 or own.harmed_class)
    place = {"adds": own, "alone": stand_in or own, "part": own if is_member else None} | (placed or {})
    return VariableEvidence(name=name, placed=BesideCore(**place), **defaults | shares | fields)


def copies(*names, share=0.5):
    """A core member and its substitutes."""
    member = {"adds": real(share), "part": real(share), "substitutes": names[1:]}
    substitute = {"carriers": names[:1], "is_substitute": True}
    return [variable(name, stand_in=real(share), placed=substitute if i else member) for i, name in enumerate(names)]


def group(*members, share=NOTHING, reliance=None, **fields):
    name = f"{members[0]} group"
    return GroupEvidence(
        members=members, share=share, name=name, lead=members[0], reliance=Reliance(reliance or share), **fields
    )


def skill(**fields):
    return Skill(**{"held_out": between(0.4, 0.5), "training": between(0.45, 0.55), "reference": 0.5} | fields)


def evidence(*variables, margin=0.01, **fields):
    by_name = {one.name: one for one in variables}
    defaults = {"negligible": margin, "groups": (), "skill": skill(), "separation": Separation(unseen="train")}
    return Evidence(margin=margin, variables=by_name, **defaults | fields)


def rulings(given):
    return {name: decide(one, given) for name, one in given.variables.items()}
