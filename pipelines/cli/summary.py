"""What `w2v run` says when it is done."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelines.cli.output import print_leaderboard, say
from pipelines.project.sample import SHOWCASE

if TYPE_CHECKING:
    from pipelines.run import CorpusRun

SHOWN_SETTINGS = ("epochs", "subsample", "window", "learning_rate", "engine", "device")


def records(run: "CorpusRun") -> list[dict[str, Any]]:
    return [
        {
            "corpus": run.spec.name,
            "variant": name,
            "model": str(model.folder),
            "run_id": model.run_id,
            "cached": not model.built,
            "metrics": model.metrics | evaluation.numbers | recalibration.numbers,
        }
        for name, (model, evaluation, recalibration) in run.variants.items()
        if evaluation.done and recalibration.done
    ]


def show(run: "CorpusRun") -> None:
    from pipelines.promotion.references import current_champion
    from w2v.io.tables import describe

    board, verdict, best = run.champion.board, run.champion.verdict, run.champion.best.model
    model, finished = best.load(), [v.model for v in run.variants.values() if v.model.done]
    trained, failed = sum(each.built for each in finished), len(run.variants) - len(finished)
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
