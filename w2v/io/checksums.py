"""Digests of values, and checksums that notice a damaged file."""

import hashlib
import json
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

Checksums = dict[str, list[int]]  # each file's size, time and checksum, by its relative path


def digest(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, default=to_jsonable_python)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def checksums(folder: Path, files: Iterable[Path]) -> Checksums:
    return {file.relative_to(folder).as_posix(): [*_stamp(file), _checksum(file)] for file in files}


def damaged_file(folder: Path, recorded: Checksums, thorough: bool = False) -> str | None:
    """The first file that differs from its record.

    Unless `thorough`, a file is read only if its size or time has changed, as it may in a copy.
    """
    for name, (size, modified, checksum) in recorded.items():
        file = folder / name
        if not file.is_file():
            return name
        if (thorough or _stamp(file) != (size, modified)) and _checksum(file) != checksum:
            return name
    return None


def _stamp(file: Path) -> tuple[int, int]:
    stat = file.stat()
    return stat.st_size, stat.st_mtime_ns


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
