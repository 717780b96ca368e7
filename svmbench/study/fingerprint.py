"""Short identifiers that change whenever what they stand for does."""

import hashlib
import io
import json
import pickletools
import re
from typing import Any

import cloudpickle

# cloudpickle and numba tag what they pickle with a UUID that differs in every process.
_RANDOM_TAG = re.compile(r"[0-9a-f]{12}4[0-9a-f]{19}|[0-9a-f-]{36}")


def fingerprint(*parts: Any) -> str:
    """16 hexadecimal digits, and a letter first so that no spreadsheet reads them as a number."""
    text = json.dumps(parts, default=_opaque)
    return "r" + hashlib.sha256(text.encode()).hexdigest()[:16]


def pickle_digest(pickled: bytes) -> str:
    """Of what some pickles say, and not of what differs from one process to the next.

    Whether equal strings are one object depends on whether a module's bytecode was cached.
    """
    digest, stream = hashlib.sha256(), io.BytesIO(pickled)
    memo: list[bytes] = []
    token, is_text, objects = b"", False, 0
    while stream.tell() < len(pickled):
        for operation, value, _ in pickletools.genops(stream):
            if operation.name == "MEMOIZE":
                objects += not is_text
                memo.append(token if is_text else b"object %d" % objects)
            elif operation.name != "FRAME":
                is_text = isinstance(value, str | bytes)
                is_reference = operation.name.endswith("GET")
                token = memo[int(value or 0)] if is_reference else _token(operation.name, value)
                digest.update(token + b";")
    return digest.hexdigest()


def _token(operation: str, value: Any) -> bytes:
    if isinstance(value, bytes | bytearray):
        return hashlib.sha256(value).digest()
    is_tag = isinstance(value, str) and _RANDOM_TAG.fullmatch(value)
    return ascii((operation, None if is_tag else value)).encode()


def _opaque(value: Any) -> str:
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    return pickle_digest(cloudpickle.dumps(value))
