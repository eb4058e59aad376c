"""The languages that reports can be written in: that of the templates, and each that has a catalogue."""

import gettext
import io
from functools import cache
from importlib.resources import files

from reportgen.errors import InputError

SOURCE_LANGUAGE = "en"
CATALOGUES = files("reportgen.templates") / "translations"


def languages() -> list[str]:
    translated = (entry.name.removesuffix(".po") for entry in CATALOGUES.iterdir() if entry.name.endswith(".po"))
    return [SOURCE_LANGUAGE, *sorted(translated)]


def checked_language(code: str) -> str:
    if code not in languages():
        raise InputError(f"Reports cannot be written in the language {code!r}. Choose from: {', '.join(languages())}.")
    return code


@cache
def translations(language: str | None) -> gettext.NullTranslations:
    """Compiled in memory, so that no compiled file can fall behind its catalogue."""
    if not language or checked_language(language) == SOURCE_LANGUAGE:
        return gettext.NullTranslations()
    from babel.messages import mofile, pofile

    compiled = io.BytesIO()
    with (CATALOGUES / f"{language}.po").open("rb") as source:
        mofile.write_mo(compiled, pofile.read_po(source))
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))
