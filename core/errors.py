"""The errors that reach a user as one message instead of a traceback."""

import re

# OpenCV, ONNX Runtime and torch raise no MemoryError, so only their words tell.
_NO_MEMORY = re.compile("Failed to allocate|std::bad_alloc|(Cannot|can't) allocate memory")


class InputError(Exception):
    """Bad input or usage. The message names the file, the field and the cure; commands exit with status 2."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """Also if it was taken for another fault, such as a damaged file."""
    if error is None:
        return False
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error))) or is_out_of_memory(error.__cause__)
