"""Read a study's data, each file once for each way that it is wanted."""

from collections.abc import Callable
from typing import Any

from svmbench.data import BUILT_IN, Dataset, Layout, ReadOptions, load_data, load_test
from svmbench.data.scaling import scaling_advice
from svmbench.study.component import Component
from svmbench.study.inputs import Inputs, Split
from svmbench.study.planning.keys import READING
from svmbench.study.planning.runs import Cut

_LAYOUTS: dict[str, Layout] = {"Subsequence": "strings", "Precomputed": "gram"}


class Reader:
    """Gives different data different names. `note` is told what was read."""

    def __init__(self, note: Callable[[str], None]) -> None:
        self.hashes: dict[str, str] = {}
        self.notes: list[tuple[str, ...]] = []
        self._note = note
        self._read: dict[Any, Dataset] = {}
        self._names: dict[Any, str] = {}
        self._inputs: dict[str, Inputs] = {}

    def cut(self, keys: dict[str, Any], kernel: Component, task: Any) -> Cut:
        source, test = keys["data"], keys["test"]
        options = ReadOptions(
            **{key: keys[key] for key in READING},
            task=task,
            layout=_layout(kernel, keys["text"]),
            seed=keys["seed"] if isinstance(source, str) and source in BUILT_IN else 0,
        )
        name, data = self._load(source, options, lambda: load_data(source, options))
        is_unscaled = keys["scale"] == "none" and kernel.name in ("rbf", "poly")
        if is_unscaled and (advice := scaling_advice(data.X)):
            self.tell(f"{name}: {advice}")
        test_name, test_data = test, None
        if not (test is None or isinstance(test, float)):
            trained = options, data.schema
            test_name, test_data = self._load(
                test, trained, lambda: load_test(test, data.schema, options)
            )
        inputs = Inputs(data, test_data)
        inputs = self._inputs.setdefault(inputs.digest, inputs)
        held_out = test if test_data is None else None
        cuts = keys["subsample"], held_out, keys["cv"], None
        split = Split(inputs.digest, *cuts, keys["seed"], keys["scale"])
        return Cut(name, keys | {"data": name, "test": test_name}, inputs, split, kernel)

    def tell(self, *lines: str) -> None:
        if lines not in self.notes:
            self.notes.append(lines)
            for line in lines:
                self._note(line)

    def _load(self, source: Any, how: Any, read: Callable[[], Dataset]) -> tuple[str, Dataset]:
        key = source if isinstance(source, str) else id(source)
        if (key, how) not in self._read:
            data = self._read[key, how] = read()
            if key not in self._names:
                numbered = f"{data.name} {len(self._names) + 1}"
                names = data.name, source if isinstance(source, str) else numbered, numbered
                self._names[key] = next(n for n in names if n not in self._names.values())
            self.hashes.setdefault(self._names[key], data.digest)
            self.tell(*data.notes)
        return self._names[key], self._read[key, how]


def _layout(kernel: Component, text: str | int | None) -> Layout:
    if kernel.built_in:
        return _LAYOUTS.get(str(kernel.target).partition(":")[2], "features")
    return "features" if text is None else "strings"
