"""The user's files as one run sees them: listed once, and told apart by their content."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from evaluation.tasks.datasets import resolve
from pipelines.project.spec import CorpusSpec, named_files, with_paths
from pipelines.workspace.cache import digest
from pipelines.workspace.folder import Workspace
from w2v.data.cleaning import Cleaning, import_tokenizer
from w2v.errors import UserError
from w2v.io.files import read_json, write_json
from w2v.io.sources import SourceFile, find_files


class Inputs:
    def __init__(self, workspace: Workspace, spec: CorpusSpec) -> None:
        self.spec, self._memo_file = spec, workspace / "cache" / "digests" / f"{spec.name}.json"
        self._listings: dict[str, list[SourceFile]] = {}
        self._stamps: dict[str, str] = {}

    def files(self, *paths: str) -> list[SourceFile]:
        for path in paths:
            if path not in self._listings:
                self._listings[path] = find_files(resolve(path))
                self._stamps |= {file.name: file.stamp() for file in self._listings[path]}
        return list({file.name: file for path in paths for file in self._listings[path]}.values())

    @property
    def source(self) -> list[SourceFile]:
        return self.files(*self.spec.options.source)

    @property
    def tokenizer_code(self) -> list[SourceFile]:
        settings = self.spec.settings
        tokenizer = import_tokenizer(settings) if isinstance(settings, Cleaning) else None
        file = getattr(inspect.getmodule(tokenizer), "__file__", None) if tokenizer else None
        return self.files(file) if file else []

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any setting, or any file's stamp. It reads no file, so it is cheap."""
        spec = self.spec
        settings = [spec.options, spec.settings, *(v.settings for v in spec.variants.values())]
        paths = [path for each in settings for path in named_files(each.model_dump())]
        files = [*self.files(*paths), *self.tokenizer_code]
        stamps = [(file.name, self._stamps[file.name]) for file in files]
        return digest([settings, list(spec.variants), stamps])

    @cached_property
    def _memo(self) -> dict[str, list[str]]:
        with suppress(OSError, ValueError):
            return dict(read_json(self._memo_file))
        return {}

    def digests(self, files: list[SourceFile]) -> list[str]:
        """Only files with a new stamp are read."""
        stale = [f for f in files if self._memo.get(f.name, [""])[0] != self._stamps[f.name]]
        for file in stale:
            with self.unchanged([file]):
                self._memo[file.name] = [self._stamps[file.name], file.digest()]
        if stale:
            write_json(self._memo_file, self._memo)
        return [self._memo[file.name][1] for file in files]

    def pinned(self, values: dict[str, object]) -> list[object]:
        """Settings for a cache key: the files that they name count by content, and not by place."""
        paths = named_files(values)
        rest = with_paths(values, lambda path: "")
        return [rest, self.digests(self.files(*paths))]

    @contextmanager
    def unchanged(self, files: list[SourceFile]) -> Iterator[None]:
        """What was read from a changing file must not be cached, nor blamed on its content."""
        try:
            yield
        finally:
            for file in files:
                if file.stamp() != self._stamps[file.name]:
                    raise UserError(
                        f"{file.name} changed while it was read. Run again once it is complete; "
                        "the files that were finished are not read again."
                    )
