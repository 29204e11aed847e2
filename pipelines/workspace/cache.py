"""Stages: immutable folders, named by a hash of all that went into them."""

import hashlib
import json
import zlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from pipelines.workspace.folder import Workspace
from w2v.io.files import PARTIAL, read_json, remove, replacing, write_json

VERSION = 2  # raise it when a stage would now give another result for the same inputs
MANIFEST = "manifest.json"

Summary = dict[str, Any]


def digest(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, default=to_jsonable_python)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


class Stage:
    """Its key is known at once. Its folder is built, with whatever that needs, on first use."""

    def __init__(
        self, workspace: Workspace, kind: str, inputs: Any, build: Callable[[Path], Summary]
    ) -> None:
        self.workspace, self.kind, self._build = workspace, kind, build
        self.key = digest([VERSION, kind, inputs])
        self.name = f"{kind}/{self.key}"
        self.path = workspace / "cache" / self.name
        self.built = False

    @cached_property
    def folder(self) -> Path:
        if not is_whole(self.path):
            # One lock for each kind: two trainings at once would only slow each other down.
            with self.workspace.lock(self.kind):
                if not is_whole(self.path):
                    self._rebuild()
        return self.path

    def _rebuild(self) -> None:
        for abandoned in self.path.parent.glob(f"{PARTIAL}*"):
            remove(abandoned)
        with replacing(self.path) as draft:
            draft.mkdir()
            summary = self._build(draft)
            files = {
                file.relative_to(draft).as_posix(): [*_stamp(file), _checksum(file)]
                for file in draft.rglob("*")
                if file.is_file()
            }
            write_json(draft / MANIFEST, {"summary": summary, "files": files})
        self.built = True

    @property
    def summary(self) -> Summary:
        summary: Summary = read_json(self.folder / MANIFEST)["summary"]
        return summary

    @property
    def numbers(self) -> dict[str, float]:
        return {name: v for name, v in self.summary.items() if isinstance(v, int | float)}

    @property
    def plots(self) -> dict[str, bytes]:
        return {file.stem: file.read_bytes() for file in sorted(self.folder.glob("*.png"))}


def is_whole(folder: Path) -> bool:
    """A file is read again only if its time differs from the manifest's, as it does in a copy."""
    try:
        for name, (size, modified, checksum) in read_json(folder / MANIFEST)["files"].items():
            if _stamp(folder / name) != (size, modified) and _checksum(folder / name) != checksum:
                return False
    except (OSError, ValueError, KeyError, TypeError):
        return False
    return True


def _stamp(file: Path) -> tuple[int, int]:
    stat = file.stat()
    return stat.st_size, stat.st_mtime_ns


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
