"""The user's files as one run sees them: listed once, and told apart by their content."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property

import psutil

from evaluation.tasks.datasets import resolve
from pipelines.project.code import source_files
from pipelines.project.spec import CorpusSpec, named_files
from pipelines.workspace.folder import Workspace
from w2v.errors import TemporaryError
from w2v.io.addresses import is_remote
from w2v.io.checksums import digest
from w2v.io.files import read_json, write_json
from w2v.io.source_file import SourceFile
from w2v.io.sources import Listing, find_files

SETTLING_SECONDS = 3  # for which a new file must stay as it is


@dataclass(frozen=True)
class Named:
    """Files that settings name, by their paths or through a function of the user's."""

    paths: Sequence[str] = ()
    function: str | None = None

    def __bool__(self) -> bool:
        return bool(self.paths or self.function)


class Inputs:
    def __init__(self, workspace: Workspace, spec: CorpusSpec) -> None:
        self.workspace, self.spec = workspace, spec
        self._memo_file = workspace / "cache" / "digests" / f"{spec.name}.json"
        self._listings: dict[str, Listing] = {}
        self._source_files = cache(source_files)
        self.stamps: dict[str, str] = {}
        self._one_call, self._written = threading.Lock(), set[str]()

    def files(self, named: Named) -> list[SourceFile]:
        paths = [*named.paths, *(self._source_files(named.function) if named.function else [])]
        for path in paths:
            if path not in self._listings:
                listing = find_files(resolve(path))
                self.stamps |= _stamps(listing) | self.stamps
                self._listings[path] = listing
        return list({file.name: file for path in paths for file in self._listings[path]}.values())

    def skipped(self, named: Named) -> list[str]:
        self.files(named)
        return [name for path in named.paths for name in self._listings[path].skipped]

    def still_growing(self) -> str | None:
        """The name of a file that is being written, if there is one. This may take a moment."""
        files = self.files(Named(self.spec.options.source))
        local = {
            os.path.realpath(f.path): f.name for f in self.unread(files) if not is_remote(f.source)
        }
        for process in psutil.process_iter(["open_files"]) if local else ():
            for opened in process.info["open_files"] or ():
                if opened.path in local and getattr(opened, "mode", "r") != "r":
                    return local[opened.path]
        if unread := self.unread(files):
            time.sleep(SETTLING_SECONDS)
            now = _stamps_now(unread)
            return next((f.name for f in unread if now.get(f.name) != self.stamps[f.name]), None)
        return None

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any setting, or any file's stamp. It reads no file, so it is cheap."""
        spec = self.spec
        settings = [spec.options, spec.settings, *(v.settings for v in spec.variants.values())]
        named = [Named(named_files(each.model_dump())) for each in settings]
        named += [Named(function=function) for function in spec.functions.values()]
        stamps = [(file.name, self.stamps[file.name]) for n in named for file in self.files(n)]
        return digest([settings, list(spec.variants), stamps])

    @cached_property
    def _memo(self) -> dict[str, list[str]]:
        with suppress(OSError, ValueError):
            return dict(read_json(self._memo_file))
        return {}

    def unread(self, files: list[SourceFile]) -> list[SourceFile]:
        """Those whose content is not known by their stamp."""
        return [f for f in files if self._memo.get(f.name, [""])[0] != self.stamps[f.name]]

    def size(self, files: list[SourceFile]) -> int:
        return sum(int(self.stamps[file.name].split()[0]) for file in files)

    def digests(self, files: list[SourceFile]) -> list[str]:
        unread = self.unread(files)
        with self.unchanged(unread):
            found = {file.name: [self.stamps[file.name], file.digest()] for file in unread}
        if unread:
            self._memo.update(found)
            self.workspace.create()
            write_json(self._memo_file, dict(self._memo))
        return [self._memo[file.name][1] for file in files]

    def version(self, named: Named) -> str:
        """Of the files' content, wherever they are. Empty if none is named."""
        return digest(self.digests(self.files(named))) if named else ""

    @contextmanager
    def unchanged(self, files: list[SourceFile]) -> Iterator[None]:
        """What was read from a changing file must not be cached, nor blamed on its content."""
        try:
            yield
        finally:
            self._require_unchanged(files)

    @contextmanager
    def calling(self, function: str) -> Iterator[None]:
        """Refuses to call a function whose files have changed, unless it wrote them itself."""
        files = self.files(Named(function=function))
        with self._one_call:
            self._require_unchanged([file for file in files if file.name not in self._written])
            yield
            self._written.update(self._changed(files))

    def _require_unchanged(self, files: list[SourceFile]) -> None:
        if changed := self._changed(files):
            raise TemporaryError(
                f"{changed[0]} changed during this run. Run again once it is complete; "
                "what was finished is not done again."
            )

    def _changed(self, files: list[SourceFile]) -> list[str]:
        # A listing settles it: some stores stamp a file otherwise when asked for it alone.
        suspects = [f for f in files if len(files) > 1 or f.stamp() != self.stamps[f.name]]
        now = _stamps_now(suspects)
        return [file.name for file in suspects if now.get(file.name) != self.stamps[file.name]]


def _stamps(listing: list[SourceFile]) -> dict[str, str]:
    return {file.name: file.stamp(as_listed=True) for file in listing}


def _stamps_now(files: list[SourceFile]) -> dict[str, str]:
    return _stamps([file for source in {f.source for f in files} for file in find_files(source)])
