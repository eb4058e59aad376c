"""The user's modules that a model needs, here and in every worker."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cloudpickle

from reportgen.errors import InputError, first_line


@contextmanager
def importable(folder: Path) -> Iterator[None]:
    """Workers elsewhere do not have the folder, so whatever is imported from it travels with the model."""
    folder, known = folder.resolve(), set(sys.modules)
    sys.path.insert(0, str(folder))
    yield
    for name in set(sys.modules) - known:
        module = sys.modules[name]
        # By its name, since a virtual environment may lie in the folder too.
        home = folder / name.partition(".")[0]
        places = map(Path, filter(None, [getattr(module, "__file__", None)]))
        if home.name != "reportgen" and any(p == home.with_suffix(".py") or p.is_relative_to(home) for p in places):
            cloudpickle.register_pickle_by_value(module)


def import_definitions(name: str) -> None:
    """Make a module's classes loadable under its own name and under `__main__`, where a training script leaves them."""
    is_file = name.endswith(".py") or Path(name).is_file()
    if is_file and not Path(name).is_file():
        raise InputError(f"--import {name}: there is no such file.")
    with importable(Path(name).resolve().parent if is_file else Path.cwd()):
        try:
            module = importlib.import_module(Path(name).stem if is_file else name)
        except (Exception, SystemExit) as error:
            raise InputError(f"--import {name} failed ({first_line(error)}).") from error
    for symbol, value in vars(module).items():
        if not symbol.startswith("__"):
            setattr(sys.modules["__main__"], symbol, value)
    if "site-packages" not in (module.__file__ or ""):
        cloudpickle.register_pickle_by_value(module)
