"""The `compile` command."""

from svmbench.compute import ahead, cache, signatures
from svmbench.errors import InputError


def compile_all(words: list[str]) -> int:
    key, _, names = (words[0] if words else "processor=this").partition("=")
    if key != "processor" or len(words) > 1:
        raise InputError("compile takes one key at most: compile processor=all")
    kinds, lines = ahead.kinds_named(names), signatures.listed()
    if (place := cache.writable_place()) is None:
        tried = " or ".join(map(str, cache.places()))
        raise InputError(f"nothing can be written in {tried}; name a folder in NUMBA_CACHE_DIR")
    for kind in kinds:
        print(f"Checking the code for {kind or 'this processor'}, and making what is missing ...")
        ready = len(lines) - len(ahead.compile_ahead(kind, place, lines))
        print(f"{ready} signatures are ready in {place}", flush=True)
    return 0
