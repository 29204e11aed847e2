"""Fills the page's template. Jinja escapes every word on the way in."""

import base64
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from evaluation.calibration.analysis import BANDS, NAMES, NEGATIVES, Analysis
from evaluation.drift import Drift
from evaluation.leaderboard import LEGEND, Leaderboard, format_number
from evaluation.metrics import flattened
from evaluation.report import word_map
from evaluation.soundness import Check
from w2v.models.base import Model


@dataclass(frozen=True)
class VariantSection:
    analysis: Analysis
    plots: list[bytes]
    settings: dict[str, object]


@dataclass(frozen=True)
class Report:
    corpus: str
    facts: dict[str, float]
    board: Leaderboard
    best: Model
    plots: list[bytes]
    variants: dict[str, VariantSection]
    failures: dict[str, str]  # by variant
    verdict: str = ""  # on the champion
    checks: tuple[Check, ...] = ()
    drift: Drift | None = None


def data_url(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def render(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader("evaluation.report", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"number": format_number, "data_url": data_url}
    return environment.get_template("page.html").render(
        report=report,
        legend=LEGEND,
        flattened=flattened,
        methods=NAMES,
        bands=BANDS,
        negatives=NEGATIVES,
        points=word_map.word_map(report.best),
        size=(word_map.WIDTH, word_map.HEIGHT),
        search=word_map.search_data(report.best),
    )
