"""Formulas that a program wrote into a workbook and no spreadsheet has worked out. They read as blanks or zeros."""

import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

# A formula's cell, its attributes and its saved value.
FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"([^>]*)><f\b(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v>([^<]*)</v>|<v ?/>)?</c>')


def unsaved_formulas(path: Path, sheet: str, rows: range) -> list[int]:
    """The positions of the columns that have some in these rows."""
    with zipfile.ZipFile(path) as archive:
        book = archive.read("xl/workbook.xml")
        listed = next(one for one in ElementTree.fromstring(book).iterfind(".//{*}sheet") if one.get("name") == sheet)
        key = next(value for name, value in listed.items() if name.endswith("}id"))
        parts = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(one.attrib["Target"] for one in parts if one.get("Id") == key)
        cells = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    values: dict[int, set[bytes]] = {}
    for letters, row, attributes, value in FORMULA.findall(cells) if b"<f" in cells else ():
        if int(row) in rows:
            position = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1
            values.setdefault(position, set()).add(value or (b"empty text" if b't="str"' in attributes else b""))
    # XlsxWriter saves a zero, and asks the spreadsheet to work everything out.
    unsaved = {b"", b"0"} if b'fullCalcOnLoad="1"' in book else {b""}
    return [position for position, found in values.items() if found <= unsaved]
