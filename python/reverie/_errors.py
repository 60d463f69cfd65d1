class Error(RuntimeError):
    """Any failure. The message names the cause."""


class UsageError(Error, ValueError):
    """A wrong call: an unknown name, a value outside its range, or an ambiguous array."""


class ReverieWarning(UserWarning):
    """Something that the command would print as a warning."""
