"""What a study ran on."""

import os
import platform
import re
import subprocess
import sys
from contextlib import suppress
from datetime import datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from joblib import cpu_count
from threadpoolctl import threadpool_info

from svmbench import __version__
from svmbench.study.component import Component

_PACKAGES = (
    *("numpy", "scipy", "numba", "cvxopt", "osqp"),
    *("scikit-learn", "scikit-learn-intelex", "hydra-core"),
)

#: Those that this process may use, within a container's quota too.
cores = cache(cpu_count)


def provenance(data: dict[str, str], jobs: int | str, plugins: list[Component]) -> dict[str, Any]:
    """Of the machine that gave the command. Each row names its own host and threads."""
    started = datetime.now().astimezone().isoformat(timespec="seconds")
    imported = sorted({name for plugin in plugins for name in plugin.packages})
    versions = {"svmbench": __version__}
    for package in (*_PACKAGES, *(each for name in imported for each in _distributions(name))):
        if version := _version(package):
            versions.setdefault(package, version)
    places = [*(Path(root) for plugin in plugins for root in plugin.sources.roots), Path.cwd()]
    git = next(filter(None, map(_commit, places)), None)
    found = {"versions": versions, "git": git, "jobs": jobs, "data": data}
    return {"started": started, **_machine(), **found}


@cache
def _version(package: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return None


@cache
def _distributions(module: str) -> list[str]:
    if not module.isidentifier() or module in (*sys.stdlib_module_names, "svmbench", "__main__"):
        return []
    # Most packages have their module's name, and listing the others reads every one's files.
    return [module] if _version(module) else _listed().get(module, [])


_listed = cache(metadata.packages_distributions)


def _commit(folder: Path) -> str | None:
    """That of the repository around a folder, with "-dirty" if a tracked file has changed."""
    if not any(os.path.exists(each / ".git") for each in (folder, *folder.parents)):  # noqa: PTH110
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=5)
        return done.stdout.strip() or None
    return None


@cache
def _machine() -> dict[str, Any]:
    libraries = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    names = (f"{b['internal_api']} {b['version']} {b.get('architecture', '')}" for b in libraries)
    return {
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.release()} {platform.machine()}",
        "cpu": _processor(),
        "cores": cores(),
        "blas": ", ".join(sorted({name.strip() for name in names})) or "unknown",
    }


def _processor() -> str:
    with suppress(OSError):
        if model := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return model[1]
    return platform.processor() or platform.machine()
