"""What Dagster shows about a stage. Users' words go in as JSON or plain text, never as Markdown."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import dagster as dg

from evaluation.leaderboard import Leaderboard
from pipelines.stages.base import CachedStage, Link, Stage


def stage_metadata(stage: Stage) -> dict[str, Any]:
    shown = dict(_readable(name, value) for name, value in stage.facts.items())
    if isinstance(stage, CachedStage):
        for name, png in stage.plots.items():
            shown[f"{name}_plot"] = dg.MetadataValue.md(
                f"![](data:image/png;base64,{b64encode(png).decode()})"
            )
        shown |= {"folder": dg.MetadataValue.path(stage.folder), "cached": not stage.built}
    return shown


def _readable(name: str, value: Any) -> tuple[str, Any]:
    """Numbers stay numbers, so that Dagster plots them over time."""
    if name.endswith("_bytes"):
        name, value = f"{name.removesuffix('_bytes')}_MB", value / 1e6
    if name.endswith("words_per_second"):
        name, value = "million_words_per_second", value / 1e6
    match value:
        case float():
            return name, float(f"{value:.4g}")
        case list() | dict():
            return name, dg.MetadataValue.json(value)
        case Link():
            return name, dg.MetadataValue.url(str(value))
        case Path():
            return name, dg.MetadataValue.path(value)
        case Leaderboard():
            return name, _table(value)
    return name, value


def _table(board: Leaderboard) -> dg.TableMetadataValue:
    columns = ["variant", *board.columns]
    rows = ([candidate.name, *map(str, cells)] for candidate, cells in board.rows + board.baselines)
    records = [dg.TableRecord(dict(zip(columns, row, strict=True))) for row in rows]
    return dg.MetadataValue.table(records, dg.TableSchema(list(map(dg.TableColumn, columns))))
