"""Short identifiers that change whenever what they stand for does."""

import hashlib
import json
import re
from typing import Any

import cloudpickle

# cloudpickle and numba tag what they pickle with a UUID that differs in every process.
_RANDOM_TAG = re.compile(rb"\x8c\x20[0-9a-f]{12}4[0-9a-f]{19}|\x8c\x24[0-9a-f-]{36}")


def fingerprint(*parts: Any) -> str:
    """16 hexadecimal digits, and a letter first so that no spreadsheet reads them as a number."""
    text = json.dumps(parts, default=_opaque)
    return "r" + hashlib.sha256(text.encode()).hexdigest()[:16]


def without_random_tags(pickled: bytes) -> bytes:
    return _RANDOM_TAG.sub(b"", pickled)


def _opaque(value: Any) -> str:
    contents = value if isinstance(value, bytes) else without_random_tags(cloudpickle.dumps(value))
    return hashlib.sha256(contents).hexdigest()
