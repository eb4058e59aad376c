"""Word, PowerPoint and the folder of charts, read back with the libraries that open them."""

import base64
import csv
import io
import sys
import zipfile

import company
import docx
import lxml.html
import openpyxl
import pptx
import pytest
from helpers import STORED, cli, diagnose, numbers, refusal, regression
from PIL import Image
from pptx.enum.shapes import PP_PLACEHOLDER
from pypdf import PdfReader
from sklearn.linear_model import LogisticRegression, Ridge

import reportgen
from reportgen.render.shortening import shortened
from reportgen.render.templating import Writer

FORMULA, MARKUP = '=HYPERLINK("x")', "<b>R&D</b>\x07\n{{ 7*7 }}"
ABOUT = {"model_version": "14.2", "purpose": "=Retention <offers>\x00"}


@pytest.fixture(scope="module")
def report():
    X, rng = numbers(1200, "a b idle")
    X["copy"] = X.a + rng.normal(scale=0.01, size=len(X))
    y = 2 * X.a + X.b + rng.normal(size=len(X))
    found = diagnose(Ridge(), X.assign(row=X.index), y, accept={"identifier": "Only a label"}, without=["b"])
    described = [f.model_copy(update={"description": f"About {f.name}", "source": "Ledger"}) for f in found.features]
    return found.model_copy(update={"labels": {"b": FORMULA, "idle": MARKUP}, "features": described} | ABOUT)


@pytest.fixture(scope="module")
def out(report, tmp_path_factory):
    folder = tmp_path_factory.mktemp("office")
    report.save(folder / "r.docx", folder / "r.csv", slides=[folder / "r.pptx", folder / "r.pdf"])
    return folder


def squeezed(text):
    return "".join(text.split())


def word_text(path):
    return "".join(docx.Document(path).element.body.xpath(".//w:t/text()"))


def slide_charts(path):
    return [shape.chart for slide in pptx.Presentation(path).slides for shape in slide.shapes if shape.has_chart]


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def assert_sound(deck):
    """Every slide has a title, and only filled shapes that lie on the slide and clear of each other."""
    for slide in deck.slides:
        assert slide.shapes.title.text and slide.notes_slide.notes_text_frame.text
        assert all(shape.text_frame.text for shape in slide.placeholders)
        boxes = [(s.left, s.top, s.left + s.width, s.top + s.height) for s in slide.shapes]
        for number, (left, top, right, bottom) in enumerate(boxes):
            assert 0 <= left < right <= deck.slide_width and 0 <= top < bottom <= deck.slide_height
            assert all(a >= right - 2 or c <= left + 2 or b >= bottom or d <= top for a, b, c, d in boxes[:number])


def test_both_decks_tell_one_story(out):
    deck, pages = pptx.Presentation(out / "r.pptx"), PdfReader(out / "r.pdf").pages
    assert_sound(deck)
    for slide, page in zip(deck.slides, pages, strict=True):
        for shape in slide.placeholders:
            if shape.placeholder_format.type != PP_PLACEHOLDER.SLIDE_NUMBER:
                assert squeezed(shape.text_frame.text) in squeezed(page.extract_text())
    assert deck.slides[1].shapes.title.text == "3 of the 5 features can be removed"
    assert all(any(shape.has_chart or shape.has_table for shape in slide.shapes) for slide in list(deck.slides)[1:])
    assert "Model version: 14.2\nPurpose: =Retention <offers>" in deck.slides[0].placeholders[1].text


def test_a_chart_and_its_workbook_hold_the_parts_and_their_intervals(out, report):
    chart = next(one for one in slide_charts(out / "r.pptx") if one.series[0].name.startswith("Part of"))
    sheet = openpyxl.load_workbook(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob)).active
    parts = [member.part for member in report.core]
    below, above = [p.estimate - p.low for p in parts], [p.high - p.estimate for p in parts]
    assert list(chart.series[0].values) == [cell.value for cell in sheet["B"][1:]] == [p.estimate for p in parts]
    for side, sizes in (("minus", below), ("plus", above)):
        (cached,) = chart.series[0]._element.xpath(f"c:errBars/c:{side}/c:numRef")
        cells = sheet[cached[0].text.removeprefix("Sheet1!").replace("$", "")]
        assert [float(v.text) for v in cached.iterfind(".//{*}v")] == pytest.approx(sizes)
        assert [cell.value for (cell,) in cells] == pytest.approx(sizes)


def test_names_stay_text(out):
    cells = [
        cell
        for chart in slide_charts(out / "r.pptx")
        for row in openpyxl.load_workbook(io.BytesIO(chart.part.chart_workbook.xlsx_part.blob)).active
        for cell in row
    ]
    assert {FORMULA, "<b>R&D</b> {{ 7*7 }}"} <= {cell.value for cell in cells}
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert "<b>R&D</b> {{ 7*7 }}" in word_text(out / "r.docx") and FORMULA in word_text(out / "r.docx")
    row = next(csv.DictReader(io.StringIO((out / "r.csv").read_text())))
    assert (row["model_version"], row["purpose"]) == ("14.2", "'=Retention <offers> ")


def test_word_holds_every_sentence_and_chart_of_the_page(out, report):
    writer, document = Writer(report), docx.Document(out / "r.docx")
    page = lxml.html.fromstring(writer.render("report.html", "html", charts=writer.charts, for_print=True, data=""))
    text = squeezed(word_text(out / "r.docx"))
    blocks = [one.text_content() for one in page.xpath("//p | //li | //td | //th | //figcaption | //h1 | //h2 | //h3")]
    (left_out,) = [block for block in blocks if squeezed(block) not in text]
    assert "reportgen render" in left_out
    headings = [squeezed(p.text) for p in document.paragraphs if p.style.name == "Heading 1"]
    assert headings == [*(squeezed(h.text_content()) for h in page.iter("h2")), "11Decisionrecord"]
    alternatives = document.element.xpath(".//wp:docPr/@descr")
    assert alternatives == [title.text for title in page.xpath("//svg/title")] and len(alternatives) > 4
    assert any(p.text.startswith("Figure\xa02. ") for p in document.paragraphs if p.style.name == "Caption")
    assert set(document.element.xpath(".//@w:anchor")) == set(document.element.xpath(".//w:bookmarkStart/@w:name"))


def test_word_ends_with_the_decision_record(out):
    document = docx.Document(out / "r.docx")
    *_, record, sign_off = ([[cell.text for cell in row.cells] for row in table.rows] for table in document.tables)
    assert record[0] == ["Feature", "Action and verdict", "Reason"] and len(record) == 6
    (row,) = [row for row in record if row[0].startswith("row")]
    assert row[:2] == ["row\nAbout row\nSource: Ledger", "remove\nno effect"] and "Any effect is under" in row[2]
    assert [row[1:] for row in sign_off[1:]] == [["", "", ""]] * 3
    assert "Only a label" in word_text(out / "r.docx").rpartition("Accepted flags")[2]
    assert (document.core_properties.version, document.core_properties.author) == ("14.2", "")


def test_each_table_has_a_caption_of_its_own(out):
    document = docx.Document(out / "r.docx")
    captions = [p.text.partition(". ")[2] for p in document.paragraphs if p.text.startswith("Table\xa0")]
    headings = {p.text.split("\u2002")[-1] for p in document.paragraphs if p.style.name.startswith("Heading")}
    assert len(set(captions) - headings) == len(captions) > 5


@pytest.mark.parametrize("most", [18, 24, 30])
@pytest.mark.parametrize(
    "pattern",
    [
        "Satisfaction with {} (yearly survey)",
        "Average monthly spending of the household on {}",
        "mean_{}_in_the_last_twelve_months",
        "customer_mean_monthly_{}_in_the_last_twelve_months",
    ],
)
def test_long_names_that_are_cut_still_differ(pattern, most):
    names = [pattern.format(word) for word in ("pay", "people", "place")]
    cuts = {shortened(name, most, names) for name in names}
    assert len(cuts) == 3 and max(map(len, cuts)) <= most


def test_a_long_title_leaves_the_footer_room_for_the_version(stored, tmp_path):
    stored.model_copy(update={"title": "Churn among retail customers " * 6} | ABOUT).save(tmp_path / "r.docx")
    about = docx.Document(tmp_path / "r.docx").sections[0].footer.paragraphs[0].text.partition("\t")[0]
    assert about.endswith("… · Model version: 14.2") and len(about) < 100


def test_the_same_report_gives_the_same_bytes(out, report, tmp_path):
    report.save(tmp_path / "r.docx", slides=tmp_path / "r.pptx")
    for name in ("r.docx", "r.pptx"):
        assert (tmp_path / name).read_bytes() == (out / name).read_bytes()
        assert {one.date_time[0] for one in zipfile.ZipFile(out / name).infolist()} == {1980}


def test_a_companys_templates_give_their_look_and_nothing_else(stored, tmp_path):
    slides, word = company.slides_template(tmp_path / "a.potx"), company.word_template(tmp_path / "a.dotx")
    Image.new("CMYK", (60, 20)).save(logo := io.BytesIO(), "JPEG", comment=company.AUTHOR)
    changes = {"language": "ru", "logo": "data:image/jpeg;base64," + base64.b64encode(logo.getvalue()).decode()}
    paths = tmp_path / "r.docx", tmp_path / "r.pptx"
    stored.model_copy(update=changes).save(paths[0], slides=paths[1], slides_template=slides, docx_template=word)
    document, deck = docx.Document(paths[0]), pptx.Presentation(paths[1])
    assert_sound(deck)
    assert [slide.slide_layout.name for slide in deck.slides][:3] == ["Макет 0", "Макет 1", "Макет 1"]
    assert deck.slide_width / deck.slide_height == 4 / 3
    assert "Northwind · internal" in [shape.text for shape in deck.slides[1].placeholders]
    assert set(deck.slides[1].element.xpath(".//a:r/a:rPr/@lang")) - {"en-US"} == {"ru-RU"}
    (page,) = document.sections
    assert page.header.paragraphs[0].text == "Northwind · model risk" and page.page_width.inches == 8.5
    assert len(document.element.xpath(".//w:pStyle[@w:val='berschrift1']")) == 11
    assert document.tables[-1].style.name == "Light List Accent 2"
    assert set(document.styles.element.xpath(".//w:lang/@w:val")) == {"ru-RU"}
    for path in paths:
        everything = b"".join(unpacked(path).values())
        assert company.FONT.encode() in everything and company.ACCENT.encode() in everything
        assert not [word for word in (company.SAMPLE, company.AUTHOR, str(tmp_path)) if word.encode() in everything]


@pytest.mark.parametrize("kind", ["no signal", "leak", "multiclass"])
def test_reports_of_other_kinds_render(kind, tmp_path):
    X, y = regression(500)
    if kind == "multiclass":
        found = diagnose(LogisticRegression(), X, (y // 2).clip(-1, 1).astype(int))
    else:
        found = diagnose(Ridge(), X.assign(after=y) if kind == "leak" else X[["idle"]], y)
    found.save(tmp_path / "r.docx", slides=tmp_path / "r.pptx")
    assert_sound(deck := pptx.Presentation(tmp_path / "r.pptx"))
    assert deck.slides[1].shapes.title.text.startswith("Read this first") == (kind != "multiclass")
    assert ("It may give the answer away" in word_text(tmp_path / "r.docx")) == (kind == "leak")


@pytest.mark.parametrize(
    ("suffix", "options"), [("pptx", ["--slides-template", "--slides"]), ("docx", ["--docx-template", "-o"])]
)
def test_a_bad_template_gets_one_line_before_the_work(tmp_path, suffix, options):
    sound = {
        "pptx": company.slides_template(tmp_path / "a.pptx").read_bytes(),
        "docx": company.word_template(tmp_path / "a.docx").read_bytes(),
    }
    template, own = tmp_path / f"a.{suffix}", sound.pop(suffix)
    assert "one of the inputs" in refusal(cli("demo", options[0], template, options[1], template))
    assert template.read_bytes() == own
    with zipfile.ZipFile(torn := io.BytesIO(), "w") as archive:
        for name, content in unpacked(template).items():
            archive.writestr(name, content[:300] if "theme" in name else content)
    for content in (b"", own[: len(own) // 2], torn.getvalue(), *sound.values()):
        template.write_bytes(content)
        result = cli("demo", options[0], template, options[1], tmp_path / f"out.{suffix}")
        assert f"a.{suffix} is damaged or is not" in refusal(result) and "Analysing" not in result.stderr


def test_a_dark_upright_master_with_only_a_two_column_layout_serves(stored, tmp_path):
    template = pptx.Presentation()
    template.slide_height *= 2
    for layout in [one for one in template.slide_layouts if one.name != "Two Content"]:
        template.slide_layouts.remove(layout)
    template.slide_master.element.xpath(".//p:bodyStyle/a:lvl1pPr//a:schemeClr")[0].set("val", "bg1")
    template.save(tmp_path / "dark.pptx")
    stored.save(slides=tmp_path / "r.pptx", slides_template=tmp_path / "dark.pptx")
    assert_sound(pptx.Presentation(tmp_path / "r.pptx"))
    inks = {ink for chart in slide_charts(tmp_path / "r.pptx") for ink in chart._chartSpace.xpath(".//c:txPr//@val")}
    assert inks == {"bg1"}


def test_a_master_without_a_text_layout_is_refused(stored, tmp_path):
    deck = pptx.Presentation()
    for layout in [one for one in deck.slide_layouts if one.name not in ("Title Only", "Blank")]:
        deck.slide_layouts.remove(layout)
    deck.save(tmp_path / "bare.pptx")
    with pytest.raises(reportgen.InputError, match="no layout with a title and a large text placeholder"):
        stored.save(slides=tmp_path / "r.pptx", slides_template=tmp_path / "bare.pptx")


def test_a_configured_template_is_no_obstacle_to_other_formats(tmp_path):
    company.word_template(tmp_path / "brand.dotx")
    (tmp_path / "c.toml").write_text('docx_template = "brand.dotx"')
    result = cli("render", STORED / "format-1.json", "--config", tmp_path / "c.toml", "-o", tmp_path / "r.json")
    assert result.exit_code == 0


@pytest.mark.parametrize(
    ("module", "options", "advice"),
    [
        ("pptx", ["--slides", "a.pptx"], "pip install python-pptx"),
        ("docx", ["-o", "a.docx"], "pip install python-docx"),
        ("mlflow", ["--mlflow-run", "1"], "pip install mlflow-skinny"),
    ],
)
def test_a_missing_library_is_named_before_the_work(tmp_path, monkeypatch, module, options, advice):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, module, None)
    result = cli("demo", *options)
    assert advice in refusal(result) and "Analysing" not in result.stderr


def test_only_our_own_stale_charts_are_removed(stored, tmp_path):
    stored.model_copy(update=ABOUT).save(charts=tmp_path)
    assert "Model version: 14.2" in Image.open(tmp_path / "shap.png").text["Description"]
    assert "Purpose: =Retention &lt;offers&gt;" in (tmp_path / "shap.svg").read_text()
    (tmp_path / "effect_1.png").rename(tmp_path / "effect_9.png")
    (tmp_path / "effect_2.svg").write_text((tmp_path / "effect_2.svg").read_text().replace("#1d4f8c", "red"))
    (tmp_path / "ladder.svg").write_text("<svg/>")
    shapeless = [feature.model_copy(update={"shape": None}) for feature in stored.features]
    later = stored.model_copy(update={"shap": None, "features": shapeless})
    later.save(charts=tmp_path)
    drawn = {f"{name}.{suffix}" for name in Writer(later).charts.names for suffix in ("svg", "png")}
    assert {path.name for path in tmp_path.iterdir()} == drawn | {"effect_9.png", "effect_2.svg", "ladder.svg"}
    assert "shap.svg" not in drawn
