"""Read the command line, call a subcommand, and turn errors into exit statuses.

Imports are late throughout, so that the workers can start theirs first.
"""

import argparse
import atexit
import gc
import io
import os
import re
import shlex
import sys
from collections.abc import Sequence
from itertools import dropwhile
from typing import NoReturn

from svmbench import __version__
from svmbench.errors import InputError

BAD_INPUT, INTERRUPTED, BROKEN_PIPE = 2, 130, 141
_SUBCOMMANDS = ("check", "report", "predict", "export", "compile")
_OUTPUT = re.compile(r"\+*(output|hydra\.(run|sweep)\.dir)=")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except InputError as error:
        print(f"error: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt as interrupt:
        print(f"\nInterrupted. {interrupt}".rstrip(), file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; keys are written KEY=VALUE, and --help lists them")


def _dispatch(arguments: list[str]) -> int:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("words", nargs="*")
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("--version", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("-cd", "--config-dir", "-cp", "--config-path")
    parser.add_argument("-cn", "--config-name")
    # Hydra's habits: here every list sweeps, and every config is resolved.
    parser.add_argument("-m", "--multirun", "--resolve", action="store_true")
    flags, unknown = parser.parse_known_intermixed_args(arguments)
    words = flags.words
    name = words.pop(0) if words and words[0] in _SUBCOMMANDS else None
    if flags.version:
        print(f"svmbench {__version__}")
        return 0
    if flags.help or words == ["help"]:
        from svmbench.cli.help import help_text

        print(help_text(flags.config_dir))
        return 0
    solves = name in (None, "check") and not flags.cfg and "debug=true" not in map(str.lower, words)
    if "numpy" not in sys.modules:  # Otherwise it is someone else's process.
        _tune_the_process(solves)
    if solves:
        _start_workers(words)
    if unknown or name in (None, "check"):
        from svmbench.cli.slips import require_keys

        typed = words
        if unknown:
            typed = [*dropwhile(lambda word: word != unknown[0], arguments)] or unknown
        require_keys(typed, () if name else _SUBCOMMANDS)
    if name is None or flags.cfg:
        from svmbench.cli.study import run_study

        repeated = (word for word in arguments if not _OUTPUT.match(word))
        command = shlex.join(["python", "-m", "svmbench", *repeated])
        return run_study(words, flags, command)
    if name == "check":
        from svmbench.cli.check import check

        return check(words, flags.config_dir)
    if name == "compile":
        from svmbench.cli.compiling import compile_all

        return compile_all(words)
    from svmbench.cli import files

    getattr(files, name)(words)
    return 0


def _tune_the_process(has_workers: bool) -> None:
    """Most of what it creates is imported code, in which there is no garbage to find."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if has_workers:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Idle BLAS threads would spin on their cores.


def _start_workers(words: list[str]) -> None:
    from svmbench.study.workers.process import start_early

    if not any(word.startswith("cluster=") for word in words):
        jobs = [int(found[1]) for word in words if (found := re.fullmatch(r"jobs=(\d+)", word))]
        start_early(min(jobs[-1], os.cpu_count() or 1) if jobs else 1)
