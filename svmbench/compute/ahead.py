"""Compile the listed signatures ahead of their use: for `svmbench compile`, and for the build."""

import sys
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor
from numba.core.errors import NumbaError

from svmbench.compute import cache, signatures
from svmbench.compute.processor import KIND, KINDS, settings_for
from svmbench.errors import InputError

# Each process loads the compiler, which takes about 300 MB.
_MOST_PROCESSES = 8


def kinds_named(names: str) -> list[str | None]:
    """From a list with commas. None stands for a processor that is of no common kind."""
    known: dict[str, list[str | None]] = {"this": [KIND]}
    if KIND is not None:
        known |= {"all": [*KINDS], **{kind: [kind] for kind in KINDS}}
    if unknown := [name for name in names.split(",") if name not in known]:
        raise InputError(f"there is no processor {unknown[0]!r}; choose from {', '.join(known)}")
    return [*dict.fromkeys(kind for name in names.split(",") for kind in known[name])]


def compile_ahead(kind: str | None, place: Path, lines: Sequence[str]) -> list[str]:
    """Put the code of these signatures in `place`, compiling only what no cache holds.

    Returns those that have none: they are out of date, or need instructions of another kind.
    """
    # A file's functions share helpers, which each process would compile again.
    files = [[*group] for _, group in groupby(lines, lambda line: _name(line).rpartition(".")[0])]
    processes = max(1, min(cpu_count(), _MOST_PROCESSES, len(files)))
    settings = {"SVMBENCH_SIGNATURES": "", **(settings_for(kind) if kind else {})}
    with ProcessPoolExecutor(processes, env=settings) as pool:
        results = pool.map(_compile_each, files, [place] * len(files))
        return [line for refused in results for line in refused]


def _name(line: str) -> str:
    return line.partition("(")[0]


def _compile_each(lines: list[str], place: Path) -> list[str]:
    cache.log.disabled = True
    return [line for line in lines if not _compile(line, place)]


def _compile(line: str, place: Path) -> bool:
    try:
        function, arguments = signatures.parse(line)
    except signatures.Outdated:
        return False
    if not function._cache.copy(arguments, place):
        try:
            function.compile(arguments)
        except NumbaError:
            return False
        if not function._cache.copy(arguments, place):
            raise InputError(f"the compiled code cannot be stored in {place}; is the disk full?")
    return True


if __name__ == "__main__":  # The build's way in. It has none of the command's libraries.
    from svmbench.compute import ahead

    for each in kinds_named(sys.argv[1]):
        ahead.compile_ahead(each, Path(sys.argv[2]), signatures.listed())
