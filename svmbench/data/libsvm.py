"""LIBSVM text: `label index:value ...`, a sample a line."""

import re
from collections.abc import Callable
from itertools import islice

import numpy as np

from svmbench.arrays import Array, Samples
from svmbench.data.cells import counted, is_missing, shown, value_of
from svmbench.data.files import lines_of
from svmbench.data.labels import Coded
from svmbench.data.limits import MAX_FEATURE_INDEX, check_dense_size
from svmbench.data.reading import Reading
from svmbench.data.schema import Layout, Schema
from svmbench.data.tables.bulk import numbers_of, parse
from svmbench.errors import InputError

_PAIR = re.compile(r"(?:qid|[-+]?[0-9]\w*):[^:;]*")
_LINE_START = re.compile(rb"\n[ \t]*+([^\s:]++(?!:)|)")
_NUMBER = rb"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf|infinity)"
_PAIR_A_LINE = bytes.maketrans(b" \t\v\f", b"\n\n\n\n")
# Among the pairs, this index marks the start of a line.
_MARK = 2**31 - 1


def looks_like_libsvm(text: bytes, schema: Schema | None) -> bool:
    """Whether the first lines are mostly pairs. A time of day in a table is no pair."""
    votes = 0
    for line in islice(lines_of(text), 200):
        words = line[:2000].partition("#")[0].split(None, 12)[:12]
        pairs = list(filter(_PAIR.fullmatch, words))
        if pairs and pairs[0] == words[0] and pairs[-1] != words[-1]:
            votes -= 1  # No label comes last.
        elif len(pairs) >= 2 and 2 * len(pairs) >= len(words):
            votes += 2
        elif pairs and len(words) <= 2 and "," not in pairs[0]:
            votes += 1
        elif words[1:] or (words and ("," in words[0] or ";" in words[0])):
            votes -= 1
        if abs(votes) >= 30:
            break
    # Lines of a label alone are samples whose features are all zero.
    is_expected = schema is not None and schema.index_base is not None and schema.width > 1
    return votes > 0 or (votes == 0 and is_expected)


def read_libsvm(text: bytes, layout: Layout, schema: Schema | None = None) -> Reading:
    """The file's own index base and width, or those of the training data's `schema`."""
    from scipy.sparse import csr_array

    reading = Reading(None, None, where=lambda row: f"line {lines[row] + 1}")
    if not text.isascii():
        text = re.sub(r"[^\S\n]", " ", text.decode()).replace("\u2212", "-").encode()
    if b"#" in text:
        text = re.sub(rb"#.*", b"", text)
    if b"q" in text and b"qid:" in text:
        text, reading.notes = re.sub(rb"[ \t]qid:\S+", b"", text), ("left out the query ids (qid)",)
    # LIBSVM's precomputed format spends index 0 on a serial number, which test files leave open.
    if layout == "gram" and schema is not None and schema.index_base == 1:
        text = re.sub(rb"(?<!\S)0:\S+", b"", text)
    pieces = _LINE_START.split(b"\n" + text)
    counts, indices, values = _pairs(pieces[2::2])
    words = Coded.of(pieces[1::2])
    lines = np.flatnonzero(np.array(list(map(bool, words.values)))[words.codes] | (counts > 0))
    labels = Coded([word.decode() for word in words.values], words.codes[lines])
    reading.labels = _labels(labels, reading.where)

    top, base = int(indices.max(initial=0)), int(indices.min(initial=1))
    if schema is not None and schema.index_base is not None:
        own, base = base, schema.index_base
        if own < base or (own > base and top == schema.width):
            raise InputError(
                f"its features run from {own} to {top}, but the training file's from {base} to "
                f"{schema.width + base - 1}; number both alike, or add 0:0 to a line of each if "
                "they count from 0"
            )
    width = max(top + 1 - base, schema.width if schema else 0)
    indices -= base
    starts = np.append(0, np.cumsum(counts[lines])).astype(np.int32)
    X = csr_array((values, indices, starts), shape=(len(lines), width))
    X.eliminate_zeros()
    if layout == "gram":
        X, base = _gram_matrix(X, base, training=schema is None)
    elif schema is not None and width > schema.width and schema.index_base is not None:
        extra, X = X[:, schema.width :], X[:, : schema.width]
        reading.unseen = extra.multiply(extra).sum(axis=1)
        reading.notes += (f"{counted(extra.shape[1], 'feature')} past the training data's last",)
    reading.X, reading.index_base = X, base
    return reading


def _pairs(lines: list[bytes]) -> tuple[Array, Array, Array]:
    """Each line's count of pairs, then every index and value: a table, with a pair a line."""
    text = (b" %d:0 " % _MARK).join([b"", *lines, b""]).translate(_PAIR_A_LINE)
    text = text.replace(b"\n+", b"\n") if b"+" in text else text
    if table := parse(text, ["int32", "float64"], ":"):
        indices, values = map(numbers_of, table.columns)
        is_pair = indices != _MARK
        counts = np.diff(np.flatnonzero(~is_pair)) - 1
        in_order = ((indices[1:] > indices[:-1]) | ~is_pair[:-1]).all()
        indices, values = indices[is_pair], values[is_pair]
        is_signed = indices.min(initial=1) < 1 and b"\n-" in text
        in_range = not is_signed and indices.max(initial=0) <= MAX_FEATURE_INDEX
        if len(counts) == len(lines) and in_order and in_range and not np.isinf(values).any():
            return counts, indices, values
    faults = (f"line {at}: {fault}" for at, line in enumerate(lines, 1) if (fault := _fault(line)))
    raise InputError(next(faults, "it is not LIBSVM text"))


def _fault(line: bytes) -> str | None:
    previous = -1
    for word in line.split():
        digits, colon, number = word.partition(b":")
        if not (colon and digits.removeprefix(b"+").isdigit() and len(digits) < 30):
            return f"{shown(word.decode())} is not index:value with a whole index from 0"
        if (index := int(digits)) > MAX_FEATURE_INDEX:
            return f"index {index} passes the limit of {MAX_FEATURE_INDEX:,}; renumber the features"
        if index <= previous:
            return f"index {index} follows {previous}; sort the indices upwards, once each"
        if not re.fullmatch(_NUMBER, number.lower()) or abs(float(number)) == np.inf:
            return f"the value of {shown(word.decode())} is not a finite number; correct it"
        previous = index
    return None


def _labels(words: Coded, where: Callable[[int], str]) -> Coded | None:
    labels = words.read(lambda word: None if is_missing(word) else value_of(word))
    has_numbers = bool(labels.values) and not isinstance(labels.values[0], str)
    for code, word in enumerate(words.values):
        if "," in word or (
            has_numbers and not is_missing(word) and isinstance(value_of(word), str)
        ):
            several = "is several labels (multilabel data); give each row one label"
            fault = several if "," in word else "is no number, unlike other labels"
            raise InputError(f"{where(words.first_row(code))}: {shown(word)} {fault}")
    return labels if labels.values else None


def _gram_matrix(X: Samples, base: int, training: bool) -> tuple[Array, int]:
    check_dense_size(X.shape, "a precomputed kernel has one column for each row")
    K, n = X.toarray(), X.shape[0]
    if not training or base == 1 or K.shape[1] <= n:
        return K, base
    if not np.array_equal(K[:, 0], np.arange(1, n + 1)):
        raise InputError("the serial numbers (index 0) must run 1, 2, 3, ...; sort the rows")
    return np.ascontiguousarray(K[:, 1:]), 1
