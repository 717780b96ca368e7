"""Fails the session if any test, in any process, used code that the build does not compile."""

import os
import tempfile
from pathlib import Path

import pytest

_RECORD = pytest.StashKey[Path]()
_VERDICT = pytest.StashKey[list[str]]()
_ADVICE = """\
These signatures are not in svmbench/compute/signatures.txt, so users would wait for them.
If one differs from a listed one only in readonly, layout or integer width, pass the listed type.
Otherwise run the same tests with --add-signatures, or `make signatures` to write the list anew."""


def pytest_addoption(parser):
    parser.addoption("--add-signatures", action="store_true", help="list those that the tests use")
    parser.addoption("--new-signatures", action="store_true", help="list those, and no others")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # xdist's workers inherit the variable.
        record = Path(tempfile.mkdtemp(prefix="svmbench-"), "signatures")
        record.touch()
        config.stash[_RECORD], os.environ["SVMBENCH_SIGNATURES"] = record, str(record)


def pytest_sessionfinish(session):
    config = session.config
    if (record := config.stash.get(_RECORD, None)) is None:
        return
    used = set(record.read_text(encoding="utf-8").splitlines())
    if not used:
        return
    from svmbench.compute import signatures

    listed = set(signatures.listed())
    if config.option.new_signatures and session.exitstatus == pytest.ExitCode.OK:
        signatures.write(used)
    elif config.option.new_signatures or config.option.add_signatures:
        signatures.write(used | set(filter(signatures.is_current, listed)))
    elif unlisted := sorted(used - listed):
        config.stash[_VERDICT], session.exitstatus = unlisted, pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    if unlisted := config.stash.get(_VERDICT, None):
        terminalreporter.section("FAILED: code was compiled outside the list", red=True)
        terminalreporter.write_line("\n".join([*unlisted, "", _ADVICE]))
