"""Writing that leaves either the whole result or nothing."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

PARTIAL = ".partial-"
WORKSPACE_MARKER = "w2v-workspace.json"  # a folder that has it is ours, and never a source
# A spreadsheet would run a cell that starts so, but not after an apostrophe. A number is harmless.
FORMULA = r'[\s"]*[=+@-][\d.]*[^\d.]'


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a hidden path beside `target`; a file or folder made there replaces it on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft, displaced = (
        target.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}-{target.name}") for _ in range(2)
    )
    try:
        yield draft
        if draft.is_dir() and target.is_dir():  # a rename cannot replace a folder with content
            target.rename(displaced)
        draft.replace(target)
    finally:
        if displaced.exists() and not target.exists():
            displaced.rename(target)
        remove(draft)
        remove(displaced)


@contextmanager
def writing(target: Path) -> Iterator[IO[bytes]]:
    """A user's file, which appears only when whole, and is compressed if its name says so."""
    from fsspec.compression import compr  # slow to import
    from fsspec.utils import infer_compression

    with _opened(target) as stored:
        compression = infer_compression(target.name)
        with compr[compression](stored, mode="w") if compression else stored as file:
            yield file


@contextmanager
def _opened(target: Path) -> Iterator[IO[bytes]]:
    """Writes through a link or into a pipe. A file that is replaced keeps its permissions."""
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        with target.open("wb") as stream:
            yield stream
        return
    with replacing(target.resolve()) as draft, draft.open("wb") as stream:
        if target.exists():
            shutil.copymode(target, draft)
        yield stream


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, ensure_ascii=False), encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def as_text(cell: str) -> str:
    return f"'{cell}" if re.match(FORMULA, cell) else cell
