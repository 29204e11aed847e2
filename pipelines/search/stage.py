"""The search as one stage. Those after it take its winner's settings, and find its model cached."""

import time
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from pipelines.project.inputs import Named
from pipelines.project.search_settings import Search
from pipelines.project.spec import CorpusSpec, without_paths
from pipelines.search.findings import Findings
from pipelines.search.models import TrialModel
from pipelines.stages.base import VERSION, CachedStage, Context, Link
from pipelines.stages.corpus import CorpusStage
from pipelines.stages.scores import ranking_metric
from pipelines.workspace.cache import Entry, Summary
from pipelines.workspace.results import Results
from w2v.io.checksums import digest

DAY = 24 * 3600


class SearchStage(CachedStage):
    """The best settings that a time budget finds. Its trials are nested MLflow runs."""

    name, in_later_keys = "search", False

    def __init__(self, context: Context, corpus: CorpusStage, settings: Search) -> None:
        super().__init__(context, [corpus])
        self.settings, self.results = settings, Results(context.workspace)
        self.plain = TrialModel.of(corpus, "", {}, self.spec.searched.values)

    @property
    def _question(self) -> Any:
        """What decides which trial is best, but for the data."""
        space, plain = without_paths(self.settings.space), self.plain
        return [
            space,
            sorted(plain.spec.searched.values),
            plain.code_version,
            ranking_metric(self.spec),
        ]

    @property
    def recipe(self) -> Any:
        return [self._question, self.settings.minutes, self.settings.trials]

    @cached_property
    def study_name(self) -> str:
        """The same on every host, and for any budget."""
        options, function = self.spec.options, self.spec.functions.get("metric")
        files = Named(options.benchmarks, function) if options.metric else Named()
        versions = map(self.context.inputs.version, (files, self.plain.files))
        data = [self.plain.words.tokens.key, *versions, self.spec.experiment]
        return f"{self.spec.name}-{digest([VERSION, self._question, data])}"

    @cached_property
    def _last(self) -> dict[str, Any]:
        """Of the project's latest search."""
        return {} if self.spec.experiment else self.results.noted(f"search/{self.spec.name}") or {}

    @cached_property
    def key(self) -> str:
        """Stays that of a recent search, so that new data only retrains its winner."""
        last = self._last
        if last.get("code_version") == self.code_version:
            recent = time.time() - last["time"] < self.settings.every_days * DAY
            if recent and Entry(self.context.workspace, f"{self.name}/{last['key']}").is_whole:
                return str(last["key"])
        return digest([self.study_name, self.recipe])

    def write(self, folder: Path) -> Summary:
        from pipelines.search.searching import search  # Optuna is slow to import

        winner = self._last.get("winner", {})
        findings = search(self.plain, self.settings, self.study_name, winner, folder)
        kept = [trial.model for trial in findings.trials if trial.model]
        return {"findings": findings.model_dump(), "entries": kept}

    def make(self) -> None:
        super().make()
        if not self.spec.experiment and self._last.get("key") != self.key:
            note = {"key": self.key, "code_version": self.code_version, "time": time.time()}
            winner = self.findings.trials[0].values
            self.results.note(f"search/{self.spec.name}", note | {"winner": winner})

    @cached_property
    def findings(self) -> Findings:
        return Findings.model_validate(self.summary["findings"])

    @property
    def winning_spec(self) -> CorpusSpec:
        return self.spec.with_recipe(self.findings.corpus, self.findings.variant)

    @property
    def facts(self) -> dict[str, Any]:
        findings = self.findings
        return {
            "winner": yaml.safe_load(findings.as_yaml(self.spec.name)),
            findings.metric: findings.trials[0].score,
            "trials": len(findings.trials),
            "pruned": sum(trial.pruned for trial in findings.trials),
            "importances": findings.importances,
            "mlflow_run": Link(self.context.store.run_address(findings.run_id)),
        }
