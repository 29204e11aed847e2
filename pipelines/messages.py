"""Which errors are for the user to mend, and how to put them."""

import errno
import sqlite3

from w2v.errors import TemporaryError, UserError


def explanation(error: BaseException) -> str | None:
    """None for what can only be a bug, and so deserves its traceback."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Lower `dim`, raise `min_count`, or use a larger machine."
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if full or (isinstance(error, OSError | sqlite3.Error) and _speaks_of_space(str(error))):
        return "The disk is full. Free some space, as with `w2v clean`. Finished work is kept."
    if isinstance(error, sqlite3.Error) and "disk I/O error" in str(error):
        return "The workspace cannot be written. Check that its disk has space, and run again."
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Check the path and its permissions."
    return explanation(error.__cause__) if error.__cause__ else None


def is_temporary(error: BaseException) -> bool:
    """Whether the same data and settings may do better next time."""
    return isinstance(error, TemporaryError | MemoryError | OSError | sqlite3.Error) or (
        not isinstance(error, UserError) and bool(error.__cause__ and is_temporary(error.__cause__))
    )


def _speaks_of_space(message: str) -> bool:
    """As SQLite, NumPy and shutil put it."""
    return any(words in message for words in ("disk is full", "requested and", "No space left"))
