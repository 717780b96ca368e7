"""A caller's Python object as it stands now, for a worker that has none of the caller's state.

A pickle names a module's functions and classes, and the worker would take them from the file. That
misses a changed global, a patched method and a reload. So the user's own code travels by value.
"""

import dis
import io
import pickle
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from svmbench.study.fingerprint import fingerprint, pickle_digest
from svmbench.study.sources import Sources, is_installed

_PLAIN = (bool, int, float, str, type(None))
_CACHED_FUNCTION = type(lru_cache(len))


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`pickled` holds the object, then batches of the values to set in modules that it uses.

    `library` is the installed module that defines it, if one does, with a fingerprint of its state.
    `our_solvers` and `packages` are what it refers to, and `script` is the main program if that
    defines it. `original` stays in the caller.
    """

    pickled: bytes
    digest: str
    sources: Sources
    library: dict[str, str]
    our_solvers: list[str]
    packages: set[str]
    script: Path | None
    original: list[Any] = field(default_factory=list)

    @classmethod
    def of(cls, found: Any, home: str) -> "Snapshot":
        """`home` is the name of the module that defines it."""
        file, library = io.BytesIO(), {}
        pickler = _Pickler(file)
        try:
            pickler.dump(found)
            if (path := _file_of(home)) and is_installed(home, path):
                values = _values(home, set())
                library[home] = fingerprint(path.read_bytes(), values)
                pickler.dump({home: values})
            while changes := pickler.unsent():
                pickler.dump(changes)
            pickler.dump({})
        finally:
            for name in pickler.registered:
                cloudpickle.unregister_pickle_by_value(sys.modules[name])
        pickled = file.getvalue()
        state = fingerprint(pickle_digest(pickled), library)
        sources = Sources.gather(pickler.own_modules, state)
        digest = fingerprint(state, sources.digest)
        script = Path(getattr(sys.modules[home], "__file__", "")) if home == "__main__" else None
        packages = {name.partition(".")[0] for name in pickler.modules}
        ours = sorted(pickler.our_solvers)
        return cls(pickled, digest, sources, library, ours, packages, script, [found])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"original": [], "script": None}

    def load(self) -> Any:
        if self.original:
            return self.original[0]
        reader = pickle.Unpickler(io.BytesIO(self.pickled))
        with _own_compiled_functions(self.digest):
            found = reader.load()
            while changes := reader.load():
                for module, values in changes.items():
                    vars(import_module(module)).update(values)
        return found


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A module itself is imported by the worker, and then given the values that the code names."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.own_modules: dict[str, Path] = {}
        self.our_solvers: set[str] = set()
        self.modules: set[str] = set()
        self.registered: list[str] = []
        self._judged: set[str] = set()
        self._names: set[str] = set()
        self._sent: dict[str, set[str]] = {}

    def reducer_override(self, found: Any) -> Any:
        if isinstance(found, ModuleType) and self._reach(found.__name__):
            return import_module, (found.__name__,)
        if not isinstance(found, type | FunctionType | _CACHED_FUNCTION):
            return super().reducer_override(found)
        module = str(getattr(found, "__module__", ""))
        if module.startswith("svmbench.solvers.") and isinstance(found, type):
            self.our_solvers.add(f"{module}:{found.__qualname__}")
        if isinstance(found, _CACHED_FUNCTION) and (module == "__main__" or self._is_own(module)):
            return _cached, (found.__wrapped__, found.cache_parameters())
        if self._is_own(module) and module not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[module])
            self.registered.append(module)
        reduced = super().reducer_override(found)
        if isinstance(found, FunctionType) and reduced is not NotImplemented:
            self._read(found.__code__)
        return reduced

    def unsent(self) -> dict[str, dict[str, Any]]:
        changes = {}
        for module, sent in self._sent.items():
            if values := {k: v for k, v in _values(module, self._names).items() if k not in sent}:
                changes[module] = values
                sent.update(values)
        return changes

    def _read(self, code: CodeType) -> None:
        self._names.update(code.co_names)
        imports = [op for op in dis.get_instructions(code) if "IMPORT_" in op.opname]
        imported = {op.argval for op in imports}
        self.modules |= {op.argval for op in imports if op.opname == "IMPORT_NAME"}
        for module in list(sys.modules) if imported else ():
            if module in imported or module.rpartition(".")[2] in imported:
                self._reach(module)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self._read(constant)

    def _reach(self, module: str) -> bool:
        if is_own := self._is_own(module):
            self._sent.setdefault(module, set())
        return is_own

    def _is_own(self, module: str) -> bool:
        if module not in self._judged:
            self._judged.add(module)
            self.modules.add(module)
            if (path := _file_of(module)) and not is_installed(module, path):
                self.own_modules[module] = path
        return module in self.own_modules


def _file_of(module: str) -> Path | None:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return Path(file).absolute() if module != "__main__" and file.endswith(".py") else None


def _values(module: str, names: set[str]) -> dict[str, Any]:
    """A module's numbers and strings, and whatever else has one of these names."""
    values = vars(sys.modules[module]).items()
    return {k: v for k, v in values if k[:2] != "__" and (k in names or type(v) in _PLAIN)}


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


_compiled: dict[str, dict[str, Any]] = defaultdict(dict)


@contextmanager
def _own_compiled_functions(digest: str) -> Iterator[None]:
    """numba unpickles a function that it has met before as it was then, with its old globals."""
    from numba.core.dispatcher import Dispatcher

    met = Dispatcher._memo  # type: ignore[attr-defined]
    met.clear()
    met.update(_compiled[digest])
    yield
    _compiled[digest] = dict(met)
