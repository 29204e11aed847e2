"""The user's files as one run sees them: listed once, and told apart by their content."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

from evaluation.tasks.datasets import resolve
from pipelines.project.code import source_files
from pipelines.project.spec import CorpusSpec, named_files
from pipelines.workspace.folder import Workspace
from w2v.errors import TemporaryError
from w2v.io.checksums import digest
from w2v.io.files import read_json, write_json
from w2v.io.sources import SourceFile, find_files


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
        self._listings: dict[str, list[SourceFile]] = {}
        self.stamps: dict[str, str] = {}

    def files(self, named: Named) -> list[SourceFile]:
        paths = [*named.paths, *(source_files(named.function) if named.function else [])]
        for path in paths:
            if path not in self._listings:
                listing = find_files(resolve(path))
                self.stamps |= _stamps(listing) | self.stamps
                self._listings[path] = listing
        return list({file.name: file for path in paths for file in self._listings[path]}.values())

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
        for file in unread:
            with self.unchanged([file]):
                content = file.digest()
            self._memo[file.name] = [self.stamps[file.name], content]
        if unread:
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
            sources = {file.source for file in files} if len(files) > 1 else ()
            now = _stamps([file for source in sources for file in find_files(source)])
            for file in files:
                if (now.get(file.name) or file.stamp()) != self.stamps[file.name]:
                    raise TemporaryError(
                        f"{file.name} changed while it was read. Run again once it is complete; "
                        "the files that were finished are not read again."
                    )


def _stamps(listing: list[SourceFile]) -> dict[str, str]:
    return {file.name: file.stamp(as_listed=True) for file in listing}
