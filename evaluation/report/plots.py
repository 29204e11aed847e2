"""The plots that Dagster and MLflow show, as PNG bytes. No text of the user's is drawn here."""

import io
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from evaluation.calibration.analysis import NAMES, NEGATIVES
from evaluation.calibration.pmi import PmiAgreement
from w2v.arrays import Array

STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "legend.frameon": False,
}
P = ParamSpec("P")


def _plot(draw: Callable[Concatenate[Any, P], None]) -> Callable[P, bytes]:
    @wraps(draw)
    def render(*args: P.args, **kwargs: P.kwargs) -> bytes:
        with matplotlib.rc_context(STYLE):
            figure, image = Figure(figsize=(5, 3.4), dpi=110), io.BytesIO()
            figure.subplots_adjust(left=0.15, right=0.96, bottom=0.15, top=0.91)
            axes = figure.subplots()
            draw(axes, *args, **kwargs)
            for axis in (axes.xaxis, axes.yaxis):
                if axis.get_scale() == "log":  # typeset powers and minor ticks double the time
                    axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
                    axis.set_minor_locator(NullLocator())
            if axes.get_legend_handles_labels()[1]:
                axes.legend(fontsize=8)
            figure.savefig(image, format="png")
        return image.getvalue()

    return render


def _by_rank(axes: Any, values: Array, label: str = "") -> None:
    ranks = np.unique(np.geomspace(1, len(values), 400).round().astype(int))
    axes.plot(ranks, values[ranks - 1], label=label)
    axes.set(xscale="log", xlabel="rank by frequency")


@_plot
def frequencies(axes: Any, counts: Array) -> None:
    _by_rank(axes, counts)
    axes.set(yscale="log", ylabel="occurrences", title="Frequency")


@_plot
def subsampling(axes: Any, keep: Array) -> None:
    _by_rank(axes, keep)
    axes.set(ylim=(0, 1.05), ylabel="share of occurrences kept", title="Subsampling")


@_plot
def noise(axes: Any, probabilities: Array, frequencies: Array) -> None:
    _by_rank(axes, probabilities, "noise")
    _by_rank(axes, frequencies, "subsampled text")
    axes.set(yscale="log", ylabel="probability", title="Noise distribution")


@_plot
def code_lengths(axes: Any, lengths: Array) -> None:
    _by_rank(axes, lengths)
    axes.set(ylabel="branches from the root", title="Huffman code lengths")


@_plot
def losses(axes: Any, epochs: list[dict[str, float]]) -> None:
    axes.plot([e["epoch"] for e in epochs], [e["loss"] for e in epochs], ".-")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="epoch", ylabel="loss per pair", title="Training loss")


@_plot
def reliability(axes: Any, curves: dict[str, dict[str, list[float]]]) -> None:
    axes.plot([1e-4, 1], [1e-4, 1], ":", color="grey")
    for method, curve in curves.items():
        axes.plot(curve["predicted"], curve["observed"], ".-", label=NAMES[method])
    axes.set(xscale="log", yscale="log", xlim=(1e-4, 1), ylim=(1e-4, 1))
    axes.set(xlabel="predicted probability", ylabel="share that was real")
    axes.set(title=f"Reliability, at {NEGATIVES} noise pairs for each real one")


@_plot
def pmi(axes: Any, agreement: PmiAgreement) -> None:
    axes.scatter(agreement.counted, agreement.learnt, s=6, alpha=0.5)
    axes.axline((0, 0), slope=1, linestyle=":", color="grey")
    axes.set(xlabel="counted log p(c | w) / q(c)", ylabel="learnt")
    axes.set(title=f"Scores against counts (correlation {agreement.correlation:.2f})")


@_plot
def head_probabilities(axes: Any, probabilities: Array) -> None:
    axes.bar(np.arange(1, len(probabilities) + 1), np.sort(probabilities))
    axes.set(ylim=(0, 1), xlabel="relation", ylabel="share of heads replaced", title="Corruption")


@_plot
def search(
    axes: Any, trials: list[tuple[float, float, bool]], best: list[tuple[float, float]]
) -> None:
    minutes, scores, pruned = map(np.array, zip(*trials, strict=True))
    axes.step(*zip(*best, (minutes.max(), best[-1][1]), strict=True), where="post", color="grey")
    axes.scatter(minutes[~pruned], scores[~pruned], label="finished")
    axes.scatter(minutes[pruned], scores[pruned], marker="x", label="pruned")
    axes.set(xlabel="minutes", ylabel="score", title="Quality against time")
