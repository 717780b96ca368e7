import importlib
import sys

CALLEE = """
from svmbench.compute.jit import inlined
OFFSET = {offset}
@inlined
def factor():
    return {factor}
"""
MIDDLE = """
from callee import factor
from svmbench.compute.jit import compiled
@compiled
def scaled(x):
    return factor() * x
"""
CALLER = """
from callee import OFFSET
from middle import scaled
from svmbench.compute.jit import compiled
@compiled
def answer(x):
    return scaled(x) + OFFSET
"""


def test_cached_code_follows_the_files_that_it_calls(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    (tmp_path / "middle.py").write_text(MIDDLE)
    (tmp_path / "caller.py").write_text(CALLER)

    def fresh_answer(factor, offset):
        (tmp_path / "callee.py").write_text(CALLEE.format(factor=factor, offset=offset))
        monkeypatch.setattr("svmbench.compute.jit._stamps", {})
        answer = importlib.import_module("caller").answer
        outcome = answer(10), bool(answer.stats.cache_hits)
        for name in ("callee", "middle", "caller"):
            del sys.modules[name]
        return outcome

    outcomes = [fresh_answer(*values) for values in [(2, 0), (2, 0), (3, 0), (3, 1)]]
    assert outcomes == [(20, False), (20, True), (30, False), (31, False)]
