"""One search, from its space to its findings."""

from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

from optuna.trial import FrozenTrial, TrialState

from evaluation.metrics import flat_metrics
from pipelines.project.search_settings import SEARCHED, Search
from pipelines.search.findings import Findings, Found, importances
from pipelines.search.models import Judge, TrialModel
from pipelines.search.space import Space
from pipelines.search.study import Study, opened
from pipelines.search.trials import Trials
from pipelines.stages.base import draw
from pipelines.stages.sharing import interleaved, share_machine
from pipelines.tracking.runs import OWNER
from pipelines.workspace.results import Results
from w2v.errors import UserError
from w2v.models.loading import read_model

MOST_AT_ONCE = 16


def search(
    plain: TrialModel, settings: Search, name: str, last_winner: dict[str, Any], folder: Path
) -> Findings:
    """`plain` has none of the searched settings. A study of this `name` goes on where it was."""
    context, corpus = plain.context, plain.words.tokens.corpus
    plain.prepare()
    fixed = plain.spec.searched.values
    if not context.spec.experiment and (champion := context.registry.champion_folder()):
        fixed = {"dim": read_model(champion).dim} | fixed  # another could not be promoted
    space = Space(corpus.spec, fixed, settings.space, plain.words.corpus.vocabulary)
    judge, workspace = Judge(plain), context.workspace
    with (
        opened(workspace, settings.storage, name) as record,
        context.runs.started("search", {OWNER: context.dagster_run}) as run_id,
    ):
        spent = monotonic() - context.started
        study = Study(record, workspace.identity, 60 * settings.minutes, spent)
        study.start_from([*space.starts(), *filter(None, [space.nearest(last_winner)])])
        context.store.log(run_id, params={"minutes": settings.minutes} | settings.space)
        trials = Trials(corpus, space, judge, study, run_id)
        sharing = share_machine([plain.plan()] * MOST_AT_ONCE)
        jobs = [partial(trials.run, settings.trials, sharing.threads)] * sharing.trainings
        for _ in interleaved(jobs, sharing, context.stopping):
            study.note_spent()
        if not study.ranked:
            raise UserError(f"No trial of the search finished. {next(iter(trials.errors), '')}")
        findings = _findings(trials, run_id)
        _log(findings, trials, folder)
    return findings


def _findings(trials: Trials, run_id: str) -> Findings:
    study = trials.study
    pruned = sorted(study.trials(TrialState.PRUNED), key=lambda trial: -trial.user_attrs["value"])
    found = list(map(_found, [*study.ranked, *pruned]))
    for place, trial in enumerate(found[: len(trials.best)]):
        name = f"{SEARCHED}-{place + 1}" if place else SEARCHED
        (model := trials.model(name, trial.values)).prepare()
        if model.entry.is_whole:
            score = trials.judge.score(model, "test")
            trial.variant, trial.model = name, model.entry.name
            trial.test = flat_metrics({score.name: score})
            if place:  # the winner goes through the pipeline, which records it
                model.run_id = trial.run_id
                Results(trials.context.workspace).record(model.result)
    corpus, variant = trials.space.split(found[0].values)
    return Findings(
        metric=study.ranked[0].user_attrs["metric"],
        run_id=run_id,
        corpus=corpus,
        variant=variant,
        trials=found,
        importances=importances(study.scored),
    )


def _found(trial: FrozenTrial) -> Found:
    own = {
        name: trial.user_attrs[name] for name in ("values", "score", "seconds", "minute", "run_id")
    }
    own["cut_short"] = trial.user_attrs.get("cut_short", False)
    return Found(number=trial.number + 1, pruned=trial.state == TrialState.PRUNED, **own)


def _log(findings: Findings, trials: Trials, folder: Path) -> None:
    store, run_id = trials.context.store, findings.run_id
    points = [(trial.minute, trial.score, trial.pruned) for trial in findings.trials]
    draw(folder, "search", points, [(trial.minute, trial.score) for trial in findings.progress])
    (folder / "winner.yaml").write_text(findings.as_yaml(trials.context.spec.name), "utf-8")
    store.artifacts_of(run_id).log_artifacts(str(folder))
    for trial in findings.progress:
        store.log(run_id, {findings.metric: trial.score}, step=round(60 * trial.minute))
    rows = [
        t.model_dump(include={"number", "score", "seconds", "minute", "pruned"}) | t.values
        for t in findings.trials
    ]
    store.log_table(run_id, "trials", rows)
    shares = findings.importances.items()
    store.log_table(run_id, "importances", [{"setting": name, "share": s} for name, s in shares])
