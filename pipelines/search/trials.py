"""Runs trials until the time is up.

A trial first trains for a quarter of its epochs. That tells whether it is promising, and how many
epochs the time that is left affords. Half-way scores of one training would tell less, since they
mostly reflect how high its rate still is.
"""

import logging
import math
import threading
import warnings
from collections.abc import Iterator
from time import monotonic
from typing import Any

import numpy as np
from optuna import Trial
from optuna.trial import FrozenTrial, TrialState

from pipelines.messages import explanation, is_temporary
from pipelines.search.models import Judge, TrialModel
from pipelines.search.space import Space, Values
from pipelines.search.study import Study
from pipelines.stages.corpus import CorpusStage
from pipelines.tracking import runs as tags
from pipelines.workspace.cache import Entry
from pipelines.workspace.pins import pinned
from w2v.errors import UserError
from w2v.training.progress import Status

SHORT_SHARE = 0.25
KEPT = 3  # trials whose weights stay
MOST_FRUITLESS = 10  # trials in a row that fail, or repeat an earlier one
SETTLING_SECONDS = 2  # before a training's speed is believed
GRACE = 0.02  # of the budget, for a training that is nearly done
FIRST_SECONDS = 20  # that each training of the first trial may take, however small the budget
# Logging, scoring and reporting the winner take some seconds, and a multiple of its trial's own.
FINISHING_SECONDS, FINISHING_FACTOR = 8, 8

log = logging.getLogger("w2v.pipeline")


class OutOfTime(UserError):
    pass


class Trials:
    def __init__(
        self, corpus: CorpusStage, space: Space, judge: Judge, study: Study, parent_run: str
    ) -> None:
        self.corpus, self.context, self.parent_run = corpus, corpus.context, parent_run
        self.space, self.judge, self.study = space, judge, study
        self.errors: list[Exception] = []
        self._fruitless, self._lock = 0, threading.Lock()

    def model(self, name: str, values: Values) -> TrialModel:
        return TrialModel.of(self.corpus, name, *self.space.split(values))

    def run(self, most: int | None, threads: int | None) -> Iterator[None]:
        """Several may run at once."""
        self._reserve()
        while trial := self._next(most or math.inf):
            values = self.space.draw(trial)
            self._fruitless += 1
            if any(other.user_attrs["drawn"] == values for other in self.study.scored):
                self.study.record.tell(trial, state=TrialState.FAIL)
                continue
            trial.set_user_attr("drawn", values)
            self._run_logged(trial, values, threads)
            self._tidy()
            yield

    def _next(self, most: float) -> Trial | None:
        if self.context.stopping.is_set():
            raise KeyboardInterrupt
        study = self.study
        with self._lock:
            enough = len(study.scored) + len(study.own(TrialState.RUNNING)) >= most
            late = study.left <= 0 and (study.ranked or self.errors)
            return None if enough or late or self._fruitless >= MOST_FRUITLESS else study.ask()

    def _run_logged(self, trial: Trial, values: Values, threads: int | None) -> None:
        context, name = self.context, f"trial {trial.number + 1}"
        marks = {tags.PARENT: self.parent_run, tags.OWNER: context.dagster_run}
        with context.runs.started(name, marks, numbered=False) as run_id:
            trial.set_user_attr("run_id", run_id)
            try:
                state, outcome = self._run(trial, values, threads)
                self._fruitless = 0
            except Exception as error:
                if is_temporary(error) or not (cause := explanation(error)):
                    raise
                state, outcome = TrialState.FAIL, cause
                self.errors.append(error)
                if isinstance(error, OutOfTime) and self.study.ranked:  # a cheaper one may fit
                    self._fruitless = 0
            found = trial.user_attrs
            value = found["value"] if state == TrialState.COMPLETE else None
            self.study.record.tell(trial, value, state)
            numbers = {}
            if "score" in found:
                numbers = {found["metric"]: found["score"], "training_seconds": found["seconds"]}
            context.store.log(run_id, numbers, found.get("values", values), {tags.OUTCOME: outcome})
        log.info("%s: %s %s", name, outcome, " ".join(f"{k} {v:.4g}" for k, v in numbers.items()))

    def _run(self, trial: Trial, values: Values, threads: int | None) -> tuple[TrialState, str]:
        epochs = self.space.resolved(values)["epochs"]
        short = max(1, round(SHORT_SHARE * epochs))
        # It is only worth starting if there is time to follow it with half of the epochs.
        follows = 2 if short < epochs and self.study.ranked else 0
        self._train(trial, values | {"epochs": short}, threads, follows)
        first = trial.user_attrs
        with warnings.catch_warnings(action="ignore"):  # after a kill, it has been reported
            trial.report(first["value"], 0)
        if not first.get("start") and trial.should_prune():
            return TrialState.PRUNED, "Pruned."
        if_it_wins = max(0, _finishing_seconds(first) - self.study.reserve)
        left = max(self.study.left - if_it_wins, FIRST_SECONDS * (not self.study.ranked))
        affordable = min(epochs, int(left * short / first["seconds"]))
        try:
            if affordable > short:
                self._train(trial, values | {"epochs": affordable}, threads)
        except OutOfTime:
            affordable = short
        trial.set_user_attr("cut_short", cut_short := max(affordable, short) < epochs)
        return TrialState.COMPLETE, "Cut short for time." if cut_short else "Finished."

    def _train(self, trial: Trial, values: Values, threads: int | None, follows: int = 0) -> None:
        """Notes the model and its score on the trial.

        It gives up unless there is time for it, and for a training that is `follows` times as long.
        """
        model = self.model(f"trial {trial.number + 1}", values)
        model.prepare()
        trial.set_user_attr("entries", [*trial.user_attrs.get("entries", []), model.entry.name])
        report, started, trained = model.progress, monotonic(), monotonic()

        def watch(status: Status) -> None:
            nonlocal trained
            report(status)
            trained = monotonic()
            if trained - started > SETTLING_SECONDS:
                whole = status.seconds_left / max(0.01, 1 - status.share)
                needed = status.seconds_left + follows * whole
                self._require_time(needed, "score" in trial.user_attrs)

        model.threads, model.watch = threads, watch
        model.build()
        score = self.judge.score(model, "validation")
        # A metric may leave out what a model cannot answer, and all must face the same questions.
        if "unanswered" not in self.study.record.user_attrs:
            self.study.record.set_user_attr("unanswered", np.flatnonzero(~score.answers).tolist())
        asked = np.ones(len(score.values), bool)
        asked[self.study.record.user_attrs["unanswered"]] = False
        if not score.answers[asked].all():
            raise UserError(f"It answers fewer questions of {score.name} than the first trial did.")
        if not np.isfinite(value := score.only(asked).value):
            raise UserError(
                f"There is too little to give a {score.name}. Add data, or raise `holdout`."
            )
        found = {
            "values": values,
            "model": model.entry.name,
            "metric": score.name,
            "score": value,
            "value": score.metric.sign * value,
            "seconds": model.summary["training_seconds"],
            "overhead": monotonic() - trained,
            "minute": self.study.spent / 60,
        }
        for name, each in found.items():
            trial.set_user_attr(name, each)

    def _require_time(self, seconds: float, has_model: bool) -> None:
        """A search that has nothing yet may overrun its budget, to give some result."""
        study = self.study
        left = study.left + GRACE * study.seconds
        if not study.ranked:
            left = max(left, FIRST_SECONDS, study.seconds * (not has_model))
        if seconds > left:
            raise OutOfTime(f"It would need {seconds / 60:.1f} more minutes. Raise `minutes`.")

    def _tidy(self) -> None:
        """Removes the models of all trials but the best few."""
        workspace = self.context.workspace
        ended = TrialState.FAIL, TrialState.PRUNED, TrialState.COMPLETE
        with self._lock:
            kept = pinned(workspace) | {trial.user_attrs["model"] for trial in self.best}
            kept |= _entries(self.study.own(TrialState.RUNNING))
            for name in _entries(self.study.own(*ended)) - kept:
                Entry(workspace, name).remove()
        self._reserve()

    @property
    def best(self) -> list[FrozenTrial]:
        return self.study.ranked[:KEPT]

    def _reserve(self) -> None:
        """A winner from another host has to be trained here too."""
        self.study.reserve = FINISHING_SECONDS
        for found in (trial.user_attrs for trial in self.best[:1]):
            elsewhere = not Entry(self.context.workspace, found["model"]).folder.exists()
            self.study.reserve = _finishing_seconds(found) + elsewhere * found["seconds"]


def _finishing_seconds(found: dict[str, Any]) -> float:
    return FINISHING_SECONDS + FINISHING_FACTOR * found["overhead"]


def _entries(trials: list[FrozenTrial]) -> set[str]:
    return {name for trial in trials for name in trial.user_attrs.get("entries", [])}
