"""A digest of what a pickle describes, read from its opcodes as plain data. Nothing is imported, built or called.

A model that is loaded and saved again gives other bytes: equal strings are shared differently, keys change places,
and joblib and pickle each have their own way with arrays. None of that reaches this digest.
"""

import hashlib
import io
import logging
import math
import pickle
import pickletools
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from reportgen.compression import unpacked

CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
CONTAINERS = re.compile(r"TUPLE|LIST|DICT|SET$|GLOBAL")
CHANGES = {"APPEND": "items", "APPENDS": "items", "ADDITEMS": "items", "SETITEM": "pairs", "SETITEMS": "pairs"}
IGNORED = ("PROTO", "FRAME", "READONLY_BUFFER")
# Places in a state that say nothing of the model: a neighbour tree's counts of calls, and a masked array's filler.
CHANGED_BY_USE = {"newObj": range(7, 11), "_mareconstruct": range(6, 7)}


@dataclass(eq=False)
class Node:
    kind: str
    items: list[Any] = field(default_factory=list)
    pairs: list[Any] = field(default_factory=list)  # keys and values in turn
    state: Any = None

    @property
    def maker(self) -> str:
        first = self.items[0] if self.kind in ("REDUCE", "NEWOBJ") else None
        return str(first.items[1]) if isinstance(first, Node) and first.kind == "GLOBAL" else ""

    @property
    def mapping(self) -> dict[Any, Any]:
        return dict(zip(self.pairs[::2], self.pairs[1::2], strict=True))


def digest_of_object(model: Any) -> str | None:
    try:
        return _digest(_read(io.BytesIO(pickle.dumps(model, 5))), {})
    except Exception:  # any object with `predict` is welcome, and not all can be saved
        logging.getLogger(__name__).debug("The model has no digest of its content.", exc_info=True)
        return None


def digests_in_file(path: Path) -> set[str]:
    """Of what the file holds and, if that is a dict, of each entry. Empty if it is no pickle that can be read so."""
    try:
        with unpacked(path) as file:
            top = _read(file)
        return {_digest(one, {}) for one in (top, *(top.pairs[1::2] if top.kind == "DICT" else ()))}
    except Exception:  # other files break the rules of the format in every way
        logging.getLogger(__name__).debug("The file has no digest of its content.", exc_info=True)
        return set()


def _read(file: IO[bytes]) -> Any:
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}
    for opcode, argument, _ in pickletools.genops(file):
        name, taken = opcode.name, opcode.stack_before
        if name == "MARK":
            marks.append(len(stack))
        elif name == "MEMOIZE" or name.endswith("PUT"):
            memo[len(memo) if argument is None else argument] = stack[-1]
        elif name.endswith("GET"):
            stack.append(memo[argument])
        elif name not in (*IGNORED, "STOP"):
            is_change = name in CHANGES or name == "BUILD"
            start = marks.pop() if pickletools.markobject in taken else len(stack) - len(taken) + is_change
            operands, stack[start:] = stack[start:], []
            if name == "BUILD":
                _build(stack[-1], operands[0], file)
            elif is_change:
                getattr(stack[-1], CHANGES[name]).extend(operands)
            elif opcode.stack_after:
                stack.append(_made(name, argument, operands))
    return stack[-1]


def _made(name: str, argument: Any, operands: list[Any]) -> Any:
    if name in CONSTANTS:
        return CONSTANTS[name]
    if name == "GLOBAL":
        operands = argument.split(" ")
    elif argument is not None:
        return bytes(argument) if isinstance(argument, bytearray) else argument
    container = CONTAINERS.search(name)
    node = Node(container[0] if container else name, operands)
    if node.maker == "_frombuffer":
        content, dtype, shape, _ = operands[1].items
        return _array(node, dtype, shape, content)
    if node.maker == "bytearray" and len(operands[1].items) == 1:  # before protocol 5
        return operands[1].items[0]
    return node


def _build(node: Node, state: Any, file: IO[bytes]) -> None:
    if node.maker == "_reconstruct" and len(state.items) == 5:
        _, shape, dtype, _, content = state.items
        _array(node, dtype, shape, content)
    elif node.maker == "NumpyArrayWrapper":
        # joblib writes the array itself next, between the opcodes.
        about = state.mapping
        dtype, shape = about["dtype"], about["shape"]
        code, details = dtype.items[1].items[0], dtype.state.items
        if details[7] & 1:  # it holds Python objects
            vars(node).update(vars(_read(file)))
            return
        if about.get("numpy_array_alignment_bytes"):
            file.read(file.read(1)[0])
        item_size = details[5] if details[5] > 0 else int(code[1:])
        _array(node, dtype, shape, file.read(math.prod(shape.items) * item_size))
    elif node.maker in CHANGED_BY_USE and getattr(state, "kind", None) == "TUPLE":
        node.state = Node("TUPLE", [one for i, one in enumerate(state.items) if i not in CHANGED_BY_USE[node.maker]])
    else:
        node.state = state


def _array(node: Node, dtype: Node, shape: Node, content: Any) -> Node:
    if isinstance(content, bytes):
        content = hashlib.sha256(_without_padding(content, dtype)).digest()
    node.kind, node.items = "ARRAY", [dtype, shape, content]
    return node


def _without_padding(content: bytes, dtype: Node) -> bytes:
    """The gaps between a record's fields, as in the nodes of a tree, hold whatever was in memory."""
    fields, size = dtype.state.items[4:6]
    if fields is None:
        return content
    places = [(one.items[1], int(one.items[0].items[1].items[0][1:])) for one in fields.pairs[1::2]]
    return b"".join(content[byte::size] for start, width in sorted(places) for byte in range(start, start + width))


def _digest(value: Any, known: dict[Node, str]) -> str:
    if not isinstance(value, Node):
        return hashlib.sha256(value if isinstance(value, bytes) else ascii(value).encode()).hexdigest()
    if value not in known:
        known[value] = "itself"  # for an object that holds itself
        items, pairs = ([_digest(one, known) for one in part] for part in (value.items, value.pairs))
        entries = sorted(zip(pairs[::2], pairs[1::2], strict=True))
        parts = value.kind, sorted(items) if value.kind == "SET" else items, entries, _digest(value.state, known)
        known[value] = hashlib.sha256(repr(parts).encode()).hexdigest()
    return known[value]
