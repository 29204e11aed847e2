"""The stages of a corpus of any kind: its files, its tokens and its vocabulary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from evaluation.metrics import Score
from evaluation.tasks.benchmark_files import read_benchmarks
from evaluation.tasks.benchmarks import Benchmark
from evaluation.tasks.scoring import TASKS, evaluate
from pipelines.project.inputs import Inputs
from pipelines.project.spec import CorpusSpec, named_files
from pipelines.workspace.cache import Stage, Summary
from pipelines.workspace.folder import Workspace
from w2v.data.corpus import HELD_OUT, Corpus, Part, Prepared
from w2v.data.kind import Source
from w2v.data.tokens import Tokens
from w2v.io.files import read_json, write_json
from w2v.io.sources import SourceFile
from w2v.models.base import Model

LISTED_FILES = 50
COMMONEST = 20
FILE_ENTRIES = "entries.json"


def draw(folder: Path, plot: str, *data: Any) -> None:
    from evaluation.report import plots  # a run with everything cached never needs matplotlib

    (folder / f"{plot}.png").write_bytes(getattr(plots, plot)(*data))


@dataclass(frozen=True)
class _CachedSource(Source):
    """Caches each file that a kind reads singly, so that only new or changed ones are read."""

    stages: "CorpusStages" = field(kw_only=True)

    def read(
        self, file: SourceFile, how: Any, read: Callable[[Path], Tokens], folder: Path
    ) -> Tokens:
        inputs = self.stages.inputs

        def build(folder: Path) -> Summary:
            with inputs.unchanged([file]):
                return {"tokens": read(folder).total}

        key = [inputs.digests([file, *inputs.tokenizer_code]), how]
        return Tokens(self.stages.stage("file", key, build).folder)


class CorpusStages:
    def __init__(self, workspace: Workspace, spec: CorpusSpec) -> None:
        self.workspace, self.spec, self.inputs = workspace, spec, Inputs(workspace, spec)
        self.used: list[Stage] = []
        self.digests, settings = self.inputs.digests(self.inputs.source), spec.settings
        names = [file.name for file in self.inputs.source]
        self.corpus = self.stage("corpus", [names, self.digests], self._list_files)
        code = self.inputs.digests(self.inputs.tokenizer_code)
        reading = [self.digests, code, self.inputs.pinned(settings.preparation)]
        self.tokens = self.stage("tokens", reading, self._prepare)
        encoding = [self.tokens.key, self.inputs.pinned(settings.model_dump())]
        self.vocabulary = self.stage("vocabulary", encoding, self._encode)

    def stage(self, kind: str, inputs: Any, build: Callable[[Path], Summary]) -> Stage:
        self.used.append(Stage(self.workspace, kind, inputs, build))
        return self.used[-1]

    def _list_files(self, folder: Path) -> Summary:
        names = [file.name for file in self.inputs.source]
        write_json(folder / "files.json", dict(zip(names, self.digests, strict=True)))
        size = sum(int(file.stamp().split()[0]) for file in self.inputs.source)
        return {"files": len(names), "bytes": size, "first_files": names[:LISTED_FILES]}

    def _prepare(self, folder: Path) -> Summary:
        settings, source = self.spec.settings, _CachedSource(self.inputs.source, stages=self)
        named = self.inputs.files(*named_files(settings.model_dump()))
        with self.inputs.unchanged([*source.files, *named]):
            statistics = self.spec.kind.prepare(source, settings, folder).statistics
        write_json(folder / FILE_ENTRIES, [s.name for s in self.used if s.kind == "file"])
        return statistics

    def _encode(self, folder: Path) -> Summary:
        kind, prepared = self.spec.kind, Prepared(self.tokens.folder)
        corpus = kind.encode(prepared, self.spec.settings, folder)
        draw(folder, "frequencies", corpus.vocabulary.counts)
        commonest = {"commonest": corpus.vocabulary.words[:COMMONEST]}
        return kind.describe(prepared, corpus, self.spec.settings) | commonest

    @property
    def entries(self) -> list[str]:
        """The cache entries that it has come to use, with the files' behind a cached `tokens`."""
        listed = self.tokens.path / FILE_ENTRIES
        files = read_json(listed) if listed.exists() else []
        return list(dict.fromkeys([*(stage.name for stage in self.used), *files]))

    @cached_property
    def encoded(self) -> Corpus:
        return Corpus(self.vocabulary.folder)

    @cached_property
    def benchmarks(self) -> list[Benchmark]:
        return read_benchmarks(self.spec.options.benchmarks)

    @property
    def metric(self) -> str:
        return self.spec.options.metric or TASKS[self.spec.kind.task].metric.name

    def scores(self, model: Model, parts: Sequence[Part] = HELD_OUT) -> dict[str, Score]:
        return evaluate(model, self.encoded, self.benchmarks, parts)
