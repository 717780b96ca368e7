"""Say what to type in place of a word that is not KEY=VALUE."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from svmbench.errors import InputError
from svmbench.study.planning.keys import defaults, nearest

_RULE = "keys are written KEY=VALUE, and --help lists them"


def require_keys(words: Sequence[str], commands: Sequence[str] = ()) -> None:
    """`commands` are those that the first word might have been meant for."""
    for place, word in enumerate(words):
        if word.startswith(("-", "=")) or not ("=" in word or word.startswith("~")):
            hint = nearest(word, commands) if place == 0 else ""
            if meant := _meant(words[place - 1] if place else "", word, words[place + 1 :]):
                hint = f"write {shlex.quote(meant)}; "
            raise InputError(f"cannot read {word!r}; {hint}{_RULE}")


def _meant(before: str, word: str, after: Sequence[str]) -> str | None:
    key, _, value = word.lstrip("-").partition("=")
    key = key.replace("-", "_")
    if key.partition(".")[0] in defaults() and not before.endswith(","):
        rest = (each.removeprefix("=") for each in (value, *after))
        return f"{key}={next(filter(None, rest), 'VALUE')}"
    if word.startswith("-"):
        return None
    if before.endswith((",", "=")) or word.startswith(","):
        return before + word
    if re.search(r"\.py(:|$)", word):
        return f"solver={word}"
    if word.endswith(".yaml"):
        return f"experiment={word}"
    if before.startswith(("data=", "test=", "output=", "label=", "description=")):
        return f"{before} {word}"
    return f"data={word}" if Path(word).suffix else None
