"""Signatures as lines of text, and the list of those that are compiled ahead of their use.

A line is a call: `kernels.linear._dense_scores(readonly(f8[:, :]), f8[:], i8)`. Types are numba's
short names, arrays are C-contiguous unless marked, and a record is a call of its class.
"""

import ast
import inspect
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

import numba
import numpy as np

LIST = Path(__file__).with_name("signatures.txt")
PACKAGE = "svmbench."

_types: Any = numba.types
_MARKS: dict[str, Any] = {
    "readonly": {"readonly": True},
    "strided": {"layout": "A"},
    "fortran": {"layout": "F"},
}


class Outdated(Exception):
    """The line names a function or a record that is gone, or has other parameters now."""


def listed() -> list[str]:
    lines = LIST.read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def write(lines: Iterable[str]) -> None:
    heading = "# Every signature with which Python calls compiled code, from `make signatures`."
    LIST.write_text("\n".join([heading, *sorted(lines), ""]), encoding="utf-8")


def is_current(line: str) -> bool:
    try:
        parse(line)
    except Outdated:
        return False
    return True


def describe(function: Any, arguments: Any) -> str:
    """The line for a function, or the class of a record, and the numba types that it is given."""
    name = f"{function.__module__.removeprefix(PACKAGE)}.{function.__name__}"
    return f"{name}({', '.join(map(_text, arguments))})"


def parse(line: str) -> tuple[Any, tuple[Any, ...]]:
    """The inverse of `describe`."""
    try:
        function, arguments = _call(ast.parse(line, mode="eval").body)
        inspect.signature(function.py_func).bind(*arguments)
    except (AttributeError, ImportError, SyntaxError, TypeError) as error:
        if isinstance(error, ModuleNotFoundError) and not str(error.name).startswith(PACKAGE):
            raise
        raise Outdated(f"{error}: {line}") from error
    return function, arguments


def _text(kind: Any) -> str:
    if isinstance(kind, _types.BaseNamedTuple):
        return describe(kind.instance_class, kind)
    if isinstance(kind, _types.BaseTuple):
        return f"[{', '.join(map(_text, kind))}]"
    if isinstance(kind, _types.Array) and kind.aligned:
        text = f"{_text(kind.dtype)}[{', '.join(':' * kind.ndim)}]"
        text = {"C": text, "F": f"fortran({text})", "A": f"strided({text})"}[kind.layout]
        return text if kind.mutable else f"readonly({text})"
    if type(kind) in (_types.Boolean, _types.Integer, _types.Float):
        return np.dtype(kind.name).str[1:]
    return str(kind)


def _call(node: Any) -> tuple[Any, tuple[Any, ...]]:
    module, _, name = ast.unparse(node.func).rpartition(".")
    return getattr(import_module(PACKAGE + module), name), tuple(map(_type, node.args))


def _type(node: Any) -> Any:
    match node:
        case ast.Name(name):
            return getattr(_types, name)
        case ast.List(items):
            return _types.BaseTuple.from_types([*map(_type, items)])
        case ast.Subscript(element, axes):
            return _types.Array(_type(element), ast.unparse(axes).count(":"), "C")
        case ast.Call(ast.Name(mark), [array]):
            return _type(array).copy(**_MARKS[mark])
    record, parts = _call(node)
    record._make(parts)  # It counts the fields.
    return _types.BaseTuple.from_types(parts, record)
