"""The stages of a corpus of any kind: its files, its tokens and its vocabulary."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from evaluation.soundness import Check, check
from pipelines.project.inputs import Named
from pipelines.project.spec import named_files, without_paths
from pipelines.stages.base import VERSION, CachedStage, Context, Stage, draw
from pipelines.workspace.cache import Entry, Summary
from w2v import defaults
from w2v.data.corpus import Corpus, Prepared
from w2v.data.kind import Source
from w2v.data.tokens import Tokens
from w2v.data.vocabulary import Vocabulary
from w2v.io.checksums import digest
from w2v.io.source_file import SourceFile

LISTED_FILES = 50
COMMONEST = 20
LEAST_COVERAGE = 0.8


class CorpusStage(Stage):
    """The source's files. They count by their content, and not by their time or place."""

    name = "corpus"

    @property
    def files(self) -> Named:
        return Named(self.spec.options.source)

    @property
    def listed(self) -> list[SourceFile]:
        return self.context.inputs.files(self.files)

    def build(self) -> None:
        self.context.inputs.digests(self.listed)

    @property
    def facts(self) -> dict[str, Any]:
        names, size = [file.name for file in self.listed], self.context.inputs.size(self.listed)
        facts = {"files": len(names), "size_bytes": size, "first_files": names[:LISTED_FILES]}
        return facts | ({"skipped": self.skipped[:LISTED_FILES]} if self.skipped else {})

    @property
    def skipped(self) -> list[str]:
        return self.context.inputs.skipped(self.files)


class TokensStage(CachedStage):
    """The cleaned tokens, split for training, validation and test."""

    name = "tokens"
    check = "cleaning", "Reading and cleaning kept enough of the source."

    def __init__(self, context: Context, corpus: CorpusStage) -> None:
        super().__init__(context, [corpus])
        self.corpus = corpus
        self._file_entries: list[str] = []

    @property
    def files(self) -> Named:
        paths = named_files(self.spec.settings.model_dump())
        return Named(paths, self.spec.functions.get("tokenizer"))

    @property
    def recipe(self) -> Any:
        holdout = self.spec.kind.share_held_out(self.spec.settings)
        return without_paths(self.spec.settings.preparation) | {"holdout": holdout}

    @property
    def prepared(self) -> Prepared:
        return Prepared(self.folder)

    def write(self, folder: Path) -> Summary:
        inputs = self.context.inputs
        source = _CachedSource(self.corpus.listed, version=inputs.version(self.files), stage=self)
        with inputs.unchanged([*source.files, *inputs.files(self.files)]):
            statistics = self.spec.kind.prepare(source, self.spec.settings, folder).statistics
        return {**statistics, "entries": self._file_entries}

    def read_file(self, file: SourceFile, how: Any, read: Callable[[Path], Tokens]) -> Tokens:
        """Each file has a cache entry of its own, so that only new or changed ones are read."""
        workspace, inputs = self.context.workspace, self.context.inputs
        key = digest([VERSION, inputs.digests([file]), inputs.version(self.files), how])
        entry = Entry(workspace, f"file/{key}")

        def write(folder: Path) -> Summary:
            with inputs.unchanged([file]), self.reading_files():
                return {"tokens": read(folder).total}

        self.pin.add(entry.name)
        self._file_entries.append(entry.name)
        with workspace.lock(entry.name, file.name):
            if not entry.is_whole:
                entry.build(write, **self.context.origin)
        return Tokens(entry.folder)

    @property
    def rows(self) -> dict[str, float]:
        """How many of the source's rows were used, and how many were left out for each reason."""
        return {name: count for name, count in self.numbers.items() if "rows" in name.split("_")}

    def checked(self) -> Check:
        return Check("cleaning", *self.spec.kind.check_reading(self.numbers))


@dataclass(frozen=True)
class _CachedSource(Source):
    stage: TokensStage = field(kw_only=True)

    def read(
        self, file: SourceFile, how: Any, read: Callable[[Path], Tokens], folder: Path
    ) -> Tokens:
        return self.stage.read_file(file, how, read)


class VocabularyStage(CachedStage):
    """What gets a vector, and the corpus as ids."""

    name = "vocabulary"
    check = "coverage", f"The vocabulary covers at least {LEAST_COVERAGE:.0%} of the tokens."

    def __init__(self, context: Context, tokens: TokensStage) -> None:
        super().__init__(context, [tokens])
        self.tokens = tokens

    @property
    def recipe(self) -> Any:
        automatic = [defaults.min_count(tokens) for tokens in defaults.SAMPLE_SIZES]
        own = self.spec.settings.encoding_settings
        return own | {"min_count": vars(self.spec.settings).get("min_count") or automatic}

    @cached_property
    def min_count(self) -> int:
        return self.spec.kind.min_count(self.tokens.prepared, self.spec.settings)

    @property
    def resolved(self) -> Any:
        """The champion's words are left out: a new champion would otherwise outdate itself."""
        return [self.spec.settings.encoding_settings, self.min_count]

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus(self.folder)

    def write(self, folder: Path) -> Summary:
        kind, prepared, earlier = self.spec.kind, self.tokens.prepared, None
        if champion := self.context.registry.champion_folder():
            with suppress(OSError, ValueError):  # the champion's own stage reports damage
                earlier = Vocabulary.load(champion)
        corpus = kind.encode(prepared, self.spec.settings, folder, earlier)
        draw(folder, "frequencies", corpus.vocabulary.counts)
        commonest = {"commonest": corpus.vocabulary.words[:COMMONEST]}
        return kind.describe(prepared, corpus, self.spec.settings) | commonest

    def checked(self) -> Check:
        share = self.numbers.get("coverage", 1)
        finding = f"The vocabulary covers {share:.1%} of the tokens."
        return check(
            "coverage", share >= LEAST_COVERAGE, finding, "Add data, or lower `min_count`."
        )
