"""The command line: the only code that prints."""

from svmbench.cli.command import main

__all__ = ["main"]
