"""Each chart as SVG and PNG. A seal over a file's name and content tells later runs that it is theirs to remove."""

import hashlib
import re
import zlib
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen.errors import InputError

if TYPE_CHECKING:
    from reportgen.render.templating import Writer

CHART_NAME = re.compile(r"[a-z_]+\d*\.(svg|png)")
PNG_END = 12  # the length of the chunk that closes a PNG


def drawn(writer: "Writer", folder: Path) -> dict[Path, bytes]:
    from reportgen.render import svg

    writer.charts.begin_all()
    pictures = {name: writer.charts.svg(name) for name in writer.charts.names}
    letters = "".join(pictures.values())
    about = writer.macros("words.j2").version_and_purpose(writer.document)
    files: dict[str, bytes] = {}
    for name, picture in pictures.items():
        vector, raster = svg.standalone(picture, letters), svg.to_png(picture)
        if about:
            vector = vector.replace(b"</title>", f"</title><metadata>{escape(about)}</metadata>".encode(), 1)
            raster = raster[:-PNG_END] + _png_text("Description", about) + raster[-PNG_END:]
        files |= {f"{name}.svg": vector, f"{name}.png": raster}
    return {folder / name: _sealed(name, content) for name, content in files.items()}


def remove_stale(folder: Path, keep: Iterable[Path]) -> None:
    """A chart that was edited or renamed is the user's, and stays."""
    kept = {path.resolve() for path in keep}
    try:
        for path in list(folder.iterdir()):
            if path.resolve() not in kept and _is_ours(path):
                path.unlink()
    except OSError as error:
        raise InputError(f"Cannot remove the earlier charts from {folder}: {error.strerror}.") from error


def _is_ours(path: Path) -> bool:
    if not CHART_NAME.fullmatch(path.name) or path.is_symlink() or not path.is_file():
        return False
    try:
        content = path.read_bytes()
    except OSError:
        return False
    end = len(content) - _tail(path.name)
    return content == _sealed(path.name, content[: end - len(_seal(path.name, b""))] + content[end:])


def _sealed(name: str, content: bytes) -> bytes:
    end = len(content) - _tail(name)
    return content[:end] + _seal(name, content) + content[end:]


def _tail(name: str) -> int:
    """How many bytes follow the seal."""
    return PNG_END if name.endswith(".png") else len(b"</svg>")


def _seal(name: str, content: bytes) -> bytes:
    text = f"reportgen {hashlib.sha256(name.encode() + content).hexdigest()}"
    return _png_text("Software", text) if name.endswith(".png") else f"<!--{text}-->".encode()


def _png_text(keyword: str, text: str) -> bytes:
    chunk = b"iTXt" + keyword.encode() + bytes(5) + text.encode()
    return (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
