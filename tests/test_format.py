import json
from pathlib import Path

import jsonschema
import pytest
from helpers import STORED, cli, refusal

from reportgen import Report

SCHEMA = json.loads((Path(__file__).parents[1] / "docs" / "report.schema.json").read_text())
SAVED = json.loads((STORED / "format-1.json").read_text())


def test_the_stored_format_1_report_opens_whole(stored):
    def kept(old, new):
        if isinstance(old, dict):
            return all(kept(value, new[key]) for key, value in old.items())
        return len(old) == len(new) and all(map(kept, old, new)) if isinstance(old, list) else old == new

    assert kept(SAVED | {"format": 2}, stored.to_dict())
    assert stored.to_frame().loc["income_copy", "absorbed_by"] == "income"


def test_the_documented_schema_is_current_and_fits(stored):
    assert Report.model_json_schema() == SCHEMA
    jsonschema.validate(stored.to_dict(), SCHEMA)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(SAVED | {"format": 3}), "upgrade reportgen"),
        (json.dumps(SAVED)[:-40], "damaged"),
        (json.dumps(SAVED | {"features": [{"name": "a"}]}), "damaged (KeyError"),
        (json.dumps(SAVED | {"format": 2}), "Field required"),
        (json.dumps(SAVED | {"features": SAVED["features"][1:]}), "damaged"),
        (json.dumps(SAVED | {"checks": []}), "damaged"),
        (json.dumps(SAVED | {"logo": "https://example.org/logo.png"}), "damaged at logo"),
        (json.dumps(SAVED | {"title": "half a character: \ud800"}), "damaged"),
        (json.dumps(SAVED | {"language": "xx"}), "'xx'"),
        ("[1]", "not a reportgen report"),
    ],
    ids=[
        "newer",
        "cut short",
        "wrong fields",
        "wrong format",
        "lost feature",
        "lost checks",
        "outside logo",
        "broken text",
        "unknown language",
        "other JSON",
    ],
)
def test_a_newer_or_damaged_file_gets_a_clear_message(tmp_path, content, cause):
    (tmp_path / "saved.json").write_text(content)
    assert cause in refusal(cli("render", tmp_path / "saved.json", "-o", tmp_path / "out.html"))
