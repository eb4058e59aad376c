"""Reading a file as it was before gzip, bzip2, xz or zlib packed it."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, cast

BLOCK = 2**22
DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError)


def _zlib(path: Path) -> Any:
    from joblib.compressor import BinaryZlibFile

    return BinaryZlibFile(str(path))


OPENERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"]\x00\x00": lzma.open,
    **dict.fromkeys((b"x\x01", b"x^", b"x\x9c", b"x\xda"), _zlib),
}


def unpacked(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        start = file.read(8)
    opener = next((opener for magic, opener in OPENERS.items() if start.startswith(magic)), None)
    return cast(IO[bytes], opener(path)) if opener else path.open("rb")
