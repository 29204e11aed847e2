"""Can a model's probabilities be trusted? Raw scores against corrected ones, on the test part.

Two questions are put. Which word is the neighbour, or the next item? That gives perplexity. Is this
answer real, among 50 drawn from the noise for each real one? That gives log loss, Brier score and
calibration error.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from pydantic import BaseModel

from evaluation.calibration.links import link_advice
from evaluation.calibration.measures import calibration_measures, reliability
from evaluation.calibration.pmi import PmiAgreement, pmi_agreement
from evaluation.calibration.scaling import isotonic, platt
from evaluation.tasks.heldout import Block, HeldOut
from evaluation.tasks.ranking import log_totals
from w2v.arrays import Array
from w2v.data.corpus import Corpus
from w2v.models.base import Model
from w2v.models.correction import CLOSED_FORM, log_softmax
from w2v.models.predictive.model import PredictiveModel
from w2v.placement import Placed, map_blocks, on_host, placed
from w2v.sampling.huffman import log_sigmoid

NEGATIVES = 50
FEWEST_PAIRS = 100
BANDS = ("frequent", "middling", "rare")  # thirds of the pairs, by the last given word
NAMES = {
    "baseline": "Frequency alone",
    "raw": "Raw scores",
    "closed_form": "Closed form",
    "platt": "Platt",
    "isotonic": "Isotonic",
    "corrected": "Corrected",
}


class Analysis(BaseModel):
    measures: dict[str, dict[str, dict[str, float]]] = {}  # band or "all", then method, then name
    reliability: dict[str, dict[str, list[float]]] = {}
    band_reliability: dict[str, dict[str, dict[str, list[float]]]] = {}
    # The probability that goes to each band of answers: "real", "raw" and "corrected".
    shares: dict[str, list[float]] = {}
    band_sizes: list[int] = []  # the words in each of those bands
    normaliser: dict[str, float] = {}  # percentiles; 1 is exact
    pmi: PmiAgreement | None = None
    advice: str

    def metrics(self) -> dict[str, float]:
        metrics = {
            f"{name}_{method}" if band == "all" else f"{band}_words/{name}_{method}": value
            for band, methods in self.measures.items()
            for method, measures in methods.items()
            for name, value in measures.items()
        }
        metrics |= {f"normaliser_{name}": value for name, value in self.normaliser.items()}
        if self.pmi:
            metrics |= {"pmi_correlation": self.pmi.correlation, "pmi_slope": self.pmi.slope}
        return metrics


@dataclass
class _Trials:
    """Each known pair, in column 0, with its noise words. `odds` are logits of being real."""

    odds: dict[str, Array]
    losses: dict[str, Array]  # negative log-likelihoods
    log_normalisers: Array
    shares: dict[str, list[float]]
    band_sizes: list[int]


def _bands_of_answers(log_frequencies: Array) -> list[slice]:
    """The vocabulary, from its commonest word on, in three parts that are about equally likely."""
    cuts = np.searchsorted(np.cumsum(np.exp(log_frequencies)), [1 / 3, 2 / 3]) + 1
    edges = np.unique([0, *cuts.clip(max=len(log_frequencies)), len(log_frequencies)]).tolist()
    return [slice(start, stop) for start, stop in pairwise(edges)]


def _run_trials(model: PredictiveModel, held_out: HeldOut) -> _Trials:
    predictor, asked = model.predictor, held_out.questions.known
    log_unigram = log_softmax(np.log(model.counts) + held_out.log_keep)
    log_q = model.weights.get("log_noise", log_unigram)
    noise = np.random.default_rng(0).choice(len(log_q), (len(asked), NEGATIVES), p=np.exp(log_q))
    log_kq, log_keep = np.log(NEGATIVES) + log_q, placed(held_out.log_keep, model.card)
    corrections = {"closed_form": CLOSED_FORM, "corrected": model.correction}
    if model.correction == CLOSED_FORM:
        del corrections["corrected"]
    odds = {method: np.zeros((len(asked), 1 + NEGATIVES)) for method in ("raw", *corrections)}
    losses = {method: np.zeros(len(asked)) for method in ("baseline", "raw", *corrections)}
    normalisers, bands = np.zeros(len(asked)), _bands_of_answers(log_unigram)
    masses = {method: np.zeros((len(asked), len(bands))) for method in ("raw", *corrections)}

    def normalise(method: str, logits: Placed, block: Block) -> Array:
        """Each question's log-normaliser. Its parts tell where the probability goes."""
        parts = np.column_stack([log_totals(logits[:, band]) for band in bands])[block.rows]
        total = np.logaddexp.reduce(parts, axis=1)
        masses[method][block.places] = np.exp(parts - total[:, None])
        return total

    def run(block: Block) -> None:
        places, contexts, rows, targets = block
        scores = model.raw_scores(contexts)
        words = np.column_stack([targets, noise[places]])
        raw = on_host(scores[rows[:, None], words])
        odds["raw"][places] = raw - predictor.training_offsets[words]
        losses["raw"][places] = normalise("raw", scores, block) - raw[:, 0]
        for method, correction in corrections.items():
            own = scores if correction == model.correction else 1 * scores  # the last needs no copy
            logits = predictor.logits(own, contexts, correction)
            logits += log_keep
            log_p = on_host(logits[rows[:, None], words])
            log_z = normalise(method, logits, block)
            log_p = log_p - log_z[:, None]
            odds[method][places], losses[method][places] = log_p - log_kq[words], -log_p[:, 0]
            if method == "closed_form":
                normalisers[places] = log_z
        losses["baseline"][places] = -log_unigram[targets]

    map_blocks(run, held_out.blocks(asked), model.card)
    shares = {method: each[asked].mean(axis=0) for method, each in masses.items()}
    # The closed form is exact at s + log k + log q, for the text at the training rate.
    rates = np.exp(predictor.log_frequencies + held_out.log_keep - predictor.log_keep).sum()
    odds.setdefault("corrected", odds["closed_form"])
    losses.setdefault("corrected", losses["closed_form"])
    answers = held_out.questions.targets[asked]
    shares["real"] = np.array([np.mean((b.start <= answers) & (answers < b.stop)) for b in bands])
    shares.setdefault("corrected", shares["closed_form"])
    return _Trials(
        {method: values[asked] for method, values in odds.items()},
        {method: values[asked] for method, values in losses.items()},
        normalisers[asked] + np.log(predictor.normalising_constant / rates),
        {method: shares[method].tolist() for method in ("real", "raw", "corrected")},
        [band.stop - band.start for band in bands],
    )


def _cross_fitted(raw: Array, outcomes: Array, halves: Array) -> dict[str, Array]:
    """Each half is scored by what was fitted on the other."""
    fitted = {"platt": np.zeros(raw.shape), "isotonic": np.zeros(raw.shape)}
    for half in (halves, ~halves):
        for fit, probabilities in zip((platt, isotonic), fitted.values(), strict=True):
            probabilities[half] = fit(raw[~half].ravel(), outcomes[~half].ravel())(raw[half])
    return fitted


def analyse(model: Model, corpus: Corpus) -> Analysis:
    """Measures on the test part, which nothing was fitted to."""
    if model.may_have_seen(corpus):
        return Analysis(advice="Its probabilities cannot be checked on data that it may have seen.")
    if model.task == "link":
        return Analysis(advice=link_advice(model, corpus))
    if not isinstance(model, PredictiveModel) or model.task != model.kind.task:
        return Analysis(
            advice="This model's scores have no correction to check: see its evaluation."
        )
    held_out = HeldOut.of(corpus, "test", model.vocabulary)
    firsts = held_out.questions.contexts[held_out.questions.known, -1]
    if len(firsts) < FEWEST_PAIRS:
        return Analysis(
            advice="Too little is held out to check the probabilities: raise `holdout`."
        )
    trials = _run_trials(model, held_out)
    outcomes = np.broadcast_to(np.arange(1 + NEGATIVES) == 0, trials.odds["raw"].shape)
    probabilities = {
        "baseline": np.full(outcomes.shape, 1 / (1 + NEGATIVES)),
        **{method: np.exp(log_sigmoid(odds)) for method, odds in trials.odds.items()},
        **_cross_fitted(trials.odds["raw"], outcomes, np.arange(len(firsts)) < len(firsts) // 2),
    }
    thirds = np.array_split(np.argsort(firsts, kind="stable"), len(BANDS))
    measures: dict[str, dict[str, dict[str, float]]] = {}
    for band, rows in zip(("all", *BANDS), (np.arange(len(firsts)), *thirds), strict=True):
        real = outcomes[rows].ravel()
        measures[band] = {
            m: calibration_measures(probabilities[m][rows].ravel(), real) for m in NAMES
        }
        for method, losses in trials.losses.items():
            measures[band][method]["perplexity"] = float(np.exp(min(700, losses[rows].mean())))
    percentiles = np.exp(np.minimum(np.percentile(trials.log_normalisers, [5, 50, 95]), 700))
    return Analysis(
        measures=measures,
        reliability={
            method: reliability(probabilities[method].ravel(), outcomes.ravel())
            for method in ("raw", "corrected", "platt", "isotonic")
        },
        band_reliability={
            band: {
                method: reliability(probabilities[method][rows].ravel(), outcomes[rows].ravel())
                for method in ("raw", "corrected")
            }
            for band, rows in zip(BANDS, thirds, strict=True)
        },
        shares=trials.shares,
        band_sizes=trials.band_sizes,
        normaliser=dict(zip(("p5", "median", "p95"), percentiles.tolist(), strict=True)),
        pmi=pmi_agreement(model, corpus) if model.scores_pairs else None,
        advice=_advice(measures["all"], fitted=model.correction != CLOSED_FORM),
    )


def _advice(measures: dict[str, dict[str, float]], fitted: bool) -> str:
    corrected, baseline, raw = (measures[m]["perplexity"] for m in ("corrected", "baseline", "raw"))
    if corrected >= baseline:
        return (
            "Do not rely on this model's probabilities: even corrected, its perplexity of "
            f"{corrected:,.0f} is no better than frequency alone ({baseline:,.0f}). Its ranking "
            "may still be good. Add data, or in case it overfits, lower `epochs`."
        )
    if abs(corrected - raw) < 0.01 * raw:
        return (
            f"The correction hardly changes its perplexity of {corrected:,.0f}, against "
            f"{baseline:,.0f} for frequency alone."
        )
    if corrected > raw:
        return (
            f"The correction that `predict` applies does not help here: perplexity is "
            f"{corrected:,.0f}, against {raw:,.0f} for raw scores and {baseline:,.0f} for "
            "frequency alone."
        )
    advice = (
        f"Use `predict`, which applies the {'fitted' if fitted else 'closed-form'} correction: "
        f"perplexity is {corrected:,.0f}, against {raw:,.0f} for raw scores and {baseline:,.0f} "
        "for frequency alone."
    )
    best = min(("platt", "isotonic"), key=lambda method: measures[method]["log_loss"])
    if measures[best]["log_loss"] < 0.98 * measures["corrected"]["log_loss"]:
        advice += f" To tell real pairs from noise, {NAMES[best]} scaling does better still."
    return advice
