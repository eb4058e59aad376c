"""Prove that a change alters no result: python benchmarks/freeze.py save FILE before it, and check FILE after it."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from calibration import CASES, diagnose
from joblib import Parallel, delayed

# These differ between two runs or two versions of the same analysis.
NOT_RESULTS = ("provenance", "format")


def results(make: Any, seed: int) -> tuple[str, dict]:
    report = diagnose(make(np.random.default_rng(seed))).to_dict()
    return f"{make.__name__} {seed}", {key: value for key, value in report.items() if key not in NOT_RESULTS}


def differences(old: Any, new: Any, place: str = "") -> Iterator[str]:
    """Every saved value that is gone or has changed. New keys are no difference."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new.get(key, "(gone)"), f"{place}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for position, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}/{position}")
    elif old != new:
        yield f"{place}: {old} is now {new}"


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["save", "check"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    found = dict(Parallel(-1)(delayed(results)(make, seed) for make in CASES for seed in range(options.seeds)))
    if options.action == "save":
        options.file.write_text(json.dumps(found))
        return True
    saved = json.loads(options.file.read_text())
    changed = list(differences(saved, found))
    print(*changed[:50], f"{len(changed)} values changed in {len(saved)} reports", sep="\n")
    return not changed


if __name__ == "__main__":
    raise SystemExit(not main())
