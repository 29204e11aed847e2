"""The cache: immutable folders, each named by a hash of all that went into it."""

import re
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipelines.workspace.folder import Workspace
from w2v.io.checksums import checksums, damaged_file
from w2v.io.files import PARTIAL, read_json, remove, replacing, write_json

MANIFEST = "manifest.json"
# Nothing with another name is ours to remove.
_ENTRY = re.compile(rf"(?:{re.escape(PARTIAL)}[0-9a-f]{{8}}-)?([0-9a-f]{{20}}|[0-9a-f]{{12}})")

Summary = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    workspace: Workspace
    name: str  # KIND/KEY

    @property
    def folder(self) -> Path:
        return self.workspace / "cache" / self.name

    @property
    def checkpoints(self) -> Path:
        """Where the training that builds it keeps its unfinished state."""
        return self.workspace / "checkpoints" / self.folder.name

    @property
    def manifest(self) -> dict[str, Any]:
        """Empty if it is not built."""
        try:
            return dict(read_json(self.folder / MANIFEST))
        except (OSError, ValueError, TypeError):
            return {}

    @property
    def is_whole(self) -> bool:
        files = self.manifest.get("files")
        return files is not None and not damaged_file(self.folder, files)

    def build(self, write: Callable[[Path], Summary], **origin: Any) -> None:
        """Only under the lock of its name. `origin` is noted in the manifest."""
        for abandoned in self.folder.parent.glob(f"{PARTIAL}*-{self.folder.name}"):
            remove(abandoned)
        with replacing(self.folder) as draft:
            draft.mkdir()
            contents = {"summary": write(draft), "build": uuid.uuid4().hex, **origin}
            files = checksums(draft, filter(Path.is_file, draft.rglob("*")))
            write_json(draft / MANIFEST, contents | {"files": files})
        remove(self.checkpoints)

    def remove(self) -> None:
        for path in (self.folder, self.checkpoints, self.workspace.lock_file(self.name)):
            remove(path)


def entries(workspace: Workspace) -> Iterator[tuple[Entry, Path]]:
    """Each folder with its entry, also the drafts and checkpoints of unfinished ones."""
    for folder in [*workspace.root.glob("cache/*/*/"), *workspace.root.glob("checkpoints/*/")]:
        if match := _ENTRY.fullmatch(folder.name):
            kind = folder.parent.name.replace("checkpoints", "model")
            yield Entry(workspace, f"{kind}/{match[1]}"), folder
