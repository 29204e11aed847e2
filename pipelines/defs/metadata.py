"""What Dagster shows about a stage. Users' words go in as JSON or plain text, never as Markdown."""

from typing import Any

import dagster as dg

from evaluation.leaderboard import Leaderboard
from evaluation.report.page import data_url
from pipelines.workspace.cache import Stage


def stage_metadata(stage: Stage) -> dict[str, Any]:
    shown = {
        name: dg.MetadataValue.json(value) if isinstance(value, list | dict) else value
        for name, value in stage.summary.items()
        if "/" not in name and not name.endswith(("_low", "_high"))  # MLflow has those
    }
    plots = {
        f"{name}_plot": dg.MetadataValue.md(f"![]({data_url(png)})")
        for name, png in stage.plots.items()
    }
    return (
        shown | plots | {"folder": dg.MetadataValue.path(stage.folder), "cached": not stage.built}
    )


def leaderboard_table(board: Leaderboard) -> dg.TableMetadataValue:
    records = [
        dg.TableRecord(
            {"variant": candidate.name}
            | {
                n: f"{c.mark} {c.value} {c.spread}".strip()
                for n, c in zip(board.columns, cells, strict=True)
            }
        )
        for candidate, cells in board.rows + board.baselines
    ]
    columns = [dg.TableColumn(name) for name in ("variant", *board.columns)]
    return dg.MetadataValue.table(records, dg.TableSchema(columns))
