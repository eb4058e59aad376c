import pytest
from helpers import STORED, Folder

import reportgen


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture(scope="session")
def stored():
    """A report in format 1. Every later version has to open it, so this file is never regenerated."""
    return reportgen.load(STORED / "format-1.json")
