"""The stages of a variant of any family: its tables, its model and its scores."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

from evaluation.calibration.analysis import Analysis, analyse
from evaluation.leaderboard import Candidate
from evaluation.metrics import flat_metrics
from evaluation.score_files import SCORES_FILE, load_scores, save_scores
from pipelines.project.spec import Variant
from pipelines.stages.corpus import CorpusStages, draw
from pipelines.workspace.cache import Summary
from w2v.engines.base import Plan
from w2v.io.files import read_json, remove, write_json
from w2v.models.base import Model
from w2v.models.families import make_plan
from w2v.models.fitting import fit
from w2v.models.loading import read_model


class VariantStages:
    def __init__(
        self, corpus: CorpusStages, variant: Variant, champion: Callable[[], Path | None]
    ) -> None:
        self.corpus, self.variant, self._champion = corpus, variant, champion
        key = [corpus.vocabulary.key, corpus.inputs.pinned(variant.settings.model_dump())]
        self.tables = {
            name: corpus.stage(name, key, partial(self._table, name)) for name in variant.tables
        }
        self.model = corpus.stage("model", key, self._model)
        names = corpus.spec.options.benchmarks
        benchmarks = [
            [Path(name).name for name in names],
            corpus.inputs.pinned({"benchmarks": names}),
        ]
        self.evaluation = corpus.stage("evaluation", [self.model.key, benchmarks], self._evaluation)
        self.recalibration = corpus.stage("recalibration", self.model.key, self._recalibration)

    @cached_property
    def plan(self) -> Plan:
        return make_plan(self.corpus.encoded.vocabulary, self.variant.settings)

    def _table(self, name: str, folder: Path) -> Summary:
        facts, plots = self.plan.describe(name, self.corpus.encoded)
        for plot, data in plots.items():
            draw(folder, plot, *data)
        return facts

    def load_model(self) -> Model:
        return read_model(self.model.folder)

    def _model(self, folder: Path) -> Summary:
        _ = self.corpus.benchmarks  # a faulty one should stop the run before training, not after
        for outdated in (self.evaluation, self.recalibration):  # if this is a second training
            remove(outdated.path)
        plan, checkpoints = self.plan, self.corpus.workspace / "checkpoints"
        if vars(plan.settings).get("warm_start") == "champion":  # a first run starts cold
            champion = self._champion()
            plan = plan.changed(warm_start=champion and str(champion))
        title = self.variant.name
        model = fit(
            self.corpus.encoded, plan, checkpoints, title, lambda model: model.write(folder)
        )
        tables = [stage.summary for stage in self.tables.values()]
        del self.plan  # its tables are large, and a sweep has many
        draw(folder, "losses", {self.variant.name: model.epochs})
        seconds = sum(epoch["seconds"] for epoch in model.epochs)
        words = sum(epoch["seconds"] * epoch["words_per_second"] for epoch in model.epochs)
        return {
            "settings": model.settings.model_dump(exclude_none=True),
            "training_seconds": seconds,
            "mean_words_per_second": words / seconds,
            **{k: v for facts in tables for k, v in facts.items() if isinstance(v, float)},
            "final_loss": model.epochs[-1]["loss"],
            **model.notes,
        }

    def _evaluation(self, folder: Path) -> Summary:
        scores = self.corpus.scores(self.load_model())
        save_scores(scores, folder / SCORES_FILE)
        return dict(flat_metrics(scores))

    def _recalibration(self, folder: Path) -> Summary:
        analysis = analyse(self.load_model(), self.corpus.encoded)
        write_json(folder / "analysis.json", analysis.model_dump())
        if analysis.reliability:
            draw(folder, "reliability", analysis.reliability)
        if analysis.pmi:
            draw(folder, "pmi", analysis.pmi)
        return {"advice": analysis.advice, **analysis.metrics()}

    @property
    def analysis(self) -> Analysis:
        return Analysis.model_validate(read_json(self.recalibration.folder / "analysis.json"))

    @cached_property
    def candidate(self) -> Candidate:
        scores = load_scores(self.evaluation.folder / SCORES_FILE)
        return Candidate(self.variant.name, scores, self.model.summary["training_seconds"])

    @property
    def metrics(self) -> dict[str, float]:
        return self.model.numbers | self.evaluation.numbers | self.recalibration.numbers
