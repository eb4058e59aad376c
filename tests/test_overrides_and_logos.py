"""What users bring to a report's look: templates and a logo."""

import base64
import io
import re

import pytest
from fontTools.ttLib import TTFont
from helpers import STORED, cli, refusal
from PIL import Image
from pypdf import PdfReader

import reportgen
from reportgen.render.sandbox import WRITTEN_MARK

SAVED = STORED / "format-1.json"


def render(folder, *options):
    return cli("render", SAVED, "--templates", folder, "-o", folder / "out.md", *options)


@pytest.mark.parametrize("is_marked", [True, False])
def test_an_earlier_page_is_no_template(stored, tmp_path, is_marked):
    pages = tmp_path / "report.html", tmp_path / "comparison.html"
    stored.save(pages[0])
    reportgen.compare(stored, stored).save(pages[1])
    for page in () if is_marked else pages:  # as release 0.1.0 wrote them
        page.write_text(page.read_text().replace(WRITTEN_MARK, ""))
    second = stored.model_copy(update={"title": "Second title"})
    second.save(pages[0], templates=tmp_path)
    reportgen.compare(stored, second).save(pages[1], templates=tmp_path)
    assert all("Second title" in page.read_text() for page in pages)


def test_a_template_named_like_a_report_is_still_used(stored, tmp_path):
    (tmp_path / "report.html").write_text(
        '{% extends "base.html" %}{% block body %}{% set all = [] %}{% set _ = all.append(report.to_dict().format) %}'
        "Ours: {{ all[0] }}, {{ view.features | length | count }}{% endblock %}"
    )
    stored.save(tmp_path / "out.html", templates=tmp_path)
    assert "Ours: 2, 8" in (tmp_path / "out.html").read_text()


@pytest.mark.parametrize(
    "expression",
    ["report.__class__.__name__", "view.formats._locale", "report.save('FOLDER/x.json')", "report.to_frame()", "1 / 0"],
)
def test_a_template_reaches_only_data(tmp_path, expression):
    (tmp_path / "report.md.j2").write_text("{{ " + expression.replace("FOLDER", str(tmp_path)) + " }}")
    assert "A template in" in refusal(render(tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["report.md.j2"]


def picture(mode, kind):
    content = io.BytesIO()
    Image.effect_noise((60, 40), 50).convert(mode).save(content, kind)
    return content.getvalue()


def drawing(source):
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="60" height="40"><image href="{source}"/></svg>'.encode()


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("logo.png", b"not a picture", "is damaged"),
        ("logo.png", picture("RGB", "PNG")[:500], "is damaged"),
        ("logo.jpg", picture("RGB", "JPEG")[:800], "is damaged"),
        ("logo.svg", b"<svg", "is damaged"),
        ("logo.svg", b"<html/>", "is damaged"),
        ("logo.svg", drawing("beside.png"), "outside file"),
    ],
    ids=range(6),
)
def test_a_damaged_logo_is_refused(tmp_path, name, content, said):
    (tmp_path / name).write_bytes(content)
    assert said in refusal(render(tmp_path, "--logo", tmp_path / name))


@pytest.mark.parametrize("name", ["logo.jpg", "logo.svg"])
def test_a_logo_is_neither_cmyk_nor_smoothed_in_the_pdf(tmp_path, name):

    cmyk = picture("CMYK", "JPEG")
    embedded = drawing(f"data:image/jpeg;base64,{base64.b64encode(cmyk).decode()}")
    (tmp_path / name).write_bytes(cmyk if name == "logo.jpg" else embedded)
    (tmp_path / "report.html").write_text(
        '{% extends "base.html" %}{% block body %}<img src="{{ report.logo }}">{% endblock %}'
    )
    assert render(tmp_path, "--logo", tmp_path / name, "-o", tmp_path / "r.pdf").exit_code == 0
    page = PdfReader(tmp_path / "r.pdf").pages[0]
    images = [image.indirect_reference.get_object() for image in page.images]
    assert {(image["/ColorSpace"], image["/Interpolate"].value) for image in images} == {("/DeviceRGB", False)}


def test_a_letter_that_no_font_has_gets_a_glyph_of_its_own(stored, tmp_path):
    (tmp_path / "report.html").write_text('{% extends "base.html" %}{% block body %}a\U000f0001{% endblock %}')
    stored.save(tmp_path / "r.pdf", templates=tmp_path)
    (font,) = PdfReader(tmp_path / "r.pdf").pages[0]["/Resources"]["/Font"].values()
    program = TTFont(io.BytesIO(font["/DescendantFonts"][0]["/FontDescriptor"]["/FontFile2"].get_data()))
    glyph = re.search(rb"<(\w+)> <db80dc01>", font["/ToUnicode"].get_data())[1]
    assert 0 < int(glyph, 16) < len(program.getGlyphOrder()) and 0xF0001 in program.getBestCmap()


def test_a_template_is_not_overwritten_by_the_report(tmp_path):
    template = tmp_path / "report.html"
    template.write_text("<p>{{ report.study.target }}</p>")
    assert "one of your templates" in refusal(
        cli("render", STORED / "format-1.json", "--templates", tmp_path, "-o", template)
    )
    assert "{{" in template.read_text()
