"""Compile while the package is built, so that its first use does not have to."""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_SHIPPED = "svmbench/compute/machine_code"


class CompileHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # A wheel takes a new folder, as the checkout's holds code of other times and processors.
        self._folder = tempfile.mkdtemp()
        place = Path(self.root, _SHIPPED) if version == "editable" else Path(self._folder)
        kinds = os.environ.get("SVMBENCH_PROCESSOR") or "this"
        if kinds == "none":
            return
        command = [sys.executable, "-m", "svmbench.compute.ahead", kinds, str(place)]
        # Only what was asked for by name is worth failing an install.
        if subprocess.run(command, cwd=self.root, check=kinds != "this").returncode:
            self.app.display_warning("svmbench could not compile now, and will at first use.")
        if version == "editable":  # pip makes Python's own bytecode only of what it copies.
            for folder in ("svmbench", "solvers"):
                compileall.compile_dir(Path(self.root, folder), quiet=2)
        else:
            build_data["force_include"][self._folder] = _SHIPPED

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._folder)
