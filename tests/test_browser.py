"""The HTML in a real browser, with JavaScript off."""

import os
import re
import shutil

import numpy as np
import pytest
from helpers import diagnose, numbers
from playwright.sync_api import sync_playwright
from pypdf import PdfReader
from sklearn.linear_model import Ridge

from reportgen.render.bar_chart import COLOURS

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="Chromium is not installed")
# Level labels that leave their chart or run into another. A text's box is taller than its letters.
MISPLACED_LABELS = """[...document.querySelectorAll('svg')].flatMap(chart => {
  const frame = chart.getBoundingClientRect(), faults = [];
  const labels = [...chart.querySelectorAll('text:not([opacity="0"], [transform*=rotate])')]
    .map(text => [text.textContent, text.getBoundingClientRect()]).filter(([, box]) => box.width);
  labels.forEach(([words, a], i) => {
    if (a.left < frame.left - 2 || a.right > frame.right + 2) faults.push(words);
    for (const [other, b] of labels.slice(0, i)) {
      const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
      if (across > 0 && down > 0.35 * a.height) faults.push(`${words} | ${other}`);
    }
  });
  return faults;
})"""


@pytest.fixture(scope="module")
def pages(stored, tmp_path_factory):
    out = tmp_path_factory.mktemp("pages")
    X, rng = numbers(3000, " ".join(f"sensor_reading_with_a_very_long_name_{i}" for i in range(200)))
    X.iloc[:, 140:] = X.iloc[:, :60].to_numpy() + 0.3 * rng.normal(size=(len(X), 60))
    y = X.iloc[:, 50:70] @ np.linspace(1, 0.1, 20) + rng.normal(size=len(X))
    wide = diagnose(Ridge(), X, y)
    wide.save(out / "wide.html", out / "wide.pdf")
    wide.model_copy(update={"language": "ru"}).save(out / "wide-ru.html")
    stored.save(out / "demo.html")
    stored.model_copy(update={"language": "ru"}).save(out / "demo-ru.html")
    return out


@needs_chromium
@pytest.mark.parametrize("name", ["demo", "wide", "demo-ru", "wide-ru"])
def test_no_request_no_overflow_and_no_colliding_labels(pages, name):
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        for width in (375, 1400):
            page, requests = browser.new_page(viewport={"width": width, "height": 900}, java_script_enabled=False), []
            page.on("request", lambda request, seen=requests: seen.append(request.url))
            page.goto((pages / f"{name}.html").as_uri())
            assert [url for url in requests if not url.startswith("data:")] == [page.url]
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate(
                "[...document.querySelectorAll('.scroll')].every(t => t.scrollWidth <= t.clientWidth + 1)"
            )
            assert page.locator("#summary svg:visible").count() == 1
            assert page.locator("svg").count() == page.locator("svg[role=img] > title").count()
            assert page.evaluate(MISPLACED_LABELS) == []


def test_two_hundred_features_make_a_short_document_in_which_each_can_be_found(pages):
    assert (pages / "wide.html").stat().st_size < 1_500_000
    document = PdfReader(pages / "wide.pdf")
    assert len(document.pages) <= 24 and "shows cause" in " ".join(document.pages[0].extract_text().split())
    text = "".join("".join(page.extract_text().split()) for page in document.pages)
    assert all(f"long_name_{i}" in text for i in range(200))


def test_every_text_colour_meets_wcag_aa(pages):
    def luminance(colour):
        channels = np.array([int(colour[i : i + 2], 16) for i in (1, 3, 5)]) / 255
        return np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4) @ [
            0.2126,
            0.7152,
            0.0722,
        ]

    page = (pages / "demo.html").read_text()
    theme = dict(re.findall(r"--(\w+): (#\w{6})", page))
    darkest_background, _ = luminance(theme.pop("wash")), theme.pop("rule")
    for colour in {*theme.values(), *COLOURS.values(), *re.findall(r'<text[^>]* fill="(#\w{6})"', page)}:
        assert (darkest_background + 0.05) / (luminance(colour) + 0.05) >= 4.5, colour
