import csv
import email
import email.policy
import getpass
import html
import io
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import diagnose, encoded, numbers
from pypdf import PdfReader
from sklearn.linear_model import Ridge

import reportgen
from reportgen.render.formats import Formats

NAMES = [
    "</script><script>alert(1)</script>",
    "=cmd|' /C calc'!A0",
    "a.b[0]\x07\nBcc: x@example.org",
    "constructor",
    "Выручка é" * 8,
]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Every output of a report whose names are hostile and whose rows are private."""
    X, rng = numbers(1500, "a b c d e")
    y = X.sum(axis=1) + rng.normal(size=len(X))
    kind = np.where(X.index < 9, "RARE-LEVEL", rng.choice(["<b>bold</b>", "{{ 7*7 }}"], len(X)))
    customer = rng.integers(0, 30, len(X))
    X = X.set_axis(NAMES, axis=1).assign(kind=kind, customer_id=[f"SECRET-{k}" for k in customer])
    y += 2 * (kind == "<b>bold</b>") + 9 * (kind == "RARE-LEVEL") + customer % 3
    report = diagnose(encoded(Ridge()), X, y, title="Q3 <i>\r\nBcc: y@example.org", author="*A* & B")
    out = tmp_path_factory.mktemp("outputs")
    suffixes = ("html", "pdf", "json", "md", "csv", "eml")
    report.save(*(out / f"r.{suffix}" for suffix in suffixes), slides=out / "slides.pdf", charts=out / "charts")
    return out, X


def pdf_text(path):
    return "\n".join(page.extract_text() for page in PdfReader(path).pages)


def test_names_stay_text_in_html_and_svg(awkward):
    out, _ = awkward
    page = (out / "r.html").read_text()
    assert page.count("<script") == 1 and "<b>" not in page and "<i>" not in page
    assert html.escape(NAMES[0], quote=False) in page and "{{ 7*7 }}" in page
    assert [feature.name for feature in reportgen.load(out / "r.html").features][:5] == NAMES
    labels = list(ElementTree.parse(out / "charts" / "overview.svg").getroot().itertext())
    assert "constructor" in labels and NAMES[1] in labels
    assert (
        {path.stem for path in out.glob("charts/*.png")}
        == {path.stem for path in out.glob("charts/*.svg")}
        > {"overview"}
    )
    assert "Выручка é" in pdf_text(out / "r.pdf")


def test_names_stay_text_in_markdown_csv_and_mail(awkward):
    out, _ = awkward
    markdown = (out / "r.md").read_text()
    assert "<script" not in markdown and r"\*A\* &amp; B" in markdown
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in markdown.splitlines() if line.startswith("|")} == {7}
    rows = list(csv.DictReader(io.StringIO((out / "r.csv").read_text(encoding="utf-8-sig"))))
    assert rows[1]["feature"] == "'" + NAMES[1]
    draft = email.message_from_bytes((out / "r.eml").read_bytes(), policy=email.policy.default)
    assert draft["Bcc"] is None and draft["To"] is None and draft["X-Unsent"] == "1"
    assert "What to do" in draft.get_body().get_content()
    assert next(draft.iter_attachments()).get_payload(decode=True) == (out / "r.html").read_bytes()


def test_no_output_holds_private_values(awkward):
    out, X = awkward
    texts = [path.read_text() for path in out.rglob("*") if path.suffix in (".html", ".json", ".md", ".csv", ".svg")]
    everything = "\n".join([*texts, pdf_text(out / "r.pdf"), pdf_text(out / "slides.pdf")])
    assert "bold" in everything
    for private in ("RARE-LEVEL", "SECRET-", str(out), f"/{getpass.getuser()}/", *(f"{v:.6g}" for v in X.iloc[:20, 0])):
        assert private not in everything


def test_the_pdf_is_short_archival_and_repeatable(stored, tmp_path):
    stored.save(tmp_path / "one.pdf", tmp_path / "two.pdf", slides=tmp_path / "slides.pdf")
    assert (tmp_path / "one.pdf").read_bytes() == (tmp_path / "two.pdf").read_bytes()
    document = PdfReader(tmp_path / "one.pdf")
    first = " ".join(document.pages[0].extract_text().split())
    assert 6 <= len(document.pages) <= 9 and f"1 / {len(document.pages)}" in first
    for words in (
        "What to do",
        "absorbed",
        "below noise",
        "no effect",
        "what pure noise scores",
        "None of this shows cause",
    ):
        assert words in first
    assert json.loads(document.attachments["report.json"][0]) == stored.to_dict()
    assert (document.xmp_metadata.pdfaid_part, len(document.outline[1]) >= 10) == ("3", True)
    slides = PdfReader(tmp_path / "slides.pdf").pages
    assert len(slides) == 9 and slides[0].mediabox.width / slides[0].mediabox.height == pytest.approx(16 / 9)


def test_a_notebook_gets_a_frame_with_no_styles_outside_it(stored):
    shown = stored._repr_html_()
    assert shown.startswith("<iframe") and shown.count("<") == 2 and "income_copy" in shown


@pytest.mark.parametrize(
    ("value", "shown", "bound"),
    [
        (0, "0%", "0.1%"),
        (-1e-17, "0%", "0.1%"),
        (0.00001, "<0.1%", "0.1%"),
        (0.0231, "2.3%", "2.4%"),
        (0.0999, "10%", "10%"),
        (0.997, ">99%", "100%"),
    ],
)
def test_rounding_shows_no_false_zero_or_hundred_and_bounds_round_up(value, shown, bound):
    formats = Formats("en")
    assert (formats.percent(value), formats.at_most(value)) == (shown, bound)
