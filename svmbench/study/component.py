"""A solver or a kernel, in a form that a worker can build."""

import re
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, is_dataclass, replace
from functools import cached_property, partial, reduce
from importlib import import_module
from typing import Any, get_args

from svmbench.core.backend import Solver
from svmbench.errors import InputError
from svmbench.kernels.functions import Custom, Kernel
from svmbench.study.fingerprint import fingerprint
from svmbench.study.snapshot import Snapshot
from svmbench.study.sources import Sources

KERNEL_CLASSES = {f"{kind.__module__}:{kind.__name__}": kind for kind in get_args(Kernel)}


@dataclass(frozen=True, eq=False)
class Component:
    """`target` is "module:name" or a caller's object, and `code` a fingerprint of its source.

    `options` are all that a user may set. `origin` is how a config file names it.
    """

    name: str
    target: str | Snapshot = field(repr=False)
    code: str
    origin: dict[str, str]
    options: dict[str, Any] = field(default_factory=dict)
    sources: Sources = field(default_factory=Sources, repr=False)

    @property
    def built_in(self) -> bool:
        ours = ("svmbench.solvers.", "svmbench.kernels.", "svmbench.learning.")
        return isinstance(self.target, str) and self.target.startswith(ours)

    @cached_property
    def digest(self) -> str:
        # To a solver, 1 and 1.0 are the same option.
        listed = sorted(self.options.items())
        options = {k: float(v) if type(v) is int and abs(v) < 2**53 else v for k, v in listed}
        return fingerprint(self.name, self.code, options)

    def with_options(self, options: dict[str, Any]) -> "Component":
        return replace(self, options=self.options | options)

    @property
    def installed(self) -> dict[str, str]:
        """Fingerprints of what a process imports once, so that a change calls for a new one."""
        if isinstance(self.target, Snapshot):
            return self.target.library
        return {} if self.sources.files else {self.target: self.code}

    @property
    def packages(self) -> set[str]:
        """The top-level names of what it imports, or is imported from."""
        target = self.target
        own = target.packages if isinstance(target, Snapshot) else {re.split("[.:]", target)[0]}
        return (own | self.sources.packages) - set(self.sources.files)

    def importable(self) -> AbstractContextManager[None]:
        is_at_home = isinstance(self.target, Snapshot) and self.target.original
        return nullcontext() if is_at_home else self.sources.importable()

    def load(self) -> Any:
        """The class, function or object. Call it inside `importable()`."""
        if isinstance(self.target, Snapshot):
            return self.target.load()
        module, _, name = self.target.partition(":")
        return reduce(getattr, name.split("."), import_module(module))

    def solver(self) -> Solver:
        solver = self._build()
        if not callable(getattr(solver, "solve", None)):
            raise InputError(f"{self.name} is not a solver: it needs solve(self, problem, control)")
        return solver

    def kernel(self) -> Kernel:
        kernel = self._build()
        if isinstance(kernel, Kernel):
            return kernel
        if not callable(kernel):
            raise InputError(f"{self.name} is not a kernel: give a function of two sets of rows")
        return Custom(kernel)

    def _build(self) -> Any:
        found: Any = self.load()
        options = {key: _instantiated(value) for key, value in self.options.items()}
        if isinstance(found, type):
            try:
                return found(**options)
            except TypeError as error:
                if error.__traceback__ and error.__traceback__.tb_next:
                    raise  # It came from inside the class, not from the call.
                raise InputError(f"{self.name} does not take these options: {error}") from error
        if not options:
            return found
        if is_dataclass(type(found)):
            return replace(found, **options)
        function: Any = partial(found, **options)
        function.__qualname__ = self.name
        return function


def _instantiated(option: Any) -> Any:
    if not (isinstance(option, dict) and "_target_" in option):
        return option
    from hydra.utils import instantiate

    return instantiate(option, _convert_="all")
