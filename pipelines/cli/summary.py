"""What `w2v run` says when it is done."""

import shlex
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
            "model": str(variant.model.folder),
            "run_id": run.run_ids[name],
            "cached": not variant.model.built,
            "metrics": variant.metrics,
        }
        for name, variant in run.variants.items()
    ]


def show(run: "CorpusRun") -> None:
    best, model = run.best, run.best.load_model()
    trained = sum(variant.model.built for variant in run.variants.values())
    work = f"{trained} trained, {len(run.variants) - trained} cached"
    say(
        f"\n{run.spec.name}: {len(model.words):,} vectors; {work}",
        "bold",
    )
    print_leaderboard(run.board)

    settings = best.model.summary["settings"]
    chosen = ", ".join(f"{name} {settings[name]}" for name in SHOWN_SETTINGS if name in settings)
    say(f"\nBest by {run.board.metric}: {best.variant.name} ({chosen})", "bold")
    places = {min(rank, len(model.words) * rank // 1000) for rank in (150, 300, 600)}
    examples = [model.words[place] for place in sorted(places)]
    if run.spec.name == "sample":
        examples = [word for word in SHOWCASE if word in model] or examples
    for word in examples:
        near = ", ".join(model.label(other) or other for other, _ in model.similar(word, 5))
        say(f"  {model.label(word) or word} → {near}")
    say(f"\n{best.analysis.advice}")
    if run.verdict:
        say(run.verdict.text, "yellow" if run.verdict.refused else None)

    say("\nNext", "bold")
    say(f"  open {run.report_file.as_uri()}")
    say(f"  w2v similar {shlex.quote(examples[0])}")
    say("  w2v ui              # Dagster and MLflow")
    if run.spec.name == "sample" or run.spec.experiment:
        say("  w2v init SOURCE     # a project of your own, with variants and a schedule")
