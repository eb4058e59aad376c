"""Cutting a long name so that it cannot be taken for another."""

import re
from collections.abc import Collection

from reportgen.render.fonts import ems


def shortened(text: str, most: int, among: Collection[str] = ()) -> str:
    """A phrase keeps its start, and a column's name both ends, unless that would also fit another name in `among`."""
    if len(text) <= most:
        return text
    others = [other for other in among if other != text]
    cuts = [(text[: most - 1], "", "")] if " " in text else []
    cuts.append((text[: most // 2], "", text[len(text) - (most - 1) // 2 :]))
    if fork := max((_shared(text, other) for other in others), default=0):
        head, room = most // 3, most - most // 3 - 2
        start = max(len(re.sub(r"[^\W_]*$", "", text[:fork])), fork - room + 3)  # of the word that differs
        if head < start < len(text) - room:
            cuts.append((text[:head], text[start : start + room], ""))
    head_text, middle, tail = next((cut for cut in cuts if not any(_fits(other, *cut) for other in others)), cuts[0])
    return f"{head_text.rstrip(' ,(')}…{middle.strip() + '…' if middle else ''}{tail.lstrip()}"


def _shared(text: str, other: str) -> int:
    """How many letters both start with."""
    return next((i for i, letter in enumerate(text) if letter != other[i : i + 1]), len(text))


def _fits(name: str, head: str, middle: str, tail: str) -> bool:
    return name.startswith(head) and middle in name[len(head) :] and name.endswith(tail)


def fitted(text: str, room: float, among: Collection[str] = ()) -> str:
    """The longest cut that is at most `room` font sizes wide."""
    if ems(text) <= room:
        return text
    cuts = (shortened(text, most, among) for most in range(min(len(text), int(3 * room)), 3, -1))
    return next((cut for cut in cuts if ems(cut) <= room), text)
