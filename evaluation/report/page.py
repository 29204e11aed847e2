"""Fills the page's template. Jinja escapes every word on the way in."""

import base64
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context

from evaluation.calibration.analysis import BANDS, NAMES, NEGATIVES
from evaluation.drift import Drift
from evaluation.leaderboard import LEGEND, Leaderboard, format_number
from evaluation.report import charts
from evaluation.soundness import Check
from w2v.data.cleaning import AFTER_NFKC, BEFORE_NFKC, Cleaner
from w2v.models.base import Model

SEARCHABLE_CELLS = 7_000_000  # a byte each
SKIPPED = 60  # the very commonest words of a text say little
ROWS_SHOWN = 10


@dataclass(frozen=True)
class Report:
    corpus: str
    facts: dict[str, float]
    board: Leaderboard
    best: Model
    variants: dict[str, charts.VariantSection]  # best first
    failures: dict[str, str]  # by variant
    decision: str  # on the champion
    checks: list[Check]
    drift: Drift | None


def search_data(model: Model) -> dict[str, Any]:
    """The commonest words, a byte for each number of their vectors, and how to spell a query."""
    words = model.words[: max(100, SEARCHABLE_CELLS // max(model.dim, 50))]
    vectors, rules = model.vectors[: len(words)], model.vocabulary.lexicon.cleaning
    scaled = 127 * vectors / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-30)
    # JavaScript lowers case but cannot fold it, so it is told where the two differ.
    normalise = Cleaner(rules).normalise
    letters = (chr(code) for code in (*range(0x41, 0x2000), *range(0xFB00, 0xFB18)))
    folds = {c: normalise(c) for c in letters if c.isalpha() and normalise(c) != c.lower()}
    return {
        "words": words,
        "labels": [model.label(word) or "" for word in words]
        if model.vocabulary.lexicon.labels
        else [],
        "dim": model.dim,
        "vectors": base64.b64encode(scaled.round().astype(np.int8).tobytes()).decode(),
        "firstMapped": SKIPPED * (not model.kind.opaque and len(words) > 10 * SKIPPED),
        "before": BEFORE_NFKC,
        "after": AFTER_NFKC,
        "folds": folds if rules.fold_case and not rules.tokenized else {},
        "tokens": model.kind.tokens,
    }


@pass_context
def _named(context: Any, word: str) -> str:
    label = context["report"].best.label(word)
    return f"{label} ({word})" if label else word


_templates = Environment(
    loader=PackageLoader("evaluation.report", "."), autoescape=True, undefined=StrictUndefined
)
_templates.filters |= {"number": format_number, "named": _named}


def render(report: Report) -> str:
    return _templates.get_template("page.html").render(
        report=report,
        board=report.board,
        kind=report.best.kind,
        made=datetime.now().astimezone(),
        charts=charts,
        legend=LEGEND,
        methods=NAMES,
        bands=BANDS,
        negatives=NEGATIVES,
        rows_shown=ROWS_SHOWN,
        search=search_data(report.best),
    )
