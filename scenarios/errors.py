"""The one error that stands for a fault in what the user supplied."""


class InputError(ValueError):
    """Bad input. The message names the file or key, the cause and the fix; the command line exits with status 2."""
