"""What `w2v run` says when it is done."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelines.cli.output import print_leaderboard, print_table, say
from pipelines.project.sample import SHOWCASE
from pipelines.project.search_settings import SEARCHED
from w2v.io.addresses import redact

if TYPE_CHECKING:
    from pipelines.run import CorpusRun
    from pipelines.search.stage import SearchStage
    from pipelines.stages.model import ModelStage

SHOWN_SETTINGS = ("epochs", "subsample", "window", "learning_rate", "engine", "device")
SHOWN_TRIALS = 5


def records(run: "CorpusRun") -> list[dict[str, Any]]:
    variants = [
        {
            "corpus": run.spec.name,
            "variant": name,
            "model": str(model.folder),
            "run_id": model.run_id,
            "cached": not _is_new(run, model),
            "settings": model.summary["settings"],
            "metrics": model.metrics | evaluation.numbers | recalibration.numbers,
        }
        for name, (model, evaluation, recalibration) in run.variants.items()
        if evaluation.done and recalibration.done
    ]
    return variants + (_runners_up(run.search) if run.search and run.search.done else [])


def _is_new(run: "CorpusRun", model: "ModelStage") -> bool:
    return model.built or bool(run.search and run.search.built and model.variant == SEARCHED)


def _runners_up(search: "SearchStage") -> list[dict[str, Any]]:
    from pipelines.workspace.cache import Entry

    kept = [
        (t, Entry(search.context.workspace, t.model)) for t in search.findings.trials[1:] if t.model
    ]
    return [
        {
            "corpus": search.spec.name,
            "variant": trial.variant,
            "model": str(entry.folder),
            "run_id": trial.run_id,
            "cached": not search.built,
            "settings": entry.manifest["summary"]["settings"],
            "metrics": {"training_seconds": trial.seconds, search.findings.metric: trial.score}
            | trial.test,
        }
        for trial, entry in kept
        if entry.manifest
    ]


def _show_search(search: "SearchStage") -> None:
    from evaluation.leaderboard import format_number

    findings = search.findings
    trials, pruned = findings.trials, sum(trial.pruned for trial in findings.trials)
    earlier = "" if search.built else ", with the data and scores of an earlier run"
    say(
        f"\n{search.spec.name}: trials searched: {len(trials)}; pruned: {pruned}{earlier}",
        "bold",
    )
    shown = [trial for trial in trials if not trial.pruned][:SHOWN_TRIALS]
    test = findings.metric.removeprefix("validation_")
    rows = [["kept as", *(trial.variant for trial in shown)]]
    rows.append([findings.metric, *(f"{trial.score:.4g}" for trial in shown)])
    if test != findings.metric:
        rows.append(
            [test, *(f"{trial.test[test]:.4g}" if test in trial.test else "" for trial in shown)]
        )
    rows.append(["seconds", *(f"{trial.seconds:.1f}" for trial in shown)])
    for name in dict.fromkeys(name for trial in shown for name in trial.values):
        rows.append([name, *(redact(str(trial.values.get(name, ""))) for trial in shown)])
    print_table(["", *(f"trial {trial.number}" for trial in shown)], rows)
    steps = (f"{format_number(t.score)} after {t.minute:.1f}" for t in findings.progress)
    say(f"\nThe best so far: {', '.join(steps)} minutes.")
    if shares := [
        f"{name} {share:.0%}" for name, share in findings.importances.items() if share >= 0.05
    ]:
        say(f"What mattered most, as a rough guide: {', '.join(shares)}.")
    else:
        say("There were too few trials to tell which settings matter.")
    if trials[0].cut_short:
        say("The winner had no time for all its epochs. Raise `minutes`.", "yellow")
    say("\nThe winner, to paste into a project file", "bold")
    say(findings.as_yaml(search.spec.name).rstrip())


def show(run: "CorpusRun") -> None:
    from pipelines.promotion.references import current_champion
    from w2v.io.tables import describe

    if run.search and run.search.done:
        _show_search(run.search)
    board, verdict, best = run.champion.board, run.champion.verdict, run.champion.best.model
    model, finished = best.load(), [v.model for v in run.variants.values() if v.model.done]
    trained = sum(_is_new(run, each) for each in finished)
    failed = len(run.variants) - len(finished)
    work = f"{trained} trained, {len(finished) - trained} cached"
    work += f", {failed} failed" if failed else ""
    size = f"{len(model.words):,} vectors (min_count {run.vocabulary.min_count})"
    say(f"\n{run.spec.name}: {size}; {work}", "bold")
    if run.tokens.rows:
        say(describe(run.tokens.numbers), "dim")
    if skipped := run.corpus.skipped:
        more = f" and {len(skipped) - 5:,} more" * (len(skipped) > 5)
        say(
            f"Skipped as no data: {', '.join(Path(name).name for name in skipped[:5])}{more}.",
            "dim",
        )
    print_leaderboard(board)

    settings = best.summary["settings"]
    chosen = ", ".join(f"{name} {settings[name]}" for name in SHOWN_SETTINGS if name in settings)
    say(f"\n{board.standing(best.variant)}", "bold")
    say(f"It was trained with {chosen}.")
    places = {min(rank, len(model.words) * rank // 1000) for rank in (150, 300, 600)}
    examples = [model.words[place] for place in sorted(places)]
    if run.spec.name == "sample":
        examples = [word for word in SHOWCASE if word in model] or examples
    for word in examples:
        near = ", ".join(model.label(other) or other for other, _ in model.similar(word, 5))
        say(f"  {model.label(word) or word} → {near}")
    if (recalibration := run.variants[best.variant].recalibration).done:
        say(f"\n{recalibration.analysis.advice}")
    if verdict:
        say(verdict.text, "yellow" if verdict.refused else None)
    if champion := current_champion(run.context.workspace, run.spec.name):
        say(champion.beside([each.run_id for each in finished]))

    say("\nNext", "bold")
    say(f"  open {run.report.file.as_uri()}")
    other = (
        f" --model {shlex.quote(best.result.reference)}" if champion and run.spec.experiment else ""
    )
    say(f"  w2v similar {shlex.quote(examples[0])}{other}")
    say("  w2v ui              # Dagster and MLflow")
    if run.spec.name == "sample" or run.spec.experiment:
        say("  w2v init SOURCE     # a project of your own, with variants and a schedule")
