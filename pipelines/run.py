"""One run on one corpus: its stages, joined to tracking, the champion and the report."""

import shutil
from functools import cached_property, partial
from pathlib import Path

from evaluation.leaderboard import Leaderboard, leaderboard
from evaluation.score_files import SCORES_FILE
from pipelines.project.spec import CorpusSpec
from pipelines.promotion.champion import Verdict, judge
from pipelines.stages.corpus import CorpusStages
from pipelines.stages.report import build_report
from pipelines.stages.variant import VariantStages
from pipelines.tracking import runs as tags
from pipelines.tracking.registry import Registry
from pipelines.tracking.runs import Runs
from pipelines.tracking.store import Store
from pipelines.workspace.cache import Stage, Summary, digest, is_whole
from pipelines.workspace.folder import Workspace
from pipelines.workspace.results import Results, VariantResult
from w2v.errors import UserError
from w2v.io.addresses import redact
from w2v.io.files import replacing
from w2v.settings import unknown_name


class CorpusRun:
    def __init__(
        self, workspace: Workspace, spec: CorpusSpec, dagster_run: str, scheduled: bool = False
    ) -> None:
        self.workspace, self.spec, self.results = workspace, spec, Results(workspace)
        self.dagster_run, self.scheduled = dagster_run, scheduled
        self.run_ids: dict[str, str] = {}
        self.finished = False

    @cached_property
    def stages(self) -> CorpusStages:
        return CorpusStages(self.workspace, self.spec)

    @cached_property
    def variants(self) -> dict[str, VariantStages]:
        return {
            name: VariantStages(self.stages, variant, lambda: self.registry.champion_folder())
            for name, variant in self.spec.variants.items()
        }

    @cached_property
    def store(self) -> Store:
        return Store(self.workspace)

    @cached_property
    def runs(self) -> Runs:
        return Runs(self.store, self.spec.name)

    @property
    def registry(self) -> Registry:
        return Registry(self.store, self.spec.name)

    @property
    def entries(self) -> list[str]:
        """The cache entries that it has come to use."""
        return self.stages.entries if "stages" in vars(self) else []

    def tracked(self, name: str) -> str:
        """The variant's MLflow run. It is trained and logged only as far as it has not been."""
        if name not in self.run_ids:
            model = self.variants[name].model
            key = digest([name, model.key])
            with self.workspace.lock("tracking"):
                # A model that is trained again may differ a little, and so is a new run.
                logged = self.runs.find(key) if is_whole(model.path) else None
                self.run_ids[name] = logged or self._track(self.variants[name], key)
            result = VariantResult(
                corpus=self.spec.name,
                variant=name,
                model=model.name,
                run_id=self.run_ids[name],
                entries=self.entries,
            )
            self.results.record(result)
        return self.run_ids[name]

    def _track(self, stages: VariantStages, key: str) -> str:
        variant, corpus = stages.variant, self.stages
        marks = {
            tags.KEY: key,
            tags.OWNER: self.dagster_run,
            tags.HELDOUT: corpus.tokens.key,
            "w2v.experiment": str(self.spec.experiment).lower(),
            **({tags.SCHEDULED: "true"} if self.scheduled else {}),
        }
        if variant.sweep:
            marks["mlflow.parentRunId"] = self.runs.sweep(
                variant.sweep, corpus.vocabulary.key, self.dagster_run
            )
        with self.runs.started(variant.name, marks) as run_id:
            model = stages.load_model()
            params = (
                self.spec.settings.model_dump(exclude_defaults=True)
                | stages.model.summary["settings"]
            )
            params |= {k: v for k, v in corpus.vocabulary.numbers.items() if isinstance(v, int)}
            self.store.log(run_id, stages.model.numbers, params, epochs=model.epochs)
            source = ", ".join(map(redact, self.spec.options.source))
            self.store.log_dataset(run_id, self.spec.name, digest(corpus.digests), source)
            for stage in (corpus.vocabulary, *stages.tables.values(), stages.model):
                self.runs.log_plots(run_id, stage)
            self.store.log_model(run_id, stages.model.folder, tags.MODEL_PATH)
        return run_id

    def evaluated(self, name: str) -> Stage:
        stage = self.variants[name].evaluation
        self.runs.log_stage(self.tracked(name), stage, (SCORES_FILE,))
        self.store.log(self.tracked(name), tags={tags.METRIC: self.stages.metric})
        return stage

    def recalibrated(self, name: str) -> Stage:
        stage = self.variants[name].recalibration
        self.runs.log_stage(self.tracked(name), stage, ("analysis.json",))
        return stage

    @cached_property
    def board(self) -> Leaderboard:
        candidates = [variant.candidate for variant in self.variants.values()]
        names = dict.fromkeys(name for candidate in candidates for name in candidate.scores)
        if (metric := self.spec.options.metric) and metric not in names:
            raise UserError(unknown_name("`metric`", metric, names))
        return leaderboard(candidates, self.stages.metric)

    @property
    def best(self) -> VariantStages:
        return self.variants[self.board.rows[0][0].name]

    def decide_champion(self) -> Verdict:
        best, name = self.best, self.best.variant.name
        if self.spec.experiment:
            command = f"w2v promote {self.spec.name}/{name}"
            text = f"An experiment never changes the champion. To do so: {command}"
            verdict = Verdict(model=best.model.key, text=text)
        else:
            run_id, metric = self.tracked(name), self.board.metric
            verdict = judge(
                self.registry,
                best.model.folder,
                run_id,
                best.candidate,
                metric,
                partial(self.stages.scores, parts=["test"]),
            )
            if (earlier := self.verdict) and earlier.text == verdict.text:
                verdict = earlier  # it has what was found when the model was promoted
            self.store.log(run_id, tags={"w2v.champion": verdict.text})
        self.results.note(self._verdict_name, verdict.model_dump_json())
        return verdict

    @property
    def _verdict_name(self) -> str:
        return f"{'experiment' if self.spec.experiment else 'verdict'}/{self.spec.name}"

    @property
    def verdict(self) -> Verdict | None:
        """The latest one, if it was about this run's best model."""
        noted = self.results.noted(self._verdict_name)
        verdict = Verdict.model_validate_json(noted) if noted else None
        return verdict if verdict and verdict.model == self.best.model.key else None

    @cached_property
    def report(self) -> Stage:
        verdict = self.verdict
        stages = {n: [v.evaluation.key, v.recalibration.key] for n, v in self.variants.items()}

        def build(folder: Path) -> Summary:
            return build_report(folder, self.stages, self.variants, self.board, verdict)

        return self.stages.stage(
            "report", [self.spec.name, stages, self.board.metric, verdict], build
        )

    @property
    def report_file(self) -> Path:
        return self.workspace / "reports" / f"{self.spec.name}.html"

    def publish_report(self) -> Stage:
        with replacing(self.report_file) as draft:
            shutil.copyfile(self.report.folder / "report.html", draft)
        best = self.best.variant.name
        self.runs.log_stage(self.tracked(best), self.report, ("report.html",))
        for name in ("best", f"best/{self.spec.name}"):
            self.results.note(name, f"{self.spec.name}/{best}")
        self.finished = True
        return self.report
