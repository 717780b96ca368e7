import shlex
from typing import NamedTuple

import pytest

from svmbench.cli import main


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda line: Ran(main(shlex.split(line)), *capsys.readouterr())
