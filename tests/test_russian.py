"""Reports in Russian, and what every format says of the model's version, its purpose and odd importances."""

import email
import email.policy
import html
import re
from pathlib import Path

import pytest
from helpers import STORED, cli, refusal, regression, words
from pypdf import PdfReader
from sklearn.linear_model import Ridge

import reportgen
from reportgen import progress
from reportgen.languages import translations
from reportgen.render.formats import Formats
from reportgen.render.templating import Writer, environment_for
from reportgen.report.results import Interval

HOSTILE = "<b>%s %(names)s {0} {} 100%</b>"


@pytest.fixture(scope="module")
def russian(stored):
    return stored.model_copy(update={"language": "ru", "model_version": "2.4.1", "purpose": "Удержание клиентов"})


@pytest.fixture(scope="module")
def texts(russian, tmp_path_factory):
    out = tmp_path_factory.mktemp("russian")
    russian.save(*(out / f"r.{suffix}" for suffix in ("html", "pdf", "md", "eml")))
    mail = email.message_from_bytes((out / "r.eml").read_bytes(), policy=email.policy.default)
    document, page = PdfReader(out / "r.pdf"), (out / "r.html").read_text()
    assert '<html lang="ru">' in page and document.root_object["/Lang"] == "ru"
    assert document.metadata.title == mail["Subject"] == "Какие признаки важны для прогноза «churn»?"
    found = {
        "html": html.unescape(re.sub(r"(?s)<(style|script).*?</\1>|<[^>]*>", " ", page)),
        "page one": document.pages[0].extract_text(),
        "markdown": (out / "r.md").read_text(),
        "mail": mail.get_body().get_content(),
        "terminal": Writer(russian).render("terminal.j2", "text", failed=[]),
    }
    return {name: " ".join(text.split()) for name, text in found.items()}


def test_no_english_word_is_left_in_any_format_or_chart(russian, texts):
    origin = russian.provenance
    names = [*(f.name for f in russian.features), *(check.code for check in russian.checks), *origin.versions]
    given = " ".join([*names, origin.model_sha256, origin.data_sha256, origin.training_sha256])
    given += " churn yes RandomForestClassifier standard ROC AUC SHAP SHA UTC reportgen render verify"
    for name, text in texts.items():
        assert set(re.findall("[A-Za-z]{2,}", text)) <= set(re.findall("[A-Za-z]+", given)), name


def test_the_three_cases_have_their_names_and_numbers_are_russian(texts):
    for case in ("нет эффекта", "эффект ниже шума", "поглощён группой коррелирующих признаков"):
        assert case in texts["html"].lower()
    assert "8 признаков · 8 000 строк · 2 января 2027" in texts["page one"]
    assert "с 76,0 % до 75,8 %" in texts["page one"] and "на него не влияя" in texts["page one"]
    assert " 0,05 " in texts["html"] and not re.search(r"\d%|\b0\.\d+ ", texts["html"])


def test_every_format_shows_the_version_and_the_purpose(russian, stored, texts):
    for name, text in texts.items():
        assert "Версия модели: 2.4.1 · Назначение: Удержание клиентов" in text, name
    changes = reportgen.compare(russian.model_copy(update={"model_version": "1.9"}), russian, "en")
    assert re.search(
        r"Old .*version 1\.9,.* New .*version 2\.4\.1,",
        Writer(changes).render("comparison.md.j2", "text").replace(":", "").replace("\n", " "),
    )
    assert "Model version" not in words(stored) and "Purpose" not in words(stored)


@pytest.mark.parametrize(
    ("n", "counted", "pronoun"),
    [(1, "1 признак", "его"), (3, "3 признака", "их"), (11, "11 признаков", "их"), (1021, "1\xa0021 признак", "их")],
)
def test_twenty_one_is_counted_as_one_but_is_them(n, counted, pronoun):
    source = '{{ ngettext("%(num)s feature", "%(num)s features", n) }}|{{ ngettext("it", "them", range(n)) }}'
    assert environment_for("text", "ru", {}).from_string(source).render(n=n) == f"{counted}|{pronoun}"


@pytest.mark.parametrize(
    ("language", "written"),
    [("en", "−2.3% | ₽1,250 | 0.0123 | a, b and c"), ("ru", "−2,3\xa0% | 1\xa0250\xa0₽ | 0,0123 | a, b и c")],
)
def test_numbers_money_and_lists(language, written):
    f = Formats(language)
    assert " | ".join([f.percent(-0.023), f.amount(1250, "₽"), f.figure(0.01234), f.joined("abc")]) == written
    assert f.percent(-1.5e40).replace(",", ".").startswith("−1.50E42")
    assert f.axis_unit(250_000) == (1000, {"en": "k", "ru": "\xa0тыс."}[language])


@pytest.mark.parametrize("language", ["en", "ru"])
def test_users_text_stays_text(stored, language):
    labels = {name: f"{HOSTILE}{i}" for i, name in enumerate(["churn", *(f.name for f in stored.features)])}
    changes = {"language": language, "labels": labels, "purpose": HOSTILE, "model_version": HOSTILE, "author": HOSTILE}
    report = stored.model_copy(update=changes)
    text = words(report)
    assert text.count("<b>") == text.count(HOSTILE) > 50 and "&lt;" not in text and "<span" not in text
    writer = Writer(report)
    assert "<b>" not in writer.render("report.html", "html", charts=writer.charts, for_print=True, data="")
    assert "<b>" not in writer.render("report.md.j2", "markdown")
    assert HOSTILE in writer.render("terminal.j2", "text", failed=[])


def test_the_command_line_speaks_russian_and_the_data_keeps_its_codes(folder):
    X, y = regression(600)
    files = folder.model(Ridge().fit(X, y)), folder.table(X.assign(spare=1), y)
    result = folder.run(*files, "--language", "ru")
    assert "Исключён столбец, который модель не принимает: «spare»." in result.stderr
    assert "3 признака, 600 строк" in result.stderr and result.stdout.startswith("Признак ")
    saved = folder.path / "out.json"
    assert reportgen.load(saved).features[0].verdict == "matters"
    assert "Качество модели не изменилось." in cli("compare", saved, saved, "-o", folder.path / "c.md").stdout
    assert "en, ru" in refusal(cli("render", STORED / "format-1.json", "--language", "../ru"))


@pytest.mark.parametrize(
    ("language", "listed"),
    [("ru", "«Доход, ₽», «age» и ООО «Пульс»"), ("en", "“Доход, ₽”, age and ООО «Пульс»")],
)
def test_a_name_stands_out_from_its_sentence(stored, language, listed):
    labels = {"income": "Доход, ₽", "tenure": "ООО «Пульс»"}
    writer = Writer(stored.model_copy(update={"language": language, "labels": labels}))
    assert writer.macros("words.j2").names(["income", "age", "tenure"]) == listed


def test_every_step_shows_its_progress_in_russian():
    source = "".join(path.read_text() for path in Path(reportgen.__file__).parent.rglob("*.py"))
    labels = re.findall(r'(?:label=|workers, |Step\()"([A-Z][a-z ]+)"', source)
    steps = [progress.Step(label, total) for label in labels for total in (0, 3)]
    steps.append(progress.Step(labels[0], 3, seconds_each=9))
    shown = "\n".join(step.sentence(translations("ru"), elapsed=5) for step in steps)
    assert shown.count(": 0 из 3, осталось не менее 0:10") == len(labels) > 15 and not re.search("[A-Za-z]", shown)


def test_page_one_fits_with_long_names_and_a_long_purpose(russian, tmp_path):
    labels = {f.name: f"Очень длинное название одного признака {f.name}" for f in russian.features}
    long = {"labels": labels, "title": "Отток клиентов розничного банка " * 3, "purpose": "Удержание клиентов. " * 15}
    russian.model_copy(update=long).save(tmp_path / "r.pdf")
    first, second = (" ".join(page.extract_text().split()) for page in PdfReader(tmp_path / "r.pdf").pages[:2])
    assert "на него не влияя" in first and second.startswith("СОДЕРЖАНИЕ")


@pytest.mark.parametrize(
    ("importance", "negative", "over"),
    [(0.3, False, False), (-0.0001, False, False), (-0.2, True, False), (1.4, False, True)],
)
def test_odd_importances_are_explained_only_where_they_appear(stored, importance, negative, over):
    def at(share):
        return Interval(**dict.fromkeys(("estimate", "low", "high"), share * stored.scores.constant_loss))

    plain = {"metrics": {}, "training_importance": None, "retraining": None}
    features = [
        f.model_copy(update=plain | {"importance": at(importance if f.name == "age" else 0.1)}) for f in stored.features
    ]
    text = words(
        stored.model_copy(
            update={
                "features": features,
                "noise_floor": None,
                "skipped": dict.fromkeys(("noise_floor", "training_rows"), "cannot_refit"),
            }
        )
    )
    table = text.rpartition("Every feature")[2]
    assert text.count("A negative importance means") >= table.count("A negative importance means") == negative
    assert ("A negative importance means" in text, "An importance over 100%" in text) == (negative, over)
    assert ("An importance over 100%" in text.partition(" Contents ")[0]) == over
