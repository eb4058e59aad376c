"""What a template may reach, and which files count as templates."""

import re
from collections.abc import Callable
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment
from pydantic import BaseModel

# Ends every page that we write, whatever its template.
WRITTEN_MARK = "<!-- Written by reportgen -->"
# Reports and comparisons from before that mark.
EARLIER_PAGE = re.compile(r'id="reportgen-data">\{"format"|<p class="eyebrow">Comparison of two reports</p>\s*<h1>[^{]')
READING_METHODS = ("to_dict", "table_rows")


class Sandbox(SandboxedEnvironment):
    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """A report is data here: its methods, and pydantic's, can read and write files."""
        if isinstance(obj, BaseModel):
            is_data = not attr.startswith(("_", "model_fields", "model_c")) and not callable(value)
            return is_data or attr in READING_METHODS
        return super().is_safe_attribute(obj, attr, value)


class Overrides(jinja2.FileSystemLoader):
    """The user's folder, in which an earlier report may have a template's name."""

    def get_source(self, environment: jinja2.Environment, template: str) -> tuple[str, str, Callable[[], bool]]:
        found = super().get_source(environment, template)
        if is_our_page(found[0]):
            raise jinja2.TemplateNotFound(template)
        return found


def is_our_page(text: str) -> bool:
    return WRITTEN_MARK in text or bool(EARLIER_PAGE.search(text))
