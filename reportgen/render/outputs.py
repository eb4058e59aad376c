"""Where a report goes: checked before the work starts, and written whole or not at all."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen.errors import InputError
from reportgen.render import tracking
from reportgen.render.extras import require

if TYPE_CHECKING:
    from reportgen.render.templating import Writer
    from reportgen.report.comparison import Comparison
    from reportgen.report.document import Report

COMPARISON_FORMATS = (".html", ".htm", ".pdf", ".json", ".md")
REPORT_FORMATS = (*COMPARISON_FORMATS, ".docx", ".csv", ".eml")
TEXT_FORMATS = (".json", ".md", ".csv")
SLIDE_FORMATS = (".pptx", ".pdf")
Place = str | Path


@dataclass(frozen=True)
class Outputs:
    files: list[Path]
    slides: list[Path]
    charts: Path | None
    templates: Path | None
    slides_template: Path | None
    docx_template: Path | None
    mlflow_run: str | None
    inputs: list[Path]
    comparison: bool

    @classmethod
    def of(
        cls,
        paths: Sequence[Place],
        slides: Place | Sequence[Place] | None = None,
        charts: Place | None = None,
        templates: Place | None = None,
        inputs: Iterable[Path] = (),
        comparison: bool = False,
        slides_template: Place | None = None,
        docx_template: Place | None = None,
        mlflow_run: str | None = None,
    ) -> "Outputs":
        """With `check_pdf`, refuses at once whatever could not be written at the end."""
        if not paths and not slides and not charts:
            paths = ["comparison.html" if comparison else "report.html"]
        decks = [] if not slides else [slides] if isinstance(slides, str | Path) else slides
        files, decks = (list(dict.fromkeys(map(Path, places))) for places in (paths, decks))
        charts, templates, slides_template, docx_template = (
            Path(place) if place else None for place in (charts, templates, slides_template, docx_template)
        )
        inputs = [*inputs, *filter(None, [slides_template, docx_template])]
        outputs = cls(files, decks, charts, templates, slides_template, docx_template, mlflow_run, inputs, comparison)
        outputs._check_formats()
        outputs._check_places()
        outputs._check_means()
        return outputs

    @property
    def documents(self) -> list[Path]:
        return self.files + self.slides

    @property
    def draws(self) -> bool:
        return bool(self.charts or self.slides) or any(path.suffix.lower() not in TEXT_FORMATS for path in self.files)

    def _has(self, suffix: str) -> bool:
        return any(path.suffix.lower() == suffix for path in self.documents)

    def _check_formats(self) -> None:
        formats = COMPARISON_FORMATS if self.comparison else REPORT_FORMATS
        for path in self.files:
            if path.suffix.lower() == ".pptx" and not self.comparison:
                raise InputError(f"Ask for slides with --slides {path} (in Python, slides=).")
            if path.suffix.lower() not in formats:
                raise InputError(f"Cannot tell a format from {path}. End its name with one of {', '.join(formats)}.")
        for path in self.slides:
            if path.suffix.lower() not in SLIDE_FORMATS or path.resolve() in map(Path.resolve, self.files):
                raise InputError(f"The slides need a .pptx or .pdf file of their own, not {path}.")
        if self.slides_template and not self._has(".pptx"):
            raise InputError("A slides template applies only to PowerPoint. Add --slides FILE.pptx.")
        if self.docx_template and not self._has(".docx"):
            raise InputError("A Word template applies only to Word. Add -o FILE.docx.")

    def _check_places(self) -> None:
        self._spare_inputs(self.documents)
        for path in self.documents:
            if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
                raise InputError(f"Cannot write {path}: it is a folder or is read-only. Choose another name.")
            _check_writable(path.resolve().parent, path)
        if self.charts:
            _check_writable(next(p for p in (self.charts, *self.charts.resolve().parents) if p.exists()), self.charts)
        if self.templates and not self.templates.is_dir():
            raise InputError(f"The templates folder {self.templates} does not exist.")
        if self.templates:
            self._spare_templates(self.templates)

    def _spare_templates(self, folder: Path) -> None:
        from reportgen.render.sandbox import is_our_page

        for path in self.files:
            is_named_so = (resources.files("reportgen.templates") / path.name).is_file()
            if (
                is_named_so
                and _overlaps(path, folder / path.name)
                and not is_our_page(path.read_text("utf-8", "replace"))
            ):
                raise InputError(f"{path} is one of your templates and would be overwritten. Choose another name.")

    def _spare_inputs(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if any(_overlaps(path, source) for source in self.inputs):
                raise InputError(f"{path} is one of the inputs and would be overwritten. Choose another name.")

    def _check_means(self) -> None:
        """The libraries, the company's templates and the MLflow run."""
        if self._has(".pptx"):
            require("pptx", "python-pptx", "PowerPoint output")
            from reportgen.render.slide_master import open_master

            open_master(self.slides_template)
        if self._has(".docx"):
            require("docx", "python-docx", "Word output")
            from reportgen.render.word_styles import open_blank

            open_blank(self.docx_template)
        if self.mlflow_run is not None:
            tracking.checked_run(self.mlflow_run)

    def check_pdf(self) -> None:
        """Before an analysis. Where there is none, WeasyPrint is better loaded while the charts are drawn."""
        if self._has(".pdf"):
            from reportgen.render.pdf import load_weasyprint

            load_weasyprint()

    def write(self, document: "Report | Comparison", writer: "Writer | None" = None) -> None:
        from reportgen.render import chart_files
        from reportgen.render.templating import Writer

        writer = writer or Writer(document, self.templates)
        contents = {path: self._report(writer, path.suffix.lower()) for path in self.files}
        contents |= {path: self._deck(writer, path.suffix.lower()) for path in self.slides}
        charts = chart_files.drawn(writer, self.charts) if self.charts else {}
        self._spare_inputs(charts)
        _write_all(contents | charts)
        if self.charts:
            chart_files.remove_stale(self.charts, keep=[*charts, *self.inputs])

    def _deck(self, writer: "Writer", suffix: str) -> bytes:
        if suffix == ".pptx":
            from reportgen.render.powerpoint import deck

            return deck(writer, self.slides_template)
        from reportgen.render.pdf import pdf

        return pdf(writer, "slides.html", attach=False)

    def _report(self, writer: "Writer", suffix: str) -> bytes:
        from reportgen.render import html, mail, pdf, spreadsheet

        stem = "comparison" if self.comparison else "report"
        if suffix == ".docx":
            from reportgen.render.word import document

            return document(writer, self.docx_template)
        if suffix == ".pdf":
            return pdf.pdf(writer, f"{stem}.html")
        if suffix == ".json":
            return (writer.document.model_dump_json(indent=1) + "\n").encode()
        if suffix == ".md":
            return writer.render(f"{stem}.md.j2", "markdown").encode()
        if suffix == ".csv":
            return spreadsheet.feature_table(writer.view.report)
        return mail.draft(writer) if suffix == ".eml" else html.page(writer, f"{stem}.html").encode()


def _overlaps(path: Path, source: Path) -> bool:
    if source.is_dir():
        return path.resolve().is_relative_to(source.resolve())
    return path.exists() and source.exists() and path.samefile(source)


def _check_writable(folder: Path, path: Path) -> None:
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Create its folder, or choose another.") from error


def _write_all(contents: dict[Path, bytes]) -> None:
    """Every file is complete under a temporary name before any earlier one is replaced."""
    finals = {path.resolve(): content for path, content in contents.items()}
    drafts = {path: path.with_name(f".reportgen-{os.getpid()}-{i}.tmp") for i, path in enumerate(finals)}
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(finals[path])
            if path.exists():
                draft.chmod(path.stat().st_mode)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()
