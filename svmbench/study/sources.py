"""A user's Python files as a value, so that they can be fingerprinted and sent to any worker."""

import ast
import io
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from svmbench.study.fingerprint import fingerprint

_LIBRARIES = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]


@dataclass(frozen=True)
class Sources:
    """The path and text of each module, by name. `roots` are the folders they were found under.

    Equal texts are imported apart if their `state` differs: it stands for what is set in them.
    """

    files: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    roots: tuple[str, ...] = ()
    state: str = ""

    @classmethod
    def gather(cls, modules: dict[str, Path], state: str = "") -> "Sources":
        """These modules, and all that they import from under their own root folders."""
        files: dict[str, tuple[str, bytes]] = {}
        roots = []
        for name, path in modules.items():
            root = path.parents[name.count(".") + (path.name == "__init__.py")]
            roots.append(str(root))
            _collect(name, path, root, files)
        return cls(files, tuple(dict.fromkeys(roots)), state)

    @cached_property
    def digest(self) -> str:
        return fingerprint(sorted((name, text) for name, (_, text) in self.files.items()))

    @property
    def packages(self) -> set[str]:
        """The top-level names of whatever these files import, their own aside."""
        names = (name for _, text in self.files.values() for name in _imports(text, ""))
        return {name.partition(".")[0] for name in names} - set(self.files)

    def is_current(self) -> bool:
        return all(_text(path) == text for path, text in self.files.values())

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Within the block, these texts are what their names import, whatever the disk holds."""
        if not self.files:
            yield
            return
        importer = _importers.setdefault(
            (self.digest, self.roots, self.state), _Importer(self.files)
        )
        hidden = _take_modules(self.files)
        sys.modules.update(importer.loaded)
        sys.meta_path.insert(0, importer)
        # Compiled extensions cannot travel, but are found beside the files where they exist.
        search_path, sys.path = sys.path, [*sys.path, *self.roots]
        try:
            yield
        finally:
            sys.path = search_path
            sys.meta_path.remove(importer)
            importer.loaded = _take_modules(self.files)
            sys.modules.update(hidden)


def forget_imports() -> None:
    """A module may read a file or the environment as it is imported, and those change."""
    _importers.clear()


def is_installed(name: str, path: Path) -> bool:
    """Whether a module belongs to the environment, which every worker has for itself."""
    return name.partition(".")[0] == "svmbench" or any(map(path.is_relative_to, _LIBRARIES))


def is_library_name(name: str) -> bool:
    """Whether `import name` means Python's own module or an installed one."""
    ours = name == "svmbench" or name in sys.stdlib_module_names
    return ours or PathFinder.find_spec(name, _LIBRARIES) is not None


def _collect(name: str, path: Path, root: Path, files: dict[str, tuple[str, bytes]]) -> None:
    if name in files:
        return
    text = _text(path)
    files[name] = str(path), text
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    parent = name.rpartition(".")[0]
    if parent:
        _collect(parent, root.joinpath(*parent.split("."), "__init__.py"), root, files)
    for imported in _imports(text, package):
        top, stem = imported.partition(".")[0], root.joinpath(*imported.split("."))
        for candidate in (stem / "__init__.py", stem.with_suffix(".py")):
            if candidate.is_file() and (top in files or not is_library_name(top)):
                _collect(imported, candidate, root, files)
                break


def _text(path: str | Path) -> bytes:
    try:
        with io.FileIO(path) as file:
            return file.readall()
    except FileNotFoundError:  # A package needs no __init__.py.
        return b""


@lru_cache(maxsize=256)
def _imports(text: bytes, package: str) -> list[str]:
    """The names that a module's import statements could refer to."""
    try:
        nodes = _statements(ast.parse(text))
    except (SyntaxError, ValueError):
        return []  # Importing it will say what is wrong.
    names = []
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level <= bool(package) + package.count("."):
            base = resolve_name("." * node.level + (node.module or ""), package)
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    return names


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but several times faster for leaving out expressions."""
    yield node
    for block in ("body", "orelse", "handlers", "finalbody", "cases"):
        for inner in getattr(node, block, ()):
            yield from _statements(inner)


def _take_modules(names: dict[str, Any]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in names if name in sys.modules}


class _Importer(SourceLoader):
    """Compiles from the text each time: cached bytecode misses an edit made within a second."""

    def __init__(self, files: dict[str, tuple[str, bytes]]) -> None:
        self._files = files
        self.loaded: dict[str, ModuleType] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._files:
            return None
        return spec_from_file_location(name, self.get_filename(name), loader=self)

    def get_filename(self, fullname: str) -> str:
        return self._files[fullname][0]

    def get_data(self, path: str) -> bytes:
        return dict(self._files.values())[path]


_importers: dict[tuple[str, tuple[str, ...], str], _Importer] = {}
