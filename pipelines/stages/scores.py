"""The stages that measure a trained model."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from evaluation import soundness
from evaluation.calibration.analysis import Analysis, analyse
from evaluation.leaderboard import Candidate, Leaderboard, leaderboard
from evaluation.metrics import Score, flat_metrics, flattened
from evaluation.score_files import SCORES_FILE, load_scores, save_scores
from evaluation.soundness import Check
from evaluation.tasks.benchmark_files import read_benchmarks
from evaluation.tasks.benchmarks import Benchmark
from evaluation.tasks.own_metric import OwnMetric, score_name
from evaluation.tasks.scoring import TASKS, evaluate
from pipelines.project.inputs import Named
from pipelines.project.spec import CorpusSpec
from pipelines.stages.base import CachedStage, Context, draw
from pipelines.stages.model import ModelStage
from pipelines.tracking.logged_models import trained_model
from pipelines.tracking.runs import METRIC
from pipelines.workspace.cache import Summary
from w2v.data.cleaning import import_tokenizer
from w2v.data.corpus import HELD_OUT, Part
from w2v.errors import UserError
from w2v.io.files import read_json, write_json
from w2v.models.base import Model
from w2v.settings import import_function, unknown_name

ANALYSIS_FILE = "analysis.json"


def ranking_metric(spec: CorpusSpec) -> str:
    return score_name(spec.options.metric or TASKS[spec.kind.task].metric.name)


class MeasuringStage(CachedStage):
    """It adds its numbers to the model's MLflow run."""

    file: str

    def __init__(self, context: Context, model: ModelStage) -> None:
        super().__init__(context, [model], model.variant)
        self.model = model

    def make(self) -> None:
        # A model that was trained again has its old key, but may differ a little.
        training = self.model.entry.manifest["build"]
        self.built |= self.entry.manifest.get("training") != training
        if self.built:
            self.entry.build(self.write, training=training, **self.context.origin)
        self.context.runs.log_entry(self.model.run_id, self.entry, self.file, self._log)

    @abstractmethod
    def table(self) -> list[dict[str, Any]]:
        """All its numbers."""

    @abstractmethod
    def headlines(self) -> list[str]:
        """The few of its numbers that are metrics in MLflow."""

    def _log(self) -> None:
        self.context.store.log_table(self.model.run_id, self.name, self.table())
        self.log_metrics(self.headlines())

    def log_metrics(self, names: list[str]) -> None:
        store, run_id = self.context.store, self.model.run_id
        metrics = {name: self.numbers[name] for name in names if name in self.numbers}
        store.log(run_id, metrics, model_id=trained_model(store, run_id).model_id)


class EvaluationStage(MeasuringStage):
    """Scores on held-out data and on the benchmarks."""

    name, file = "evaluation", SCORES_FILE
    check = "unseen", "Neither the model nor its warm start was trained on the held-out data."

    def __init__(self, context: Context, model: ModelStage) -> None:
        super().__init__(context, model)
        # A faulty benchmark should stop the run before training, and not after.
        model.before_training = lambda: self.benchmarks

    @property
    def files(self) -> Named:
        return Named(self.spec.options.benchmarks, self.spec.functions.get("metric"))

    @property
    def recipe(self) -> Any:
        return [[Path(path).name for path in self.files.paths], self.files.function]

    @cached_property
    def benchmarks(self) -> list[Benchmark | OwnMetric]:
        inputs, paths = self.context.inputs, self.spec.options.benchmarks
        with inputs.unchanged(inputs.files(Named(paths))):
            sets = read_benchmarks(paths)
        if (name := self.files.function) is None:
            return [*sets]
        version, guard = inputs.version(Named(function=name)), partial(inputs.calling, name)
        return [*sets, OwnMetric(name, import_function(name, "metric"), version, guard)]

    def scores(self, model: Model, parts: Sequence[Part] = HELD_OUT) -> dict[str, Score]:
        """Of any model, such as the champion, but never on data that it may have seen."""
        corpus = self.model.words.corpus
        model.tokenizer = import_tokenizer(corpus.vocabulary.lexicon.cleaning)
        return evaluate(
            model, corpus, self.benchmarks, () if model.may_have_seen(corpus) else parts
        )

    def write(self, folder: Path) -> Summary:
        scores = self.scores(self.model.load())
        save_scores(scores, folder / SCORES_FILE)
        return dict(flat_metrics(scores))

    def make(self) -> None:
        super().make()
        store, metric = self.context.store, ranking_metric(self.spec)
        if store.client.get_run(self.model.run_id).data.tags.get(METRIC) != metric:
            self.log_metrics(
                [n for n in (metric, f"validation_{metric}") if n not in self.headlines()]
            )
            store.log(self.model.run_id, tags={METRIC: metric})

    def headlines(self) -> list[str]:
        """With the first score of the strongest baseline."""
        scores = [
            s for s in self.candidate.scores.values() if s.metric.headline and not s.validation
        ]
        baselines = [s.baseline_name(s.strongest_baseline) for s in scores if s.strongest_baseline]
        return [*(score.name for score in scores), *baselines[:1]]

    def table(self) -> list[dict[str, Any]]:
        parts = {"value": "", "low": "_low", "high": "_high", "coverage": "_coverage"}
        return [
            {"score": name} | {part: self.numbers.get(name + end) for part, end in parts.items()}
            for name in flattened(self.candidate.scores)
        ]

    @cached_property
    def candidate(self) -> Candidate:
        scores = load_scores(self.folder / SCORES_FILE)
        return Candidate(self.variant, scores, self.model.summary["training_seconds"])

    @property
    def facts(self) -> dict[str, Any]:
        shown = [score for score in self.candidate.scores.values() if score.metric.headline]
        names = [n for s in shown for n in (s.name, *map(s.baseline_name, s.baselines))]
        return {name: self.numbers[name] for name in names if name in self.numbers}

    def checked(self) -> Check:
        unseen = soundness.unseen(self.model.load(), self.model.words.corpus)
        return unseen._replace(finding=f"{self.variant}: {unseen.finding}")


class RecalibrationStage(MeasuringStage):
    """How far the probabilities can be trusted, raw and corrected."""

    name, file = "recalibration", ANALYSIS_FILE

    def write(self, folder: Path) -> Summary:
        analysis = analyse(self.model.load(), self.model.words.corpus)
        write_json(folder / ANALYSIS_FILE, analysis.model_dump())
        if analysis.reliability:
            draw(folder, "reliability", analysis.reliability)
        if analysis.pmi:
            draw(folder, "pmi", analysis.pmi)
        return {"advice": analysis.advice, **analysis.metrics()}

    def headlines(self) -> list[str]:
        return ["calibration_error_raw", "calibration_error_corrected"]

    def table(self) -> list[dict[str, Any]]:
        return [
            {"band": band, "method": method} | row
            for band, methods in self.analysis.measures.items()
            for method, row in methods.items()
        ]

    @property
    def analysis(self) -> Analysis:
        return Analysis.model_validate(read_json(self.folder / ANALYSIS_FILE))

    @property
    def facts(self) -> dict[str, Any]:
        measures, methods = ("perplexity", "calibration_error"), ("corrected", "raw", "baseline")
        names = ["advice", *(f"{measure}_{method}" for measure in measures for method in methods)]
        return {name: self.summary[name] for name in names if name in self.summary}


def rank(spec: CorpusSpec, evaluations: list[EvaluationStage]) -> Leaderboard:
    candidates, metric = [stage.candidate for stage in evaluations], ranking_metric(spec)
    names = dict.fromkeys(name for candidate in candidates for name in candidate.scores)
    if spec.options.metric and metric not in names:
        raise UserError(unknown_name("`metric`", metric, names))
    return leaderboard(candidates, metric)
