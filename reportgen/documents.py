"""Reports and comparisons as users hold them: their data, with ways to write and show it."""

from collections.abc import Sequence
from pathlib import Path

from reportgen.languages import checked_language
from reportgen.render import tracking
from reportgen.render.outputs import Outputs
from reportgen.report import comparison, document, storage


class Report(document.Report):
    """A finished analysis: plain data that needs neither the model nor its rows."""

    def save(
        self,
        *paths: str | Path,
        slides: str | Path | Sequence[str | Path] | None = None,
        charts: str | Path | None = None,
        templates: str | Path | None = None,
        slides_template: str | Path | None = None,
        docx_template: str | Path | None = None,
    ) -> None:
        """Write the report; each extension picks a format (html, pdf, docx, json, md, csv or eml).

        `slides` is a .pptx or .pdf file, or a list of them.
        """
        outputs = Outputs.of(
            paths, slides, charts, templates, slides_template=slides_template, docx_template=docx_template
        )
        outputs.write(self)

    def log_to_mlflow(self, run_id: str | None = None) -> None:
        """Attach the report to an MLflow run, by default the active one, with its main figures as metrics."""
        from reportgen.render.templating import Writer

        tracking.log(Writer(self), tracking.checked_run(run_id))

    def _repr_html_(self) -> str:
        from reportgen.render.html import notebook_frame

        return notebook_frame(self)


class Comparison(comparison.Comparison):
    def save(self, *paths: str | Path, templates: str | Path | None = None) -> None:
        """Write the comparison; each extension picks a format (html, pdf, json or md)."""
        Outputs.of(paths, templates=templates, comparison=True).write(self)


def load(path: str | Path) -> Report:
    """Open a report that was saved as .json, .html or .pdf, by this version or an earlier one."""
    return storage.load(Path(path), Report)


def compare(old: Report, new: Report, language: str | None = None) -> Comparison:
    """Whether the model got better or worse and what it now relies on; then verdicts, shares, features and flags."""
    return Comparison.between(old, new, checked_language(language or new.language))
