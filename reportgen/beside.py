"""Running reportgen beside other versions of some libraries, which are installed into a temporary folder.

python -m reportgen.beside scikit-learn==1.5.1 -- run model.joblib test.csv --target churn
"""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence

from reportgen.errors import InputError


class NeedsVersions(InputError):
    """The message ends where the command that supplies these requirements should follow."""

    def __init__(self, message: str, requirements: Sequence[str]) -> None:
        super().__init__(message)
        self.requirements = requirements

    def command(self, arguments: Sequence[str]) -> str:
        words = [sys.executable, "-m", "reportgen.beside", *self.requirements, "--", *arguments]
        return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def main(words: list[str]) -> int:
    if "--" not in words[1:]:
        print("Usage: python -m reportgen.beside REQUIREMENT... -- COMMAND...", file=sys.stderr)
        return 2
    requirements, arguments = words[: words.index("--")], words[words.index("--") + 1 :]
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="reportgen-") as folder:
        print(f"Installing {' '.join(requirements)} into a temporary folder.", file=sys.stderr)
        quietly = ["--quiet", "--no-warn-conflicts", "--disable-pip-version-check", "--no-compile"]
        install = ["-m", "pip", "install", *quietly, "--only-binary", ":all:", "--target", folder, *requirements]
        if subprocess.call([sys.executable, *install]):
            print(
                "Error: pip could not install that. Install reportgen in the environment that trained the model.",
                file=sys.stderr,
            )
            return 2
        path = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
        return subprocess.call([sys.executable, "-m", "reportgen", *arguments], env=os.environ | {"PYTHONPATH": path})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
