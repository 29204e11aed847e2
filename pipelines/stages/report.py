"""Gathers a corpus's stages into its report."""

from pathlib import Path

from evaluation.leaderboard import Leaderboard
from evaluation.report.page import Report, VariantSection, render
from pipelines.promotion.champion import Verdict
from pipelines.stages.corpus import CorpusStages, draw
from pipelines.stages.variant import VariantStages
from pipelines.workspace.cache import Summary


def build_report(
    folder: Path,
    corpus: CorpusStages,
    variants: dict[str, VariantStages],
    board: Leaderboard,
    verdict: Verdict | None,
) -> Summary:
    models = {candidate.name: variants[candidate.name].load_model() for candidate, _ in board.rows}
    draw(folder, "quality_against_time", board)
    draw(folder, "losses", {name: model.epochs for name, model in models.items()})
    best = next(iter(models))
    facts = corpus.tokens.numbers | corpus.vocabulary.numbers
    report = Report(
        corpus=corpus.spec.name,
        facts={name: round(value, 3) for name, value in facts.items() if value},
        board=board,
        best=models[best],
        plots=[file.read_bytes() for file in sorted(folder.glob("*.png"), reverse=True)],
        variants={name: _section(variant) for name, variant in variants.items()},
        verdict=verdict.text if verdict else "",
        checks=tuple(verdict.checks) if verdict else (),
        drift=verdict.drift if verdict else None,
    )
    (folder / "report.html").write_text(render(report), encoding="utf-8")
    return {"best": best, "metric": board.metric}


def _section(variant: VariantStages) -> VariantSection:
    stages = (variant.recalibration, variant.corpus.vocabulary, *variant.tables.values())
    plots = [plot for stage in stages for plot in reversed(stage.plots.values())]
    return VariantSection(variant.analysis, plots, variant.model.summary["settings"])
