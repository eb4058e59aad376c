"""Every word of the templates goes through gettext, and every catalogue has every message."""

import re
import runpy
from pathlib import Path

import pytest
from babel.messages import pofile
from jinja2 import nodes
from jinja2.ext import GETTEXT_FUNCTIONS

from reportgen.languages import CATALOGUES, languages
from reportgen.render.templating import environment_for

ENGLISH_ONLY = {"verification.j2"}
UNREAD_MACROS = {"raising"}  # they print keys or styles
ENVIRONMENT = environment_for("text", "en", {})
NOT_READ = re.compile(r"<style>.*?</style>|<[^<>]*>|&\w+;", re.DOTALL)
PROSE = re.compile(r"[A-Z][a-z]|[a-z]{2} [a-z]")
READ_ATTRIBUTES = re.compile(r'\b(?:alt|title|aria-label)="([^"]*)"')


@pytest.fixture(scope="module")
def wanted():
    script = runpy.run_path(Path(__file__).parents[1] / "scripts" / "update-translations")
    return {(message.context, message.id) for message in script["messages"]() if message.id}


@pytest.fixture(scope="module", params=languages()[1:])
def catalogue(request):
    with (CATALOGUES / f"{request.param}.po").open("rb") as source:
        return pofile.read_po(source, abort_invalid=True)


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def marks(text):
    """Placeholders, lone percent signs and markup."""
    return set(re.findall(r"%\(\w+\)s|%|</?\w[^>]*>|\*\*", text.replace("%%", "")))


def test_a_catalogue_has_the_templates_messages_and_no_others(catalogue, wanted):
    held = {(message.context, message.id) for message in catalogue if message.id}
    assert held == wanted and not catalogue.obsolete, "Run scripts/update-translations."


def test_every_message_is_translated(catalogue):
    assert [m.id for m in catalogue if m.id and (m.fuzzy or not all(forms(m.string)))] == []
    assert [m.id for m in catalogue if m.pluralizable and len(m.string) != catalogue.num_plurals] == []


def test_a_translation_has_the_placeholders_and_markup_of_its_message(catalogue):
    """Only the form for exactly one may leave out the number."""
    number = {"%(num)s"}
    for message in (message for message in catalogue if message.id):
        english = marks(forms(message.id)[-1])
        assert "%" not in english, message.id
        for i, form in enumerate(forms(message.string)):
            optional = number if message.pluralizable and (i == 0 or not number <= english) else set()
            assert marks(form) - optional == english - optional, form


def printed(node):
    """The template with only its fixed text, and the constants that an expression can print."""
    match node:
        case nodes.TemplateData():
            return node.data
        case nodes.Const():
            return f" {node.value} " if isinstance(node.value, str) else ""
        case nodes.Block(name="style") | nodes.Assign() | nodes.ExprStmt():
            return ""
        case nodes.Macro(name=name) if name in UNREAD_MACROS:
            return ""
        case nodes.CondExpr():
            return printed(node.expr1) + (printed(node.expr2) if node.expr2 else "")
        case nodes.Filter() | nodes.Getitem():
            return printed(node.node) if node.node else ""
        case nodes.Dict():
            return "".join(printed(pair.value) for pair in node.items)
        case nodes.Concat() | nodes.Add() | nodes.Mod() | nodes.Or():
            return "".join(map(printed, node.iter_child_nodes()))
        case nodes.Expr() | nodes.Import() | nodes.Include() | nodes.Extends():
            return ""
    return "".join(map(printed, node.iter_child_nodes(only=("body", "elif_", "else_", "nodes"))))


def prose(node):
    """Constants outside gettext that cannot be keys: they have a capital, or a space beside a word."""
    is_message = isinstance(node, nodes.Call) and getattr(node.node, "name", None) in GETTEXT_FUNCTIONS
    if isinstance(node, nodes.Const) and isinstance(node.value, str) and PROSE.search(node.value):
        yield node.value
    for child in node.iter_child_nodes():
        if not (is_message and isinstance(child, nodes.Const)):
            yield from prose(child)


def bypassing(source):
    tree = ENVIRONMENT.parse(source)
    text, classes = (
        printed(tree),
        " ".join(re.findall(r"\.([a-z]+)", ENVIRONMENT.get_template("style.css").render(for_print=True))),
    )
    read = " ".join([NOT_READ.sub(" ", text), *READ_ATTRIBUTES.findall(text)])
    return re.findall(r"[A-Za-z]{2,}", read) + [
        one for one in prose(tree) if not set(one.split()) <= set(classes.split())
    ]


@pytest.mark.parametrize("name", sorted({*ENVIRONMENT.list_templates(["j2", "html"])} - ENGLISH_ONLY))
def test_no_english_bypasses_gettext(name):
    assert bypassing(ENVIRONMENT.loader.get_source(ENVIRONMENT, name)[0]) == []


@pytest.mark.parametrize(
    "source",
    [
        "<p>Hello</p>",
        '<img alt="Logo">',
        "{% if a %}{% else %}none{% endif %}",
        '{{ _("Fine.") if a else "unknown" }}',
        '{{ {"a": "low"}[b] }}',
        '{% set headings = ["Feature"] %}',
        '{{ _("Keep %(them)s.", them="the others") }}',
    ],
)
def test_english_is_found_wherever_it_stands(source):
    assert bypassing(source)
