"""Tells whether a SQLite database has been written to, without opening it."""

from pathlib import Path


def database_stamp(database: Path) -> list[list[str | int]]:
    """Of it and of its journals. Empty if there is none."""
    files = sorted(database.parent.glob(f"{database.name}*"))
    return [[str(file), file.stat().st_mtime_ns, _change_counter(file)] for file in files]


def _change_counter(database: Path) -> str:
    """SQLite counts its commits in its header. Two may come within one tick of the file's time."""
    with database.open("rb") as file:
        return file.read(28)[24:].hex()
