"""The stage that gathers a corpus's results into one page."""

import filecmp
import shutil
from functools import cached_property
from pathlib import Path
from typing import Any

from evaluation.leaderboard import Leaderboard
from evaluation.report.charts import VariantSection
from evaluation.report.page import Report, render
from pipelines.messages import explanation
from pipelines.stages.base import CachedStage, Context, Link
from pipelines.stages.champion import ChampionStage
from pipelines.stages.scores import RecalibrationStage
from pipelines.tracking.table import table_address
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
        board, verdict, best = self.board, self.champion.verdict, self.champion.best.model
        assert verdict is not None
        names = [candidate.name for candidate, _ in board.rows]
        corpus, kind = best.words.corpus, self.spec.kind
        held_out = int(best.words.tokens.numbers["heldout_tokens"])
        report = Report(
            corpus=self.spec.name,
            facts={
                kind.tokens: len(corpus.vocabulary),
                f"{kind.examples} for training": corpus.record.tokens // kind.example_tokens,
                "held out": held_out // kind.example_tokens,
            },
            board=board,
            best=best.load(),
            variants={
                name: self._section(name) for name in names if self.recalibrations[name].done
            },
            failures=self.failures,
            decision=verdict.text,
            checks=verdict.checks,
            drift=verdict.drift,
        )
        (folder / PAGE).write_text(render(report), encoding="utf-8")
        return {"verdict": board.standing(best.variant)}

    def _section(self, name: str) -> VariantSection:
        recalibration, scores = self.recalibrations[name], self.champion.evaluations[name].numbers
        settings = recalibration.model.summary["settings"]
        epochs = recalibration.model.load().epochs
        return VariantSection(settings, [e["loss"] for e in epochs], scores, recalibration.analysis)

    def make(self) -> None:
        super().make()
        with replacing(self.file) as draft:
            shutil.copyfile(self.folder / PAGE, draft)
        self.context.runs.log_entry(self.champion.best.model.run_id, self.entry, PAGE, lambda: None)

    def recall(self, memo: Any) -> bool:
        whole = super().recall(memo) and self.file.is_file()
        return whole and filecmp.cmp(self.folder / PAGE, self.file, shallow=False)

    @property
    def facts(self) -> dict[str, Any]:
        address = self.context.store.run_address(
            self.champion.best.model.run_id, f"/artifacts/{PAGE}"
        )
        links = {
            "report": Link(address),
            "file": self.file,
            "mlflow_runs": Link(table_address(self.context.runs)),
        }
        return {"leaderboard": self.board} | links | super().facts
