"""LIBSVM text: `label index:value ...`, a sample a line."""

import math
import re
from dataclasses import dataclass
from itertools import islice
from typing import NoReturn

import numpy as np

from svmbench.arrays import Array, Samples
from svmbench.data.cells import counted, is_missing, shown, value_of
from svmbench.data.files import TextFile, count_lines
from svmbench.data.labels import Coded
from svmbench.data.limits import MAX_FEATURE_INDEX, check_dense_size
from svmbench.data.reading import Reading
from svmbench.data.schema import Layout, Schema
from svmbench.errors import InputError

_COMMENT = re.compile(r"#.*")
_QUERY = re.compile(r"[ \t]qid:\S+")
_SERIAL = re.compile(r"(?<!\S)0:\S+")
_PAIR = re.compile(r"(?:qid|[-+]?[0-9]+):[^:;]*")
_INDEX_AND_VALUE = np.dtype([("index", np.int64), ("value", np.float64)])


def looks_like_libsvm(text: TextFile, schema: Schema | None) -> bool:
    """Whether the first lines are mostly pairs. A time of day in a table is no pair."""
    votes = 0
    for line in islice(text.first_lines(), 200):
        words = line[:2000].partition("#")[0].split()[:12]
        pairs = [word for word in words if _PAIR.fullmatch(word)]
        if len(pairs) >= 2 and 2 * len(pairs) >= len(words):
            votes += 2
        elif pairs and len(words) <= 2 and "," not in pairs[0]:
            votes += 1
        elif len(words) > 1 or "," in "".join(words) or ";" in "".join(words):
            votes -= 1
    # Lines of a label alone are samples whose features are all zero.
    return votes > 0 or (
        votes == 0 and bool(schema and schema.index_base is not None and schema.width > 1)
    )


def read_libsvm(text: TextFile, layout: Layout, schema: Schema | None = None) -> Reading:
    """The file's own index base and width, or those of the training data's `schema`."""
    from scipy.sparse import csr_array

    # LIBSVM's precomputed format spends index 0 on a serial number, which test files leave open.
    skip_serials = layout == "gram" and schema is not None and schema.index_base == 1
    blocks, first_line = [_parse("", 1)], 1
    for block in text.blocks():
        blocks.append(_parse(_SERIAL.sub("", block) if skip_serials else block, first_line))
        first_line += count_lines(block)
    lines, counts, indices, values = (
        np.concatenate([getattr(block, name) for block in blocks])
        for name in ("lines", "counts", "indices", "values")
    )
    words = np.array([word for block in blocks for word in block.labels], dtype=object)
    labels = Coded.of(words, lambda word: None if is_missing(word) else value_of(word))
    reading = Reading(None, labels if labels.values else None, where=lambda r: f"line {lines[r]}")
    if len({isinstance(value, str) for value in labels.values}) == 2:
        line = reading.where(labels.first_row(len(labels.values) - 1))
        raise InputError(
            f"{line}: {shown(labels.values[-1])} is no number, unlike other labels; correct it"
        )
    if any(block.had_queries for block in blocks):
        reading.notes += ("left out the query ids (qid)",)
    del blocks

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


@dataclass(frozen=True)
class _Block:
    labels: list[str]
    lines: Array
    counts: Array
    indices: Array
    values: Array
    had_queries: bool


def _parse(block: str, first_line: int) -> _Block:
    """Python sees only lines; numpy's reader converts the pairs of the whole block at once."""
    if "#" in block:
        block = _COMMENT.sub("", block)
    if had_queries := "qid:" in block:
        block = _QUERY.sub("", block)
    labels, lines, rests = [], [], []
    for number, line in enumerate(block.split("\n"), first_line):
        if parts := line.split(None, 1):
            labelled = ":" not in parts[0]
            labels.append(parts[0] if labelled else "")
            rests.append(line if not labelled else parts[1] if len(parts) == 2 else "")
            lines.append(number)
    counts = np.array([rest.count(":") for rest in rests], dtype=np.int64)
    pairs = _pairs(" ".join(rests), int(counts.sum()))
    if pairs is None or not _in_order(pairs, counts) or "," in "".join(labels):
        _explain(labels, lines, rests)
    indices, values = pairs["index"].astype(np.int32), pairs["value"].copy()
    return _Block(labels, np.array(lines, dtype=np.int64), counts, indices, values, had_queries)


def _pairs(text: str, count: int) -> Array | None:
    if not count:
        return None if text.strip() else np.empty(0, _INDEX_AND_VALUE)
    if not text.isascii():
        text = " ".join(text.replace("\u2212", "-").split())
    # Each colon must have a character on both sides, and a gap must part it from the next one.
    codes = np.frombuffer(f" {text} ".encode(), np.uint8)
    gap, colon = codes <= ord(" "), codes == ord(":")
    marks = colon[np.flatnonzero(gap | colon)]
    if ((gap[:-2] | gap[2:]) & colon[1:-1]).any() or (marks[1:] & marks[:-1]).any():
        return None
    try:
        layout = [("pairs", _INDEX_AND_VALUE, (count,))]
        return np.loadtxt([text.replace(":", " ")], layout, comments=None, ndmin=1)["pairs"][0]
    except ValueError:
        return None


def _in_order(pairs: Array, counts: Array) -> bool:
    indices = pairs["index"]
    rising = np.ones(len(indices) + 1, dtype=bool)
    rising[1:-1] = indices[1:] > indices[:-1]
    rising[np.cumsum(counts)] = True
    in_range = indices.min(initial=0) >= 0 and indices.max(initial=0) <= MAX_FEATURE_INDEX
    return bool(rising.all() and in_range and not np.isinf(pairs["value"]).any())


def _explain(labels: list[str], lines: list[int], rests: list[str]) -> NoReturn:
    """Go through a faulty block word by word, to name its first fault."""
    for label, line, rest in zip(labels, lines, rests, strict=True):
        if fault := _fault(label, rest):
            raise InputError(f"line {line}: {fault}")
    raise InputError(f"lines {lines[0]} to {lines[-1]} are not all `label index:value ...`")


def _fault(label: str, rest: str) -> str | None:
    if "," in label:
        return f"{shown(label)} is several labels (multilabel data); give each row one label"
    previous = -1
    for word in rest.split():
        index, colon, value = word.partition(":")
        if not colon or not re.fullmatch(r"\+?[0-9]{1,30}", index):
            return f"{shown(word)} is not index:value with a whole index of 0 or more; correct it"
        if int(index) > MAX_FEATURE_INDEX:
            return f"index {index} passes the limit of {MAX_FEATURE_INDEX:,}; renumber the features"
        if int(index) <= previous:
            return (
                f"index {index} follows {previous}; sort the indices in increasing order, once each"
            )
        if not _is_value(value.replace("\u2212", "-")):
            return f"the value of {shown(word)} is not a finite number such as 0.5; correct it"
        previous = int(index)
    return None


def _is_value(text: str) -> bool:
    try:
        return text.isascii() and "_" not in text and not math.isinf(float(text))
    except ValueError:
        return False
