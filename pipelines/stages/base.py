"""What every kind of corpus has to provide, and the stages that all kinds share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from evaluation.benchmark_files import read_benchmarks
from evaluation.benchmarks import Benchmark
from evaluation.leaderboard import Contestant
from evaluation.recalibration import Analysis
from evaluation.scores import SCORES_FILE, Score, flat_metrics, load_scores, save_scores
from pipelines.cache import Stage, Summary
from pipelines.inputs import Inputs
from pipelines.project import CorpusSpec, Variant
from pipelines.workspace import Workspace
from w2v.files import read_json, remove, write_json
from w2v.model import Model
from w2v.storage import read_model

LISTED_FILES = 50


def draw(folder: Path, plot: str, *data: Any) -> None:
    from evaluation import plots  # a run with everything cached never needs matplotlib

    (folder / f"{plot}.png").write_bytes(getattr(plots, plot)(*data))


def model_settings(model: Model) -> dict[str, Any]:
    """Everything that was set or chosen for its training."""
    return (
        model.settings.model_dump(exclude_none=True) if model.settings else model.notes["settings"]
    )


class CorpusStages(ABC):
    default_metric: str
    tokens: Stage
    vocabulary: Stage

    def __init__(self, workspace: Workspace, spec: CorpusSpec) -> None:
        self.workspace, self.spec, self.inputs = workspace, spec, Inputs(workspace, spec)
        self.used: list[Stage] = []
        files = self.inputs.source
        self.digests = self.inputs.digests(files)
        self.corpus = self.stage(
            "corpus", [[f.name for f in files], self.digests], self._list_files
        )

    def stage(self, kind: str, inputs: Any, build: Callable[[Path], Summary]) -> Stage:
        self.used.append(Stage(self.workspace, kind, inputs, build))
        return self.used[-1]

    def _list_files(self, folder: Path) -> Summary:
        names = [file.name for file in self.inputs.source]
        write_json(folder / "files.json", dict(zip(names, self.digests, strict=True)))
        size = sum(int(file.stamp().split()[0]) for file in self.inputs.source)
        return {"files": len(names), "bytes": size, "first_files": names[:LISTED_FILES]}

    @cached_property
    def benchmarks(self) -> list[Benchmark]:
        return read_benchmarks(self.spec.options.benchmarks)

    def scores(self, model: Model) -> dict[str, Score]:
        """For any model of this kind of corpus, such as an older champion."""
        scores = self.heldout_scores(model)
        for benchmark in self.benchmarks:
            scores |= {n: s for n, s in benchmark.score(model).items() if n not in scores}
        return scores

    @abstractmethod
    def heldout_scores(self, model: Model) -> dict[str, Score]: ...

    @abstractmethod
    def variant(self, variant: Variant, champion: Callable[[], Path | None]) -> "VariantStages": ...


class VariantStages(ABC):
    tables: dict[str, Stage]  # what comes between the vocabulary and the model

    def __init__(self, corpus: CorpusStages, variant: Variant) -> None:
        self.corpus, self.variant = corpus, variant
        self.settings_key = corpus.inputs.pinned(variant.settings.model_dump())
        self.model = corpus.stage("model", [corpus.vocabulary.key, self.settings_key], self._model)
        names = corpus.spec.options.benchmarks
        benchmarks = [
            [Path(name).name for name in names],
            corpus.inputs.pinned({"benchmarks": names}),
        ]
        self.evaluation = corpus.stage("evaluation", [self.model.key, benchmarks], self._evaluation)
        self.recalibration = corpus.stage("recalibration", self.model.key, self._recalibration)

    @abstractmethod
    def train(self, folder: Path) -> Model:
        """Train, and write the model into `folder`."""

    @abstractmethod
    def analyse(self, model: Model) -> Analysis: ...

    def load_model(self) -> Model:
        return read_model(self.model.folder)

    def _model(self, folder: Path) -> Summary:
        _ = self.corpus.benchmarks  # a faulty one should stop the run before training, not after
        for outdated in (self.evaluation, self.recalibration):  # if this is a second training
            remove(outdated.path)
        model = self.train(folder)
        draw(folder, "losses", {self.variant.name: model.epochs})
        seconds = sum(epoch["seconds"] for epoch in model.epochs)
        words = sum(epoch["seconds"] * epoch["words_per_second"] for epoch in model.epochs)
        return {
            "settings": model_settings(model),
            "training_seconds": seconds,
            "mean_words_per_second": words / seconds,
            **{
                k: v
                for stage in self.tables.values()
                for k, v in stage.summary.items()
                if isinstance(v, float)
            },
            "final_loss": model.epochs[-1]["loss"],
            **{name: value for name, value in model.notes.items() if name.startswith("peak")},
        }

    def _evaluation(self, folder: Path) -> Summary:
        scores = self.corpus.scores(self.load_model())
        save_scores(scores, folder / SCORES_FILE)
        return dict(flat_metrics(scores))

    def _recalibration(self, folder: Path) -> Summary:
        analysis = self.analyse(self.load_model())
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
    def contestant(self) -> Contestant:
        scores = load_scores(self.evaluation.folder / SCORES_FILE)
        return Contestant(self.variant.name, scores, self.model.summary["training_seconds"])

    @property
    def metrics(self) -> dict[str, float]:
        return self.model.numbers | self.evaluation.numbers | self.recalibration.numbers
