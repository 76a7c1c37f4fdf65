"""The errors that reach a user as one message instead of a traceback."""


class InputError(Exception):
    """Bad input or usage. The message names the file, the field and the cure; commands exit with status 2."""
