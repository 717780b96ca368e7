"""Tables as Markdown. Whatever a user named stays text."""

import re
from functools import lru_cache

from svmbench.results.table import Table


def to_markdown(table: Table) -> str:
    rule = ["--:" if table.is_numeric(i) else ":--" for i in range(len(table.header))]
    rows = [[_text(title) for title in table.header], rule]
    rows += [
        [f"**{_text(cell.text)}**" if cell.best else _text(cell.text) for cell in row]
        for row in (*table.body, *table.footer)
    ]
    caption = f"**{_text(table.title)}.** {_text(table.note)}".strip()
    return "\n".join([caption, "", *(f"| {' | '.join(row)} |" for row in rows), ""])


@lru_cache(4096)
def _text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))
