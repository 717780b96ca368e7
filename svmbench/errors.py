"""The two ways in which work is refused."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the fix."""


class Unsupported(Exception):
    """A backend declines a problem. The message says why, and which solver to use."""
