"""The letters that the page's figures need, so that it can measure text and write PDF files."""

import base64
import io
import string
from pathlib import Path
from typing import Any

import matplotlib as mpl
from fontTools import subset
from fontTools.ttLib import TTFont

# Those of the ticks, which the page makes itself.
_ALWAYS = string.printable + "⁻⁰¹²³⁴⁵⁶⁷⁸⁹\N{MULTIPLICATION SIGN}\N{MINUS SIGN}"
_UNUSED_TABLES = ["GSUB", "GPOS", "GDEF", "kern", "MATH", "FFTM"]


def embedded_font(letters: set[str]) -> dict[str, Any]:
    """matplotlib's DejaVu Sans cut down to them, and each one's glyph and width in 1/1000 em."""
    path = Path(mpl.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    options = subset.Options(drop_tables=_UNUSED_TABLES, hinting=False, notdef_outline=True)
    subsetter, file = subset.Subsetter(options), io.BytesIO()
    subsetter.populate(text="".join(letters) + _ALWAYS)
    with TTFont(path, recalcTimestamp=False) as font:
        subsetter.subset(font)
        font.save(file)
        scale = 1000 / font["head"].unitsPerEm
        glyphs = {
            chr(code): [font.getGlyphID(name), round(font["hmtx"][name][0] * scale)]
            for code, name in font.getBestCmap().items()
        }
    return {"file": base64.b64encode(file.getvalue()).decode(), "glyphs": glyphs}
