"""The string kernel's Gram matrix against strkernels (pip install strkernels).

Usage: python -m svmbench.experiments.benchmarks.strings [ROWS]

strkernels sums the kernels of lengths 1..n, which the same recurrence yields on its way to n.
"""

import sys
from collections.abc import Callable
from pydoc_data.topics import topics

from strkernels import SubsequenceStringKernel

from svmbench.data import ReadOptions, load_data
from svmbench.kernels.build import make_gram
from svmbench.kernels.functions import Subsequence

from .racing import race


def english(count: int) -> list[str]:
    """Passages of 200 characters from Python's reference manual, with capitals and punctuation."""
    text = " ".join(" ".join(topics.values()).encode("ascii", "ignore").decode().split())
    return [text[start : start + 200] for start in range(0, 200 * count, 200)]


def compare(title: str, texts: list[str], length: int) -> None:
    peer = SubsequenceStringKernel(maxlen=length, ssk_lambda=0.5)
    contenders: dict[str, Callable[[], object]] = {
        "svmbench": lambda: make_gram(Subsequence(length, 0.5), texts).block(),
        "strkernels": lambda: peer(texts, texts),
    }
    contenders["svmbench"]()
    race(f"{title}, {len(texts)} strings, length {length}", contenders)


def main(rows: int = 512) -> None:
    compare("English", english(rows // 2), 3)
    compare("English", english(rows // 2), 5)
    dna = load_data("splice_dna.csv", ReadOptions(layout="strings")).X
    compare("splice_dna", list(dna[:: max(1, len(dna) // rows)][:rows]), 5)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
