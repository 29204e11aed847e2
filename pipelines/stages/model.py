"""The stages that train a variant of any family: its tables and its model."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.project.inputs import Named
from pipelines.project.spec import CorpusSpec, Variant, named_files, without_paths
from pipelines.stages.base import CachedStage, Context, Link, Stage, draw
from pipelines.stages.corpus import VocabularyStage
from pipelines.tracking import runs as tags
from pipelines.tracking.live import LiveProgress
from pipelines.tracking.logged_models import TRAINED, log_model
from pipelines.tracking.table import table_address
from pipelines.workspace.cache import Summary
from pipelines.workspace.results import Results, VariantResult
from w2v import defaults
from w2v.data.kind import name_of
from w2v.data.vocabulary import Lexicon, Vocabulary
from w2v.engines.base import Plan
from w2v.errors import UserError
from w2v.io.addresses import redact
from w2v.io.checksums import digest
from w2v.models.base import Model
from w2v.models.families import make_plan
from w2v.models.fitting import fit
from w2v.models.loading import load, read_model
from w2v.training.progress import Watcher

CHOSEN_LATE = {"engine", "device", "batch_size", "learning_rate", "warm_start", "threads"}

log = logging.getLogger("w2v.pipeline")


class VariantStage(CachedStage):
    """A stage that depends on a variant's settings."""

    def __init__(
        self, context: Context, parents: list[Stage], words: VocabularyStage, variant: Variant
    ) -> None:
        super().__init__(context, parents, variant.name)
        self.words, self.settings = words, variant.settings

    def adopt(self, spec: CorpusSpec) -> None:
        super().adopt(spec)
        self.settings = spec.variants[self.variant].settings

    def plan(self) -> Plan:
        """Made anew each time: its tables are large, and a sweep has many."""
        return make_plan(self.words.corpus.vocabulary, self.settings)

    @property
    def files(self) -> Named:
        return Named(named_files(self.settings.model_dump()))

    @property
    def recipe(self) -> Any:
        lexicon = Lexicon(kind=name_of(self.spec.kind))
        samples = (Vocabulary(["a"], np.array([size]), lexicon) for size in defaults.SAMPLE_SIZES)
        return [_what_counts(make_plan(sample, self.settings)) for sample in samples]

    @property
    def resolved(self) -> Any:
        return _what_counts(self.plan())


def _what_counts(plan: Plan) -> dict[str, Any]:
    return without_paths(plan.settings.model_dump(exclude={"threads"}))


class TableStage(VariantStage):
    def __init__(
        self, context: Context, words: VocabularyStage, variant: Variant, name: str
    ) -> None:
        super().__init__(context, [words], words, variant)
        self.name, self.__doc__ = name, variant.tables[name]

    def write(self, folder: Path) -> Summary:
        with self.reading_files():
            facts, plots = self.plan().describe(self.name, self.words.corpus)
        for plot, data in plots.items():
            draw(folder, plot, *data)
        return facts


class ModelStage(VariantStage):
    """The trained model, logged as one MLflow run."""

    name = "model"

    def __init__(self, context: Context, words: VocabularyStage, variant: Variant) -> None:
        self.tables = [TableStage(context, words, variant, name) for name in variant.tables]
        super().__init__(context, [*self.tables] or [words], words, variant)
        self.sweep, self.label = variant.sweep, variant.label or variant.name
        self.threads: int | None = None  # its share, if it trains beside others
        self.before_training: Callable[[], object] = lambda: None
        self.run_id = ""
        self.progress = LiveProgress(variant.name, context.stopping, context.store)
        self.watch: Watcher = self.progress

    def load(self) -> Model:
        return read_model(self.folder)

    def write(self, folder: Path) -> Summary:
        self.before_training()
        plan = self.plan().changed(threads=self.settings.threads or self.threads)
        if vars(plan.settings).get("warm_start") == "champion":
            plan = plan.changed(warm_start=self._champion_to_start_from())

        def store(model: Model) -> None:
            model.notes["recipe"] = self.settings.public.model_dump(exclude_unset=True)
            model.write(folder)

        with self.reading_files():
            model = fit(
                self.words.corpus, plan, self.entry.checkpoints, self.variant, store, self.watch
            )
        draw(folder, "losses", model.epochs)
        seconds = sum(epoch["seconds"] for epoch in model.epochs)
        words = sum(epoch["seconds"] * epoch["words_per_second"] for epoch in model.epochs)
        return {
            "settings": model.settings.model_dump(exclude_none=True),
            "training_seconds": seconds,
            "mean_words_per_second": words / seconds,
            "final_loss": model.epochs[-1]["loss"],
            **{name: value for name, value in model.notes.items() if name != "recipe"},
        }

    def _champion_to_start_from(self) -> str | None:
        """The champion, or else the model that won before it was refitted, or else none."""
        registry = self.context.registry
        if (champion := registry.champion()) is None:
            return None
        cause = "may have been trained on what is now held out"
        for find in (registry.folder, lambda version: registry.trained_folder(version.run_id)):
            with suppress(UserError):
                earlier = load(folder) if (folder := find(champion)) else None
                if earlier and earlier.dim != self.settings.dim:
                    cause = f"has {earlier.dim} dimensions"
                elif earlier and not earlier.may_have_seen(self.words.corpus):
                    return str(folder)
        log.warning("%s starts cold: the champion %s.", self.variant, cause)
        return None

    def make(self) -> None:
        """Trains and logs only as far as that has not been done."""
        logged = None if self.built else self.context.runs.find(self._run_key)
        self.run_id = logged or self._make_and_log()
        Results(self.context.workspace).record(self.result)

    @property
    def memo(self) -> str:
        return self.run_id

    def recall(self, memo: str) -> bool:
        self.run_id = memo
        return super().recall(memo)

    @property
    def _run_key(self) -> str:
        """A model that is trained again may differ a little, and so is a new run."""
        return digest([self.variant, self.entry.manifest["build"]])

    def _make_and_log(self) -> str:
        context, store = self.context, self.context.store
        with context.runs.started(self.label, self._tags()) as run_id:
            planned = self.plan().settings.public.model_dump(exclude_none=True)
            sizes = {k: v for k, v in self.words.numbers.items() if isinstance(v, int)}
            params = self.spec.settings.model_dump(exclude_defaults=True) | planned | sizes
            store.log(run_id, params={k: v for k, v in params.items() if k not in CHOSEN_LATE})
            source = ", ".join(map(redact, self.spec.options.source))
            store.log_dataset(run_id, self.spec.name, self.words.tokens.corpus.key, source)
            self.progress.run_id = run_id
            try:
                super().make()
                planned = self.summary["settings"]
            finally:
                late = {k: v for k, v in planned.items() if k in CHOSEN_LATE}
                store.log(run_id, params=late)
            self.progress.finish(run_id, self.load().epochs)
            seconds = {"training_seconds": self.metrics["training_seconds"]}
            store.log(run_id, seconds, tags={tags.KEY: self._run_key})
            store.log_table(
                run_id, "training", [{"name": k, "value": v} for k, v in self.metrics.items()]
            )
            for stage in (self.words, *self.tables, self):
                context.runs.log_plots(run_id, stage.entry)
            log_model(store, run_id, self.folder, TRAINED)
        return run_id

    def _tags(self) -> dict[str, str]:
        marks = {
            tags.OWNER: self.context.dagster_run,
            tags.VARIANT: self.variant,
            tags.SHOWN: "yes",
            tags.SWEEP: self.sweep,
            tags.MODEL_KEY: self.key,
            tags.HELDOUT: self.words.tokens.key,
            tags.SCHEDULED: "true" if self.context.scheduled else None,
            tags.EXPERIMENT: str(self.spec.experiment).lower(),
        }
        return {name: value for name, value in marks.items() if value}

    @property
    def metrics(self) -> dict[str, float]:
        tables = {k: v for t in self.tables for k, v in t.numbers.items() if isinstance(v, float)}
        return tables | self.numbers

    @property
    def result(self) -> VariantResult:
        tokens = self.words.tokens.entry.name
        return VariantResult(
            corpus=self.spec.name,
            variant=self.variant,
            model=self.entry.name,
            run_id=self.run_id,
            entries=[tokens, self.words.entry.name, self.entry.name],
            tokens=tokens if self.spec.kind.refits else None,
            min_count=self.words.min_count,
            experiment=self.spec.experiment,
        )

    @property
    def facts(self) -> dict[str, Any]:
        table, own = table_address(self.context.runs), self.context.store.run_address(self.run_id)
        return {"mlflow_runs": Link(table), "mlflow_run": Link(own)} | super().facts


class UnloggedModelStage(ModelStage):
    """A model that is only compared with: a search's trial, or a champion's stand-in."""

    def make(self) -> None:
        CachedStage.make(self)
