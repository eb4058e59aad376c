"""Compiled templates. Compiling takes far longer than rendering, so ours are kept on disk, as Python keeps modules."""

import hashlib
import sys
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from types import CodeType

import jinja2
from jinja2.bccache import Bucket

OURS = Path(str(files("reportgen.templates")))
FOLDER = OURS / "__pycache__"
# Besides its source, all that decides what a template compiles to.
SETUP = f"{sys.version} {jinja2.__version__}".encode() + Path(__file__).with_name("templating.py").read_bytes()


class Compiled(jinja2.BytecodeCache):
    """For one medium. A user's templates stay in memory."""

    def __init__(self, medium: str, folder: Path = FOLDER) -> None:
        self._medium, self._folder = medium, folder
        self._code: dict[tuple[str, str], CodeType | None] = {}
        self._files: dict[str, Path] = {}

    def get_cache_key(self, name: str, filename: str | None = None) -> str:
        key = super().get_cache_key(name, filename)
        if filename and Path(filename).parent == OURS:
            self._files[key] = self._folder / f"{name}.{self._medium}.{sys.implementation.cache_tag}.jinja"
        return key

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.code = self._code.get((bucket.key, bucket.checksum))
        if bucket.code is None and bucket.key in self._files:
            with suppress(OSError):
                seal, _, content = self._files[bucket.key].read_bytes().partition(b"\n")
                if seal == _seal(bucket, content):
                    bucket.bytecode_from_string(content)
                    self._code[bucket.key, bucket.checksum] = bucket.code

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key, bucket.checksum] = bucket.code
        if bucket.key in self._files:
            content = bucket.bytecode_to_string()
            with suppress(OSError):  # the installation may be read-only
                self._folder.mkdir(exist_ok=True)
                self._files[bucket.key].write_bytes(_seal(bucket, content) + b"\n" + content)


def _seal(bucket: Bucket, content: bytes) -> bytes:
    """A file that is stale, damaged or half written fails this, and is compiled anew."""
    return hashlib.sha256(SETUP + f"{bucket.key} {bucket.checksum}".encode() + content).hexdigest().encode()
