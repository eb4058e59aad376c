"""How much memory is left, and the refusal of what would not fit."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from reportgen.errors import InputError

# Less than this is not worth asking the system about.
SMALL = 20 * 10**6
OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For cgroups of version 2 and 1: the folder, the files of the limit and the use, and what of that is only cache.
CGROUP_FILES = {
    "": ("", "memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def require(source: str, needed: float, remedy: str = "Give fewer rows or columns") -> None:
    if needed > SMALL and needed > (free := available()):
        raise InputError(
            f"{source} needs more than the {_amount(free)} of memory that is free. "
            f"{remedy}, or use a machine with more memory."
        )


def available() -> int:
    """In bytes: the least that the machine, a container or `ulimit -v` leaves to this process."""
    machine = psutil.virtual_memory().available + psutil.swap_memory().free
    return max(0, min([int(machine), *_left_in_containers(), *_left_of_address_space()]))


def _left_in_containers() -> Iterator[int]:
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controller, own = line.split(":", 2)
        if controller not in CGROUP_FILES:
            continue
        mount, limit, use, cache = CGROUP_FILES[controller]
        # Any group above may set the limit, and a container sees its own group as the top.
        for group in (PurePosixPath(own), *PurePosixPath(own).parents):
            folder = GROUPS / mount / group.relative_to("/")
            with suppress(OSError, ValueError):  # it is out of sight, or its limit is "max"
                counts = dict(row.split() for row in (folder / "memory.stat").read_text().splitlines())
                held = int((folder / use).read_text()) - sum(int(counts.get(kind, 0)) for kind in cache)
                yield int((folder / limit).read_text()) - held


def _left_of_address_space() -> Iterator[int]:
    process = psutil.Process()
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        yield limit - process.memory_info().vms


def _amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
