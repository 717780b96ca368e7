from pathlib import Path

import pytest

COUNTING = '''
import os, time
from dataclasses import dataclass
from pathlib import Path
from svmbench import make_solver

@dataclass
class Counting:
    """Notes each call in `calls`, and at C = `stall` waits for as long as `hold` exists."""

    calls: str = {calls!r}
    stall: float = 0.0

    def solve(self, problem, control):
        with open(self.calls, "a") as file:
            print(problem.C[0], os.getpid(), os.getppid(), file=file)
        while problem.C[0] == self.stall and Path(self.calls).with_name("hold").exists():
            time.sleep(0.02)
        return make_solver("smo").solve(problem, control)
'''


class CountingPlugin:
    def __init__(self, folder):
        self.file, self.hold, self._calls = (folder / n for n in ("counting.py", "hold", "calls"))
        self.file.write_text(COUNTING.format(calls=str(self._calls)))
        self.name = f"{self.file}:Counting"

    def calls(self):
        """(C, process, parent process) of each call so far."""
        lines = self._calls.read_text().splitlines() if self._calls.exists() else []
        return [(float(C), int(pid), int(parent)) for C, pid, parent in map(str.split, lines)]

    def values_of_C(self):
        return [C for C, _, _ in self.calls()]


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder, from which subprocesses find this svmbench."""
    import svmbench

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(svmbench.__file__).parents[1]))
    return tmp_path


@pytest.fixture
def counting(here):
    return CountingPlugin(here)
