"""What the data says about the target, by reportgen's own reference learner.

The rest of the package uses only the names below. In the comments on thresholds, a name in backticks is the table in
benchmarks/ on which the value is checked.
"""

from reportgen.information.interface import Information, Reference
from reportgen.information.privacy import is_unmistakable
from reportgen.information.stage import study

__all__ = ["Information", "Reference", "is_unmistakable", "study"]
