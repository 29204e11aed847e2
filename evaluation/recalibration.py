"""Can a model's probabilities be trusted? Raw scores against corrected ones, on held-out pairs.

Two questions are put. Which word is the neighbour? That gives perplexity. Is this pair real, among
50 drawn from the noise for each real one? That gives log loss, Brier score and calibration error.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel
from scipy.special import expit
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from evaluation.calibration import calibration_measures, reliability
from evaluation.heldout import HeldOut, log_normalisers
from evaluation.pmi import PmiAgreement, pmi_agreement
from w2v.arrays import Array
from w2v.corpus.encoding import Corpus
from w2v.model import Model
from w2v.placement import on_host
from w2v.prediction import CLOSED_FORM

NEGATIVES = 50
FEWEST_PAIRS = 100
BANDS = ("frequent", "middling", "rare")  # by the first word; each holds about a third of the pairs
NAMES = {
    "baseline": "Word frequency alone",
    "raw": "Raw scores",
    "closed_form": "Closed form",
    "platt": "Platt",
    "isotonic": "Isotonic",
    "corrected": "What predict gives",
}


class Analysis(BaseModel):
    measures: dict[str, dict[str, dict[str, float]]] = {}  # band or "all", then method, then name
    reliability: dict[str, dict[str, list[float]]] = {}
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
    surprise: dict[str, Array]
    log_normalisers: Array


def _run_trials(model: Model, heldout: HeldOut, places: Array) -> _Trials:
    predictor, unigram = model.predictor, heldout.unigram(model)
    log_q = model.weights.get("log_noise", np.log(unigram))
    noise = np.random.default_rng(0).choice(len(log_q), (len(heldout), NEGATIVES), p=np.exp(log_q))
    log_kq = np.log(NEGATIVES) + log_q
    corrections = {"closed_form": CLOSED_FORM, "corrected": model.correction}
    if model.correction == CLOSED_FORM:
        del corrections["corrected"]
    odds = {method: np.zeros((len(heldout), 1 + NEGATIVES)) for method in ("raw", *corrections)}
    surprise = {method: np.zeros(len(heldout)) for method in ("baseline", "raw", *corrections)}
    offsets = {method: heldout.offsets(model, each) for method, each in corrections.items()}
    normalisers = np.zeros(len(heldout))
    for block in heldout.blocks(model):
        words = np.column_stack([block.targets, noise[block.pairs]])
        cells = block.rows[:, None], words
        for method, correction in corrections.items():
            logits = predictor.evidence(block.scores, correction) + offsets[method]
            log_p = on_host(logits[cells])
            log_z = log_normalisers(logits)[block.rows]
            log_p = log_p - log_z[:, None]
            odds[method][block.pairs] = log_p - log_kq[words]
            surprise[method][block.pairs] = -log_p[:, 0]
            if method == "closed_form":
                normalisers[block.pairs] = log_z
        raw = on_host(block.scores[cells])
        odds["raw"][block.pairs] = raw - predictor.training_offsets[words]
        surprise["raw"][block.pairs] = log_normalisers(block.scores)[block.rows] - raw[:, 0]
        surprise["baseline"][block.pairs] = -np.log(unigram[block.targets])
    # The closed form is exact at s + log k + log q, for the text at the training rate.
    rates = np.exp(predictor.log_frequencies + heldout.log_keep(model) - predictor.log_keep).sum()
    shift = np.log(predictor.normalising_constant / rates)
    odds.setdefault("corrected", odds["closed_form"])
    surprise.setdefault("corrected", surprise["closed_form"])
    return _Trials(
        {method: values[places] for method, values in odds.items()},
        {method: values[places] for method, values in surprise.items()},
        normalisers[places] + shift,
    )


def _cross_fitted(raw: Array, outcomes: Array, halves: Array) -> dict[str, Array]:
    """Each half is scored by what was fitted on the other."""
    fitted = {"platt": np.zeros(raw.shape), "isotonic": np.zeros(raw.shape)}
    for half in (halves, ~halves):
        x, y, asked = raw[~half].ravel(), outcomes[~half].ravel(), raw[half].ravel()
        platt = LogisticRegression(C=1e6, solver="newton-cholesky").fit(x[:, None], y)
        isotonic = IsotonicRegression(out_of_bounds="clip").fit(x, y)
        fitted["platt"][half] = platt.predict_proba(asked[:, None])[:, 1].reshape(-1, raw.shape[1])
        fitted["isotonic"][half] = isotonic.predict(asked).reshape(-1, raw.shape[1])
    return fitted


def analyse(model: Model, heldout: HeldOut, corpus: Corpus) -> Analysis:
    if model.settings is None or model.settings.architecture == "nnlm":
        return Analysis(advice="This model does not score pairs of neighbours: see its evaluation.")
    places, firsts, _ = heldout.known(model)
    if len(places) < FEWEST_PAIRS:
        return Analysis(
            advice="Too little is held out to check the probabilities: raise `holdout`."
        )
    trials = _run_trials(model, heldout, places)
    outcomes = np.broadcast_to(np.arange(1 + NEGATIVES) == 0, trials.odds["raw"].shape)
    probabilities = {
        "baseline": np.full(outcomes.shape, 1 / (1 + NEGATIVES)),
        **{method: expit(odds) for method, odds in trials.odds.items()},
        **_cross_fitted(trials.odds["raw"], outcomes, np.arange(len(places)) < len(places) // 2),
    }
    thirds = np.array_split(np.argsort(firsts, kind="stable"), len(BANDS))
    measures: dict[str, dict[str, dict[str, float]]] = {}
    for band, rows in {
        "all": np.arange(len(places)),
        **dict(zip(BANDS, thirds, strict=True)),
    }.items():
        measures[band] = {
            method: calibration_measures(
                probabilities[method][rows].ravel(), outcomes[rows].ravel()
            )
            for method in NAMES
        }
        for method, surprise in trials.surprise.items():
            measures[band][method]["perplexity"] = float(np.exp(min(700, surprise[rows].mean())))
    percentiles = np.exp(np.minimum(np.percentile(trials.log_normalisers, [5, 50, 95]), 700))
    return Analysis(
        measures=measures,
        reliability={
            method: reliability(probabilities[method].ravel(), outcomes.ravel())
            for method in ("raw", "corrected", "platt", "isotonic")
        },
        normaliser=dict(zip(("p5", "median", "p95"), percentiles.tolist(), strict=True)),
        pmi=pmi_agreement(model, corpus),
        advice=_advice(measures["all"], fitted=model.correction != CLOSED_FORM),
    )


def _advice(measures: dict[str, dict[str, float]], fitted: bool) -> str:
    corrected, baseline, raw = (measures[m]["perplexity"] for m in ("corrected", "baseline", "raw"))
    if corrected >= baseline:
        return (
            "Use this model for similarity only: even corrected, its perplexity of "
            f"{corrected:,.0f} is no better than word frequency alone ({baseline:,.0f}). "
            "It needs more text."
        )
    advice = (
        f"Use `predict`, which applies the {'fitted' if fitted else 'closed-form'} correction: "
        f"perplexity is {corrected:,.0f}, against {raw:,.0f} for raw scores and {baseline:,.0f} "
        "for word frequency alone."
    )
    best = min(("platt", "isotonic"), key=lambda method: measures[method]["log_loss"])
    if measures[best]["log_loss"] < 0.98 * measures["corrected"]["log_loss"]:
        advice += f" To tell real pairs from noise, {NAMES[best]} scaling does better still."
    return advice
