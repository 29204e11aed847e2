"""The stage that decides whether a variant replaces the champion."""

import shlex
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from evaluation.drift import Drift
from evaluation.leaderboard import Leaderboard
from evaluation.soundness import Check
from pipelines.promotion.champion import deciding, read_version, replace_champion
from pipelines.promotion.references import current_champion
from pipelines.stages.base import Context, Link, Stage
from pipelines.stages.scores import EvaluationStage, rank, ranking_metric
from pipelines.stages.trial import Trial
from pipelines.tracking.registry import Version
from pipelines.tracking.runs import VERDICT
from pipelines.tracking.table import arrange_table, mark_champion, table_address
from pipelines.workspace.results import Results
from w2v.errors import TemporaryError
from w2v.io.checksums import digest
from w2v.models.loading import read_checked_model

REFUSALS_SHOWN = 3


class Verdict(BaseModel):
    """What was decided. It speaks of the past, since a person may change the champion later."""

    text: str
    champion: str | None = None  # the version, once it was decided
    refused: bool = False  # a better variant than the champion
    checks: list[Check] = []  # of the promoted variant, or else of the best
    drift: Drift | None = None
    also_trained: list[str] = []


def champion_data_version(number: str | None) -> str:
    """So whatever follows the champion is stale exactly when another version is served."""
    return f"version {number}" if number else "none"


def _passed(check: Check) -> str:
    return f"- Passed `{check.name}`: {check.finding}"


class ChampionStage(Stage):
    """The model that services read. The best variant that is sound and no worse replaces it."""

    name = "champion"
    check = "promotion", "No variant that ranks above the champion was refused."
    needs_all_parents = False

    def __init__(self, context: Context, evaluations: list[EvaluationStage]) -> None:
        super().__init__(context, evaluations)
        self.evaluations = {stage.variant: stage for stage in evaluations}
        self.verdict: Verdict | None = None

    @property
    def recipe(self) -> Any:
        return [ranking_metric(self.spec), self.spec.experiment, sorted(self.evaluations)]

    @property
    def data_version(self) -> str:
        return champion_data_version(self.verdict.champion if self.verdict else None)

    @cached_property
    def board(self) -> Leaderboard:
        return rank(self.spec, [stage for stage in self.evaluations.values() if stage.done])

    @property
    def best(self) -> EvaluationStage:
        return self.evaluations[self.board.rows[0][0].name]

    def build(self) -> None:
        """The same candidates are judged only once, so a person's later choice stands."""
        registry, results = self.context.registry, Results(self.context.workspace)
        for name in ("best", f"best/{self.spec.name}"):
            results.note(name, self.best.model.result.reference)
        arrange_table(self.context.runs, self.best.model.words.tokens.key, self.board)
        mark_champion(self.context.runs, registry.champion())  # its alias may have been moved
        if self.spec.experiment:
            command = f"w2v promote {shlex.quote(self.best.model.result.exact_reference)}"
            text = f"An experiment never changes the champion. To do so: {command}"
            self.verdict = Verdict(text=text, champion=registry.aliases().get("champion"))
            return
        name, key = f"decision/{self.spec.name}", digest([self.key, self.context.store.remote])
        with deciding(registry):
            current, earlier = registry.champion(), results.noted(name)
            champion = read_version(registry, current) if current else None
            if current and earlier and earlier["key"] == key:
                verdict = Verdict.model_validate(earlier["verdict"])
                if verdict.champion != current.number:
                    text = (
                        f"Version {current.number} was chosen after these variants were judged, "
                        "and stays until the data or the settings change."
                    )
                    verdict = Verdict(text=text, champion=current.number)
            else:
                verdict = self._decide(current, Trial(champion, self.board.metric, self.best))
                self.built = True
                results.note(name, {"key": key, "verdict": verdict.model_dump(mode="json")})
        self.verdict = verdict

    @property
    def memo(self) -> Any:
        return self.verdict and self.verdict.model_dump(mode="json")

    def recall(self, memo: Any) -> bool:
        self.verdict = Verdict.model_validate(memo)
        if champion := current_champion(self.context.workspace, self.spec.name):
            read_checked_model(Path(champion.folder))
        return self.verdict.champion == (champion and champion.version)

    def _decide(self, current: Version | None, trial: Trial) -> Verdict:
        """Tries the variants best first, down to the champion or to one that a person withdrew."""
        registry, today = self.context.registry, date.today()
        withdrawn = registry.withdrawn(current) if current else set()
        stayed = f"Version {current.number} stayed." if current else "No champion was chosen."
        verdict = Verdict(text=stayed, champion=current.number if current else None)
        refusals = list[str]()
        for place, (candidate, _) in enumerate(self.board.rows):
            evaluation, name = self.evaluations[candidate.name], candidate.name
            result = evaluation.model.result
            if current and result.key == current.key:
                verdict.text = f"Version {current.number} stayed, since it is the model of {name}."
                break
            if place and self.board.metric not in candidate.scores:
                break
            cure = f"To promote it anyway: w2v promote {shlex.quote(result.exact_reference)}"
            if result.key in withdrawn:
                refusals.append(
                    f"{name} was refused: a person has replaced this very model. {cure}"
                )
                break
            checks, model = trial.judge(evaluation)
            verdict.checks = checks if model or not verdict.checks else verdict.checks
            if model:
                reason = "\n".join(
                    [f"Promoted on {today}. {self.board.standing(name)}", "", *map(_passed, checks)]
                )
                if registry.champion() != current:
                    raise TemporaryError("Someone else changed the champion meanwhile. Run again.")
                verdict.champion, verdict.drift = replace_champion(registry, model, result, reason)
                verdict.text = f"{name} was promoted as version {verdict.champion} on {today}."
                verdict.also_trained += [f"{name} on all data"] * (
                    model.trained_on != evaluation.model.load().trained_on
                )
                break
            reasons = " ".join(check.finding for check in checks if not check.passed)
            refusals.append(f"{name} was refused. {reasons} {cure}")
            tag = f"Refused on {today}. {reasons} {cure}"
            self.context.store.log(result.run_id, tags={VERDICT: tag})
        if trial.stand_in and trial.stand_in.built:
            verdict.also_trained.insert(0, trial.stand_in.variant)
        if (more := len(refusals) - REFUSALS_SHOWN) > 0:
            refusals[REFUSALS_SHOWN:] = [f"So were {more} more: their MLflow runs say why."]
        verdict.text, verdict.refused = "\n".join([*refusals, verdict.text]), bool(refusals)
        return verdict

    @property
    def facts(self) -> dict[str, Any]:
        assert self.verdict is not None
        facts = {"verdict": self.verdict.text, "version": self.verdict.champion or "none"}
        facts["mlflow_runs"] = Link(table_address(self.context.runs))
        if self.verdict.also_trained:
            facts["also_trained"] = ", ".join(self.verdict.also_trained)
        return facts | {check.name: check.finding for check in self.verdict.checks}

    def checked(self) -> Check:
        assert self.verdict is not None
        return Check("promotion", not self.verdict.refused, self.verdict.text)
