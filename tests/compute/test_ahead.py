import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from svmbench.cli import main
from svmbench.compute import cache, signatures
from svmbench.compute.ahead import compile_ahead
from svmbench.compute.processor import KIND, KINDS

ROOT = Path(__file__).parents[2]
ALIGNED = "compute.simd.aligned(f8[:])"


def python(*arguments, **settings):
    env = os.environ | {"PYTHONPATH": str(ROOT)} | settings
    return subprocess.run([sys.executable, *arguments], env=env, capture_output=True, text=True)


def test_every_line_fits_todays_functions():
    for line in signatures.listed():
        assert signatures.describe(*signatures.parse(line)) == line, "run `make signatures`"


@pytest.mark.parametrize(("dtype", "status"), [("f8", 0), ("f4", 1)])
def test_a_signature_outside_the_list_fails_the_tests(tmp_path, dtype, status):
    (file := tmp_path / "test_it.py").write_text(
        "import numpy as np\nfrom svmbench.compute.reductions import dot\n"
        f"def test_it(): assert dot(np.ones(2, '{dtype}'), np.ones(2)) == 2"
    )
    plugin = "-p", "tests.signatures", "-p", "no:cacheprovider"
    run = python("-m", "pytest", *plugin, file, NUMBA_CACHE_DIR=str(tmp_path))
    assert "1 passed" in run.stdout and run.returncode == status
    assert ("dot(f4[:], f8[:])" in run.stdout) == bool(status)


def test_the_build_has_what_the_list_imports_and_its_code_loads_without_the_compiler():
    code = """if True:
        import sys
        from svmbench.compute import ahead, signatures
        for function, arguments in map(signatures.parse, signatures.listed()):
            function._cache.load_overload(arguments, function.targetctx)
        assert "numba.np.polynomial.polynomial_functions" not in sys.modules
        ours = [module for name, module in sys.modules.items() if name.startswith("svmbench")]
        for value in (value for module in ours for value in vars(module).values()):
            print(value.__name__ if type(value) is type(sys) else getattr(value, "__module__", ""))
    """
    done = python("-c", code)
    assert done.returncode == 0, done.stderr
    owners = packages_distributions()
    used = {owners.get(name.partition(".")[0], [""])[0].lower() for name in done.stdout.split()}
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"]
    assert "numba" in used
    assert used - {"", "svmbench", "llvmlite"} <= {re.split("[<>=]", name)[0] for name in build}


@pytest.mark.skipif(KIND is None, reason="this processor is of no common kind")
def test_code_made_ahead_serves_another_processor_of_its_kind(tmp_path):
    gone = "compute.simd.no_such_function(f8)"
    assert compile_ahead("avx2", tmp_path / "svmbench", [ALIGNED, gone]) == [gone]
    (file,) = tmp_path.glob("svmbench/avx2-*/*aligned*")
    code = f"""if True:
        import numpy, pathlib
        from svmbench.compute import cache, simd
        cache.places = lambda: [pathlib.Path({str(file.parents[1])!r})]
        assert simd.aligned(numpy.zeros(16)).ctypes.data % 64 == 0
        print(len(simd.aligned.stats.cache_hits))
    """

    def loaded(name, features):
        listed = ",".join(f"+{feature}" for feature in features)
        return python("-c", code, NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES=listed)

    assert loaded("haswell", KINDS["avx2"] | {"pclmul"}).stdout == "1\n"
    older = loaded("generic", {"sse2"})
    assert older.stdout == "0\n"
    assert "Compiling (once" in older.stderr


def test_the_command_fills_the_folder_that_it_names(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(signatures, "listed", lambda: [ALIGNED])
    assert main(["compile"]) == 0
    assert f"1 signatures are ready in {tmp_path / 'svmbench'}" in capsys.readouterr().out
    assert len(list(tmp_path.glob("svmbench/*/*aligned*.nbc"))) == 1


def test_the_command_refuses_with_a_cause(tmp_path, monkeypatch, capsys):
    assert main(["compile", "processor=z80"]) == 2
    assert "no processor 'z80'; choose from this" in capsys.readouterr().err
    (tmp_path / "file").touch()
    monkeypatch.setattr(cache, "places", lambda: [tmp_path / "file"])
    assert main(["compile"]) == 2
    assert "NUMBA_CACHE_DIR" in capsys.readouterr().err
