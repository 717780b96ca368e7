import errno
import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from svmbench.compute import cache

SOURCE = """
from svmbench.compute.jit import compiled
@compiled
def answer(x):
    return x + {step}
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Calls a function as a new process would, and says whether that compiled it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(cache, "SHIPPED", tmp_path / "package")
    monkeypatch.setattr(cache, "places", lambda: [tmp_path / "package", tmp_path / "home"])

    def start(step=1):
        (tmp_path / "adding.py").write_text(SOURCE.format(step=step))
        monkeypatch.setattr("svmbench.compute.jit._stamps", {})
        answer = importlib.import_module("adding").answer
        assert answer(41) == 41 + step
        del sys.modules["adding"]
        return "compiled" if answer.stats.cache_misses else "loaded"

    return start


def fill_the_disk(monkeypatch, under):
    write = Path.write_bytes

    def write_bytes(path, content):
        if not path.is_relative_to(under):
            return write(path, content)
        write(path, content[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_bytes)


def files(folder):
    return [path for path in folder.rglob("*") if path.suffix in (".nbc", ".tmp")]


DAMAGE = {
    "empty": lambda content: b"",
    "cut short": lambda content: content[:-20],
    "zeros": lambda content: bytes(len(content)),
    "one bit": lambda content: content[:900] + bytes([content[900] ^ 1]) + content[901:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_costs_one_compile(start, tmp_path, damage):
    start()
    (file,) = files(tmp_path)
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [start(), start()] == ["compiled", "loaded"]


def test_a_full_disk_loses_only_time_and_says_so(start, tmp_path, monkeypatch):
    fill_the_disk(monkeypatch, tmp_path)
    assert [start(), start()] == ["compiled", "compiled"]
    assert files(tmp_path) == []
    assert "at every start" in cache.notice()


def test_an_install_that_cannot_be_written_uses_the_home(start, tmp_path):
    (tmp_path / "package").write_text("No folder can be made here.")
    assert [start(), start()] == ["compiled", "loaded"]
    assert len(files(tmp_path / "home")) == 1
    assert "once" in cache.notice()


def test_shipped_code_loads_where_nothing_can_be_written(start, tmp_path, monkeypatch):
    start()
    fill_the_disk(monkeypatch, tmp_path)
    assert start() == "loaded"


def test_damaged_shipped_code_is_replaced_from_the_home(start, tmp_path, monkeypatch):
    start()
    files(tmp_path)[0].write_bytes(b"")
    fill_the_disk(monkeypatch, tmp_path / "package")
    assert [start(), start()] == ["compiled", "loaded"]


def test_another_processors_code_is_not_run_even_under_our_name(start, tmp_path, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(cache, "targets", lambda: ("theirs",))
        start()
    assert "for another processor" in cache.notice()
    (tmp_path / "package/theirs").rename(tmp_path / "package" / cache.targets()[0])
    assert [start(), start()] == ["compiled", "loaded"]


def test_an_edit_leaves_no_old_code_in_the_package(start, tmp_path):
    assert [start(1), start(2), start(2)] == ["compiled", "compiled", "loaded"]
    assert len(files(tmp_path)) == 1


def test_each_setting_of_the_processor_has_its_own_code(tmp_path):
    (tmp_path / "lanes.py").write_text(
        "import numpy as np\n"
        "from svmbench.compute import simd\n"
        "from svmbench.compute.jit import compiled\n"
        "@compiled\n"
        "def lanes(x):\n"
        "    return simd.width(x)\n"
        "assert lanes(np.zeros(1)) * 8 == simd.VECTOR_BYTES\n"
        "print(len(lanes.stats.cache_hits))\n"
    )
    root = str(Path(cache.__file__).parents[2])
    plain = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    plain |= {"NUMBA_CACHE_DIR": str(tmp_path), "PYTHONPATH": root}
    generic = plain | {"NUMBA_CPU_NAME": "generic"}
    command = [sys.executable, "-c", "import lanes"]
    hits = [
        int(subprocess.check_output(command, cwd=tmp_path, env=env))
        for env in (plain, generic, plain)
    ]
    assert hits == [0, 0, 1]
