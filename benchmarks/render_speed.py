"""`render` beside that of another installation: python benchmarks/render_speed.py OTHER/bin/reportgen"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

from report_speed import REPORTGEN, timed

GOALS = {"html": 2, "pdf": 1.5}  # against release 0.1.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other installation's command")
    parser.add_argument("--report", type=Path, help="a report that it wrote; by default, that of its demo")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    other, report = options.other.absolute(), options.report and options.report.absolute()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if not report:
            report = "demo.json"
            timed(other, "demo", "-o", report)
        for suffix, goal in GOALS.items():
            render = ["render", report, "-o", f"again.{suffix}"]
            # In turns, so that both meet the same machine. The first turn fills caches, and does not count.
            turns = [(timed(other, *render)[0], timed(*REPORTGEN, *render)[0]) for _ in range(1 + options.repeats)]
            theirs, ours = map(statistics.median, zip(*turns[1:], strict=True))
            print(f"{suffix}: other {theirs:.2f} s, this {ours:.2f} s, {theirs / ours:.2f}x (goal {goal}x)", flush=True)


if __name__ == "__main__":
    main()
