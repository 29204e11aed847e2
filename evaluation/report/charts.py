"""The report's charts as data. The page draws them, at the width of the reader's screen."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evaluation.calibration.analysis import Analysis
from evaluation.leaderboard import Leaderboard, format_number

SWEPT = {"noise_exponent": "noise exponent", "negatives": "negatives"}
_OF_THE_MACHINE = {"threads", "engine", "device", "batch_size"}

Chart = dict[str, Any]


@dataclass(frozen=True)
class VariantSection:
    settings: dict[str, Any]
    losses: list[float]
    scores: dict[str, float]  # with their intervals, as `flat_metrics` names them
    analysis: Analysis


class Sweep(NamedTuple):
    """How one setting moves the error, among variants that differ in nothing else."""

    setting: str
    finding: str
    charts: list[Chart]


def _series(style: str, x: Any, y: Any, name: str = "") -> dict[str, Any]:
    """A series whose style is `variant` stands out while its variant is chosen."""
    points = [[float(a), float(f"{b:.5g}")] for a, b in zip(x, y, strict=True) if np.isfinite(b)]
    return {"style": style, "name": name, "points": points}


def losses(variants: dict[str, VariantSection]) -> Chart:
    """Each as a share of its first epoch's, since objectives have different scales."""
    series = [
        _series("variant", range(1, len(v.losses) + 1), np.divide(v.losses, v.losses[0] or 1), name)
        for name, v in variants.items()
    ]
    return {"x": "epoch", "y": "loss, relative to epoch 1", "series": series}


def quality_against_time(board: Leaderboard) -> Chart:
    series = [
        _series("variant", [c.seconds], [c.scores[board.metric].value], c.name)
        for c, _ in board.rows
        if board.metric in c.scores
    ]
    return {"x": "seconds of training", "y": board.metric, "series": series}


def reliability(curves: dict[str, dict[str, list[float]]]) -> Chart:
    series = [
        _series(m, curves[m]["predicted"], curves[m]["observed"]) for m in ("raw", "corrected")
    ]
    axes = {"x": "predicted chance", "y": "share that was real", "logX": True, "logY": True}
    return axes | {"diagonal": True, "series": series}


def sweeps(variants: dict[str, VariantSection]) -> list[Sweep]:
    measured = {name: v for name, v in variants.items() if v.analysis.measures}
    return [sweep for setting in SWEPT if (sweep := _sweep(setting, measured))]


def _sweep(setting: str, variants: dict[str, VariantSection]) -> Sweep | None:
    alike: dict[str, dict[float, Analysis]] = {}
    for variant in variants.values():
        if (value := variant.settings.get(setting)) is not None:
            rest = {
                k: v for k, v in variant.settings.items() if k not in {setting, *_OF_THE_MACHINE}
            }
            alike.setdefault(repr(rest), {})[value] = variant.analysis
    if not (lines := [dict(sorted(line.items())) for line in alike.values() if len(line) > 1]):
        return None

    def values(line: dict[float, Analysis], method: str, measure: str) -> list[float]:
        return [analysis.measures["all"][method][measure] for analysis in line.values()]

    def chart(measure: str) -> Chart:
        series = [
            _series(method, line, values(line, method, measure))
            for line in lines
            for method in ("raw", "corrected")
        ]
        return {"x": SWEPT[setting], "y": measure.replace("_", " "), "logY": True, "series": series}

    def span(method: str, measure: str) -> str:
        first, *_, last = values(lines[0], method, measure)
        return f"from {format_number(first)} to {format_number(last)}"

    first, *_, last = lines[0]
    finding = (
        f"As `{setting}` goes from {first:g} to {last:g}, raw perplexity goes "
        f"{span('raw', 'perplexity')}, and corrected perplexity {span('corrected', 'perplexity')}. "
        f"The calibration error goes {span('raw', 'calibration_error')} raw, and "
        f"{span('corrected', 'calibration_error')} corrected."
    )
    if len(lines) > 1:
        finding += " Those figures are of the best-ranked line; each line holds all else fixed."
    return Sweep(SWEPT[setting], finding, [chart("perplexity"), chart("calibration_error")])
