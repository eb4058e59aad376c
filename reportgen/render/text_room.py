"""How much room text needs, where only the reader's own program will set it."""

import textwrap
from collections.abc import Sequence

from reportgen.render.fonts import ems

# The average width of a letter, in ems, of a wide text face such as Arial. Cyrillic runs wider than Latin.
LATIN, OTHER = 0.5, 0.58
LEADING = 1.2
# How much wider than the report's own typeface another may run, as DejaVu Sans does in place of a missing one.
WIDEST_FACE, WIDEST_BOLD = 1.3, 1.45
LONGEST_WHOLE_WORD = 18  # a longer one is a name, and may break


def letter_width(text: str) -> float:
    return OTHER if sum(letter > "\u024f" for letter in text) > len(text) / 4 else LATIN


def line_count(text: str, width: float, size: float) -> int:
    """In points, as are all lengths here."""
    letters = max(int(width / size / letter_width(text)), 1)
    return sum(len(textwrap.wrap(line, letters)) or 1 for line in text.split("\n"))


def height(paragraphs: Sequence[str], width: float, size: float) -> float:
    lines = sum(line_count(paragraph, width, size) for paragraph in paragraphs)
    return size * (LEADING * lines + 0.55 * (len(paragraphs) - 1))


def fitting_size(paragraphs: Sequence[str], width: float, room: float, largest: float) -> float:
    words = [word for paragraph in paragraphs for word in paragraph.split() if len(word) <= LONGEST_WHOLE_WORD]
    widest = max((len(word) * (letter_width(word) + 0.1) for word in words), default=1)
    size = min(largest, max(width // widest, 6))
    while size > 6 and height(paragraphs, width, size) > room:
        size -= 1
    return size


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def column_widths(rows: Sequence[Sequence[str]], width: float, size: float, padding: float) -> list[float]:
    """As a browser would: each column gets its longest word, and the rest goes to those whose lines are longest."""
    columns = list(zip(*rows, strict=True))

    def needed(pieces: list[str], face: float = WIDEST_FACE) -> float:
        return size * face * max(map(ems, pieces), default=1) + padding

    def longest_word(cells: Sequence[str]) -> float:
        pieces = " ".join(cells).replace("\n", " ").split(" ")
        # Headings and words that stand alone on a line may be bold.
        bold = [*cells[0].split(" "), *(line for cell in cells for line in cell.split("\n") if " " not in line)]
        return max(needed(pieces), needed(bold, WIDEST_BOLD))

    words = [min(longest_word(cells), width * min(0.3, 1.5 / len(columns))) for cells in columns]
    lines = [min(needed("\n".join([*cells[1:], *cells[0].split()]).split("\n")), 2 * width) for cells in columns]
    # Figures stay on one line, and so do very short words.
    limits = [0.24 if 2 * sum(map(_has_digit, cells[1:])) >= len(cells) - 1 else 0.13 for cells in columns]
    least = [
        line if word < line < limit * width else word for word, line, limit in zip(words, lines, limits, strict=True)
    ]
    least = least if sum(least) < 0.85 * width else words
    wishes = [max(line - some, 0) for line, some in zip(lines, least, strict=True)]
    if sum(least) >= width or sum(least) + sum(wishes) <= width:
        whole = least if sum(least) >= width else [some + wish for some, wish in zip(least, wishes, strict=True)]
        return [width * one / sum(whole) for one in whole]
    return [some + (width - sum(least)) * wish / sum(wishes) for some, wish in zip(least, wishes, strict=True)]
