"""What a study ran on."""

import platform
import re
from contextlib import suppress
from datetime import datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from joblib import cpu_count
from threadpoolctl import threadpool_info

from svmbench import __version__

_PACKAGES = (
    *("numpy", "scipy", "numba", "cvxopt", "osqp"),
    *("scikit-learn", "scikit-learn-intelex", "hydra-core"),
)

#: Those that this process may use, within a container's quota too.
cores = cache(cpu_count)


def provenance(data_hashes: dict[str, str], jobs: int | str) -> dict[str, Any]:
    """Of the machine that gave the command. Each row names its own host and threads."""
    started = datetime.now().astimezone().isoformat(timespec="seconds")
    return {"started": started, **_machine(), "jobs": jobs, "data": data_hashes}


@cache
def _machine() -> dict[str, Any]:
    versions = {"svmbench": __version__}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    libraries = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    names = (f"{b['internal_api']} {b['version']} {b.get('architecture', '')}" for b in libraries)
    return {
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.release()} {platform.machine()}",
        "cpu": _processor(),
        "cores": cores(),
        "blas": ", ".join(sorted({name.strip() for name in names})) or "unknown",
        "versions": versions,
    }


def _processor() -> str:
    with suppress(OSError):
        if model := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return model[1]
    return platform.processor() or platform.machine()
