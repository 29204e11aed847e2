"""The stage that gathers a corpus's results into one page."""

import shutil
from functools import cached_property
from pathlib import Path
from typing import Any

from evaluation.leaderboard import Leaderboard
from evaluation.report.page import Report, VariantSection, render
from pipelines.messages import explanation
from pipelines.stages.base import CachedStage, Context, Link, draw
from pipelines.stages.champion import ChampionStage
from pipelines.stages.scores import RecalibrationStage
from pipelines.workspace.cache import Summary
from pipelines.workspace.results import Results
from w2v.io.files import replacing

PAGE = "report.html"


class ReportStage(CachedStage):
    """One page with the leaderboard, calibration, a map and a neighbour search."""

    name = "report"
    needs_all_parents = False

    def __init__(
        self, context: Context, champion: ChampionStage, recalibrations: list[RecalibrationStage]
    ) -> None:
        super().__init__(context, [champion, *champion.parents, *recalibrations])
        self.champion, self.recalibrations = champion, {s.variant: s for s in recalibrations}

    @property
    def can_start(self) -> bool:
        return self.champion.done

    @property
    def board(self) -> Leaderboard:
        return self.champion.board

    @cached_property
    def failures(self) -> dict[str, str]:
        """By variant."""
        stages = [s for r in self.recalibrations.values() for s in (*r.model.tables, r.model, r)]
        stages += self.champion.evaluations.values()
        return {s.variant: explanation(s.error) or repr(s.error) for s in stages if s.error}

    @property
    def resolved(self) -> Any:
        trainings = [s.entry.manifest["training"] for s in self.recalibrations.values() if s.done]
        return [self.spec.name, self.champion.verdict, self.failures, trainings]

    @property
    def file(self) -> Path:
        """An experiment does not replace the report of a project that has the same corpus."""
        reports, name = self.context.workspace / "reports", self.spec.name
        decided = Results(self.context.workspace).noted(f"decision/{name}")
        return reports / f"{name}{'.experiment' if self.spec.experiment and decided else ''}.html"

    def write(self, folder: Path) -> Summary:
        board, verdict = self.board, self.champion.verdict
        assert verdict is not None
        stages = {c.name: self.recalibrations[c.name] for c, _ in board.rows}
        models = {name: stage.model.load() for name, stage in stages.items()}
        draw(folder, "quality_against_time", board)
        draw(folder, "losses", {name: model.epochs for name, model in models.items()})
        words = self.champion.best.model.words
        report = Report(
            corpus=self.spec.name,
            facts={k: round(v, 3) for k, v in (words.tokens.numbers | words.numbers).items() if v},
            board=board,
            best=next(iter(models.values())),
            plots=[file.read_bytes() for file in sorted(folder.glob("*.png"), reverse=True)],
            variants={name: _section(stage) for name, stage in stages.items() if stage.done},
            failures=self.failures,
            verdict=verdict.text,
            checks=tuple(verdict.checks),
            drift=verdict.drift,
        )
        (folder / PAGE).write_text(render(report), encoding="utf-8")
        return {"best": self.champion.best.variant, "metric": board.metric}

    def make(self) -> None:
        super().make()
        with replacing(self.file) as draft:
            shutil.copyfile(self.folder / PAGE, draft)
        self.context.runs.log_entry(self.champion.best.model.run_id, self.entry, PAGE, {})

    @property
    def facts(self) -> dict[str, Any]:
        address = self.context.store.run_address(self.champion.best.model.run_id)
        links = {"report": Link(f"{address}/artifacts/{PAGE}"), "file": self.file}
        return {"leaderboard": self.board} | links | super().facts


def _section(recalibration: RecalibrationStage) -> VariantSection:
    model = recalibration.model
    stages = (recalibration, model.words, *model.tables)
    plots = [plot for stage in stages for plot in reversed(stage.plots.values())]
    return VariantSection(recalibration.analysis, plots, model.summary["settings"])
