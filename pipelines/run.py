"""One run of one corpus: its stages, and the order in which they are built."""

import traceback
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from pipelines.messages import explanation
from pipelines.project.search_settings import SEARCHED
from pipelines.project.spec import CorpusSpec
from pipelines.search.stage import SearchStage
from pipelines.stages.base import Context, Stage
from pipelines.stages.champion import ChampionStage
from pipelines.stages.corpus import CorpusStage, TokensStage, VocabularyStage
from pipelines.stages.model import ModelStage
from pipelines.stages.report import ReportStage
from pipelines.stages.scores import EvaluationStage, RecalibrationStage
from pipelines.stages.sharing import interleaved, share_machine
from pipelines.tracking.store import explained
from w2v.errors import UserError


class VariantStages(NamedTuple):
    model: ModelStage
    evaluation: EvaluationStage
    recalibration: RecalibrationStage

    @property
    def stages(self) -> list[Stage]:
        return [*self.model.tables, *self]


class CorpusRun:
    """Making one touches no file, so it also describes the asset graph."""

    def __init__(self, context: Context) -> None:
        self.context, self.spec = context, context.spec
        self.corpus = CorpusStage(context, [])
        self.tokens = TokensStage(context, self.corpus)
        self.vocabulary = VocabularyStage(context, self.tokens)
        self.variants: dict[str, VariantStages] = {}
        for name, variant in self.spec.variants.items():
            model = ModelStage(context, self.vocabulary, variant)
            measures = EvaluationStage(context, model), RecalibrationStage(context, model)
            self.variants[name] = VariantStages(model, *measures)
        variants = self.variants.values()
        self.champion = ChampionStage(context, [v.evaluation for v in variants])
        self.report = ReportStage(context, self.champion, [v.recalibration for v in variants])
        self.search = self._search()
        self.stages: list[Stage] = [
            self.corpus,
            *filter(None, [self.search]),
            self.tokens,
            self.vocabulary,
        ]
        self.stages += [*(s for v in variants for s in v.stages), self.champion, self.report]

    def _search(self) -> SearchStage | None:
        """It comes before the first stages whose settings it chooses."""
        if not (settings := self.spec.options.search) or SEARCHED not in self.variants:
            return None
        search = SearchStage(self.context, self.corpus, settings)
        model = self.variants[SEARCHED].model
        own: list[Stage] = [*model.tables] or [model]
        for stage in [self.tokens] if self.spec.searched_corpus_settings else own:
            stage.parents = [*stage.parents, search]
        return search

    def build(self, wanted: Iterable[Stage]) -> Generator[Stage, None, None]:
        """Builds these stages and all before them, and yields each as it succeeds or fails.

        A variant's failure is its own: the champion and the report go on with the others.
        """
        needed = set(wanted)
        for stage in reversed(self.stages):
            needed.update(stage.parents if stage in needed else ())

        def attempt(stages: Iterable[Stage]) -> Iterator[Stage]:
            for stage in stages:
                if stage in needed and stage.can_start and not self.context.stopping.is_set():
                    try:
                        self.context.workspace.require_space()
                        with explained():
                            stage.build()
                        stage.done = True
                    except Exception as error:
                        stage.error = error
                    yield stage

        yield from attempt([self.corpus, *filter(None, [self.search])])
        if self.search and self.search.done:
            self._adopt(self.search.winning_spec)
        yield from attempt([self.tokens, self.vocabulary])
        untrained = [v.model for v in self.variants.values() if v.model in needed]
        untrained = list(filter(_needs_training, untrained)) if self.vocabulary.done else []
        sharing = share_machine([model.plan() for model in untrained])
        for model in untrained:
            model.threads = sharing.threads
        jobs = [partial(attempt, variant.stages) for variant in self.variants.values()]
        yield from interleaved(jobs, sharing, self.context.stopping)
        yield from attempt([self.champion, self.report])

    def _adopt(self, spec: CorpusSpec) -> None:
        self.context.spec = self.spec = spec
        for stage in self.stages[2:]:
            stage.adopt(spec)

    @property
    def memos(self) -> list[tuple[str, Any]]:
        """Each stage's key and memo, once all are done."""
        return [(stage.key, stage.memo) for stage in self.stages]

    def recall(self, memos: list[tuple[str, Any]]) -> bool:
        """Takes every stage as an earlier run left it. Says whether all are still so."""
        for stage, (key, memo) in zip(self.stages, memos, strict=False):
            if stage.key != key or not stage.recall(memo):
                return False
            stage.done = True
            if isinstance(stage, SearchStage):
                self._adopt(stage.winning_spec)
        return self.report.done

    @property
    def errors(self) -> list[Exception]:
        return [stage.error for stage in self.stages if stage.error]

    @property
    def failures(self) -> list[str]:
        """One message for each cause, with the variants that it stopped."""
        variants: dict[str, dict[str, None]] = {}
        for stage in self.stages:
            if error := stage.error:
                cause = explanation(error) or "".join(traceback.format_exception(error))
                variants.setdefault(cause, {})[stage.variant] = None
        return [
            f"{', '.join(names)} failed: {cause}" if all(names) else cause
            for cause, names in variants.items()
        ]


class Outcome(NamedTuple):
    run: CorpusRun | None  # None if it did not come as far as its report
    warnings: list[str]
    failures: list[str]


def _needs_training(model: ModelStage) -> bool:
    with suppress(UserError):  # its own stage will report that
        return not model.entry.is_whole
    return False
