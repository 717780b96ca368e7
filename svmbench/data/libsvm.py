"""LIBSVM text: `label index:value ...`, a sample a line."""

import math
import re
from collections.abc import Callable
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from svmbench.arrays import Array, Samples
from svmbench.data.cells import Words, counted, is_missing, shown, value_of
from svmbench.data.files import Block, TextFile
from svmbench.data.labels import Coded
from svmbench.data.limits import MAX_FEATURE_INDEX, check_dense_size
from svmbench.data.parsing import csv_parser, in_threads
from svmbench.data.reading import Reading
from svmbench.data.schema import Layout, Schema
from svmbench.errors import InputError

_PAIR = re.compile(r"(?:qid|[-+]?[0-9]+):[^:;]*")
_COMMENT = re.compile(rb"#.*")
_QUERY = re.compile(rb"[ \t]qid:\S+")
_SERIAL = re.compile(rb"(?<!\S)0:\S+")
_LINE_START = re.compile(rb"\n[ \t]*+([^\s:]++(?!:)|)")
_OTHER_SPACE = re.compile(r"[^\S\n]")
_PAIR_A_LINE = bytes.maketrans(b" \t\v\f", b"\n\n\n\n")
_DECISIVE_VOTES = 30
# Python parses this many bytes in the time that Arrow takes to start.
_SHORT = 2000


def looks_like_libsvm(text: TextFile, schema: Schema | None) -> bool:
    """Whether the first lines are mostly pairs. A time of day in a table is no pair."""
    votes = 0
    for line in islice(text.first_lines(), 200):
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
        if abs(votes) >= _DECISIVE_VOTES:
            break
    # Lines of a label alone are samples whose features are all zero.
    is_expected = schema is not None and schema.index_base is not None and schema.width > 1
    return votes > 0 or (votes == 0 and is_expected)


def read_libsvm(text: TextFile, layout: Layout, schema: Schema | None = None) -> Reading:
    """The file's own index base and width, or those of the training data's `schema`."""
    from scipy.sparse import csr_array

    # LIBSVM's precomputed format spends index 0 on a serial number, which test files leave open.
    skip_serials = layout == "gram" and schema is not None and schema.index_base == 1
    parts = list(in_threads(partial(_parse, skip_serials), text.blocks()))
    if not parts:
        raise InputError("there are no rows")
    lines, counts, indices, values = map(
        np.concatenate, zip(*(p.arrays for p in parts), strict=True)
    )
    words = Words.joined(part.labels for part in parts)
    labels = Coded.of(words, lambda word: None if is_missing(word) else value_of(word))
    reading = Reading(None, labels if labels.values else None, where=lambda r: f"line {lines[r]}")
    if len({isinstance(value, str) for value in labels.values}) == 2:
        line = reading.where(labels.first_row(len(labels.values) - 1))
        raise InputError(
            f"{line}: {shown(labels.values[-1])} is no number, unlike other labels; correct it"
        )
    if any(part.had_queries for part in parts):
        reading.notes += ("left out the query ids (qid)",)
    del parts

    top = int(indices.max(initial=0))
    base = 0 if indices.min(initial=1) == 0 else 1
    starts = np.concatenate([[0], np.cumsum(counts)])
    if schema is not None:
        base = _training_base(base, top, schema)
    width = max(top + 1 - base, schema.width if schema else 0)
    indices -= base
    X = csr_array((values, indices, starts), shape=(len(lines), width))
    X.eliminate_zeros()
    if layout == "gram":
        X, base = _gram_matrix(X, base, training=schema is None)
    elif schema is not None and width > schema.width and schema.index_base is not None:
        extra, X = X[:, schema.width :], X[:, : schema.width]
        reading.unseen = extra.multiply(extra).sum(axis=1)
        reading.notes += (
            f"{counted(width - schema.width, 'feature')} past the training data's last",
        )
    reading.X, reading.index_base = X, base
    return reading


def _training_base(own_base: int, top: int, schema: Schema) -> int:
    if schema.index_base is None:
        return own_base
    if own_base < schema.index_base:
        raise InputError(
            "it has a feature 0, but the training file's start at 1; number both alike, or add "
            "0:0 to a training line if both count from 0"
        )
    if own_base > schema.index_base and top == schema.width:
        raise InputError(
            f"its features run from 1 to {top}, but the training file's from 0 to {top - 1}; "
            "number both alike, or add 0:0 to a line if both count from 0"
        )
    return schema.index_base


def _gram_matrix(X: Samples, base: int, training: bool) -> tuple[Array, int]:
    check_dense_size(X.shape, "a precomputed kernel has one column for each row")
    K, n = X.toarray(), X.shape[0]
    if not training or base == 1 or K.shape[1] <= n:
        return K, base
    if not np.array_equal(K[:, 0], np.arange(1, n + 1)):
        raise InputError(
            "the serial numbers (index 0) must run 1, 2, 3, ...; sort the rows by them"
        )
    return K[:, 1:], 1


class _Part(NamedTuple):
    """`arrays` are each sample's line and count of pairs, then each pair's index and value."""

    labels: Words
    arrays: tuple[Array, Array, Array, Array]
    had_queries: bool


def _parse(skip_serials: bool, block: Block) -> _Part:
    text = block.text
    if not text.isascii():
        text = _OTHER_SPACE.sub(" ", text.decode()).replace("\u2212", "-").encode()
    if b"#" in text:
        text = _COMMENT.sub(b"", text)
    if had_queries := b"q" in text and b"qid:" in text:
        text = _QUERY.sub(b"", text)
    if skip_serials:
        text = _SERIAL.sub(b"", text)
    pieces = _LINE_START.split(b"\n" + text[:-1])
    labels, rests = pieces[1::2], pieces[2::2]
    codes = np.frombuffer(text, np.uint8)
    marks = codes[np.flatnonzero((codes == ord(":")) | (codes == ord("\n")))]
    counts = np.diff(np.flatnonzero(marks == ord("\n")), prepend=-1) - 1

    pairs = _pairs_at_once(rests, counts) if len(text) > _SHORT and b"," not in text else None
    indices, values = pairs or _pairs_one_by_one(labels, rests, block.first_line)
    samples = np.flatnonzero(np.fromiter(map(bool, labels), bool, len(labels)) | (counts > 0))
    words = Words.of(labels if len(samples) == len(labels) else [labels[i] for i in samples])
    words = Words(list(map(bytes.decode, words.spellings)), words.codes)
    return _Part(words, (block.first_line + samples, counts[samples], indices, values), had_queries)


@cache
def _pair_parser() -> Callable[[bytes], Any]:
    return csv_parser(["int32", "float64"], ":", null_values=[])


def _pairs_at_once(rests: list[bytes], counts: Array) -> tuple[Array, Array] | None:
    """With a pair on each line, the text is a table of two columns. Any fault gives None."""
    pairs = _pair_parser()(b"\n".join(rests).translate(_PAIR_A_LINE))
    if pairs is None:
        return None
    indices, values = map(np.from_dlpack, pairs.columns)
    rising = np.ones(len(indices) + 1, dtype=bool)
    rising[1:-1] = indices[1:] > indices[:-1]
    rising[np.cumsum(counts)] = True
    in_range = indices.min(initial=0) >= 0 and indices.max(initial=0) <= MAX_FEATURE_INDEX
    return (indices, values) if rising.all() and in_range and not np.isinf(values).any() else None


def _pairs_one_by_one(
    labels: list[bytes], rests: list[bytes], first_line: int
) -> tuple[Array, Array]:
    indices, values = [], []
    for line, (label, rest) in enumerate(zip(labels, rests, strict=True), first_line):
        if b"," in label:
            raise InputError(
                f"line {line}: {shown(label.decode())} is several labels (multilabel data); "
                "give each row one label"
            )
        index = -1
        for word in rest.split():
            index, value = _pair(word, index, line)
            indices.append(index)
            values.append(value)
    return np.array(indices, np.int32), np.array(values, np.float64)


def _pair(word: bytes, previous: int, line: int) -> tuple[int, float]:
    digits, colon, number = word.partition(b":")
    try:
        value = math.inf if b"_" in number else float(number)
    except ValueError:
        value = math.inf
    if not (colon and digits.removeprefix(b"+").isdigit() and len(digits) < 30):
        fault = f"{shown(word.decode())} is not index:value with a whole index from 0; correct it"
    elif (index := int(digits)) > MAX_FEATURE_INDEX:
        fault = f"index {index} passes the limit of {MAX_FEATURE_INDEX:,}; renumber the features"
    elif index <= previous:
        fault = f"index {index} follows {previous}; sort the indices in increasing order, once each"
    elif math.isinf(value):
        fault = f"the value of {shown(word.decode())} is not a finite number; correct it"
    else:
        return index, value
    raise InputError(f"line {line}: {fault}")
