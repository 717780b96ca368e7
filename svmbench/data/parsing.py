"""Arrow's CSV reader, which rounds correctly and frees the GIL, on blocks of text in threads.

pyarrow is imported on first use. Its `to_numpy` would import pandas too, so DLPack stands in.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# One thread cannot read and decode text for more than these.
_MAX_THREADS = 8


def csv_parser(
    types: list[str], separator: str, quoted: bool = False, **conversion: Any
) -> Callable[[bytes], Any]:
    """A function from lines to an Arrow record batch, or to None if any line does not fit.

    Each of `types` is float64, int32 or words. `conversion` goes to Arrow's `ConvertOptions`.
    """
    import pyarrow as pa
    from pyarrow import csv

    words = pa.dictionary(pa.int32(), pa.string())
    arrow_types = {"float64": pa.float64(), "int32": pa.int32(), "words": words}
    columns = {str(j): arrow_types[name] for j, name in enumerate(types)}
    options = (
        csv.ReadOptions(column_names=list(columns), use_threads=False, block_size=2**31 - 1),
        csv.ParseOptions(delimiter=separator, quote_char=quoted and '"'),
        csv.ConvertOptions(column_types=columns, check_utf8=False, **conversion),
    )

    def parse(lines: bytes) -> Any:
        try:
            table = csv.read_csv(pa.py_buffer(lines or b"\n"), *options)
        except pa.ArrowInvalid:
            return None
        if not table.num_rows:
            return pa.record_batch([pa.nulls(0, kind) for kind in columns.values()], table.schema)
        (batch,) = table.to_batches()
        return batch

    return parse


def in_threads(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """`map`, while this thread reads or decompresses the next few items."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:
        yield from map(function, first)
        return
    threads = min(os.cpu_count() or 1, _MAX_THREADS)
    pending: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in chain(first, items):
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
