"""Where a report goes: checked before the work starts, and written whole or not at all."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen.errors import InputError

if TYPE_CHECKING:
    from reportgen.render.templating import Writer
    from reportgen.report.comparison import Comparison
    from reportgen.report.document import Report

COMPARISON_FORMATS = (".html", ".htm", ".pdf", ".json", ".md")
REPORT_FORMATS = (*COMPARISON_FORMATS, ".csv", ".eml")
Place = str | Path


@dataclass(frozen=True)
class Outputs:
    files: list[Path]
    slides: Path | None
    charts: Path | None
    templates: Path | None
    comparison: bool

    @classmethod
    def of(
        cls,
        paths: Sequence[Place],
        slides: Place | None = None,
        charts: Place | None = None,
        templates: Place | None = None,
        inputs: Iterable[Path] = (),
        comparison: bool = False,
    ) -> "Outputs":
        """Refuses at once whatever could not be written at the end."""
        if not paths and not slides and not charts:
            paths = ["comparison.html" if comparison else "report.html"]
        slides, charts, templates = (Path(place) if place else None for place in (slides, charts, templates))
        outputs = cls(list(dict.fromkeys(map(Path, paths))), slides, charts, templates, comparison)
        outputs._check(list(inputs))
        return outputs

    @property
    def documents(self) -> list[Path]:
        return self.files + ([self.slides] if self.slides else [])

    def _check(self, inputs: list[Path]) -> None:
        formats = COMPARISON_FORMATS if self.comparison else REPORT_FORMATS
        for path in self.files:
            if path.suffix.lower() not in formats:
                raise InputError(f"Cannot tell a format from {path}. End its name with one of {', '.join(formats)}.")
        if self.slides and (
            self.slides.suffix.lower() != ".pdf" or self.slides.resolve() in map(Path.resolve, self.files)
        ):
            raise InputError(f"The slides need a .pdf file of their own, not {self.slides}.")
        for path in self.documents:
            if any(_overlaps(path, source) for source in inputs):
                raise InputError(f"{path} is one of the inputs and would be overwritten. Choose another name with -o.")
            if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
                raise InputError(f"Cannot write {path}: it is a folder or is read-only. Choose another name.")
            _check_writable(path.resolve().parent, path)
        if self.charts:
            _check_writable(next(p for p in (self.charts, *self.charts.resolve().parents) if p.exists()), self.charts)
        if self.templates and not self.templates.is_dir():
            raise InputError(f"The templates folder {self.templates} does not exist.")
        if any(path.suffix.lower() == ".pdf" for path in self.documents):
            from reportgen.render.pdf import load_weasyprint

            load_weasyprint()

    def write(self, document: "Report | Comparison", writer: "Writer | None" = None) -> None:
        from reportgen.render.templating import Writer

        writer = writer or Writer(document, self.templates)
        contents = {path: self._content(writer, path) for path in self.documents}
        if self.charts:
            contents |= _chart_files(writer, self.charts)
        _write_all(contents)

    def _content(self, writer: "Writer", path: Path) -> bytes:
        from reportgen.render import html, mail, pdf, spreadsheet

        stem, suffix = "comparison" if self.comparison else "report", path.suffix.lower()
        if path is self.slides:
            return pdf.pdf(writer, "slides.html", attach=False)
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


def _chart_files(writer: "Writer", folder: Path) -> dict[Path, bytes]:
    from reportgen.render import svg

    drawn = {name: writer.charts.svg(name) for name in writer.charts.names}
    letters = "".join(drawn.values())
    files = {folder / f"{name}.svg": svg.standalone(picture, letters) for name, picture in drawn.items()}
    return files | {folder / f"{name}.png": svg.to_png(picture) for name, picture in drawn.items()}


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
