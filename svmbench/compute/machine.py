"""How much memory this process may still take. Importing this does not load numba."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

# For each version of cgroups: its folder, the limit, the use, and the part of it that can be freed.
_VERSION_2 = "", "memory.max", "memory.current", "inactive_file"
_VERSION_1 = "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"


def available_memory(root: Path = Path("/")) -> int:
    """Free bytes: the machine's, or fewer where a container or a batch job has a limit."""
    free = psutil.virtual_memory().available
    for limit, use, reclaimable in _limits(root):
        with suppress(OSError, ValueError):
            statistics = use.with_name("memory.stat").read_text()
            cached = re.search(rf"^{reclaimable} (\d+)", statistics, re.MULTILINE)
            free = min(free, limit - int(use.read_text()) + (int(cached[1]) if cached else 0))
    return max(free, 1)


@cache
def _limits(root: Path) -> list[tuple[int, Path, str]]:
    """Those that bind: a group's own, and those of the groups above it."""
    total, found = psutil.virtual_memory().total, []
    for group, (folder, limit, use, reclaimable) in _memberships(root):
        for level in (group, *group.parents):
            place = root / "sys/fs/cgroup" / folder / level
            with suppress(OSError, ValueError):  # No limit is spelt "max".
                if (size := int((place / limit).read_text())) < total:
                    found.append((size, place / use, reclaimable))
    return found


def _memberships(root: Path) -> Iterator[tuple[PurePosixPath, tuple[str, str, str, str]]]:
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                yield PurePosixPath(group.lstrip("/")), _VERSION_1 if controllers else _VERSION_2
