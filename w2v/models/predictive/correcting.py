"""Fits a correction to the question that a model serves, and keeps it only where it helps."""

from typing import NamedTuple

import numpy as np

from w2v.arrays import Array, row_blocks
from w2v.data.corpus import Corpus, encoded
from w2v.data.ids import BREAK
from w2v.data.kind import kind_of
from w2v.data.questions import NO_WORD, Questions, spread_sample
from w2v.models.correction import CLOSED_FORM, Correction
from w2v.models.predictive.model import PredictiveModel
from w2v.placement import largest, on_host

QUESTIONS = 3000  # and twice as many for a recommender, whose hits are rare
FEWEST_QUESTIONS = 200
# A sample of words stands in for the vocabulary in the softmax. To find the top of a list of
# recommendations, a far larger one is scored and then thinned out.
CANDIDATES, SCORED_ITEMS = 1024, 16_384
THINNED = 256
TOP = 10
WORTHWHILE_GAIN = 0.02  # nats a question, over the closed form
# Each number's least and greatest value, and a unit in which it matters as much as the others.
RANGES = {
    "scale": (0, 50, 1),
    "prior": (-5, 5, 1),
    "sharpness": (0.01, 50, 1),
    "seen": (-20, 20, 20),
}


class Trials(NamedTuple):
    """Each is [questions, candidates], with the right answer first."""

    sharpness: Array  # the logits so far. Each of these four is what that number multiplies.
    scale: Array
    prior: Array
    seen: Array
    log_weights: Array  # how many words of the vocabulary a candidate stands for

    def logits(self, correction: Correction) -> Array:
        logits = self.sharpness.copy()
        for name, default in CLOSED_FORM:
            if change := getattr(correction, name) - default:
                logits += np.float32(change) * getattr(self, name)
        return logits


def validation_questions(corpus: Corpus, keep: Array, window: int, count: int) -> Questions:
    """Up to `count` questions of the validation part, in the ids of the vocabulary."""
    kind, vocabulary = kind_of(corpus.vocabulary), corpus.vocabulary
    tokens = corpus.held_out("validation")
    if not kind.recommends:
        ids = np.concatenate([[BREAK], *encoded(tokens, vocabulary)])
        return kind.questions(ids, keep, window, count)
    asked = kind.questions(tokens.ids, keep, window, count).translated(tokens.words, vocabulary)
    # An unknown item is a miss, and so nearly always is the rarest.
    asked.targets[asked.targets == NO_WORD] = len(vocabulary) - 1
    return asked.only(asked.known)


def fit_correction(model: PredictiveModel, corpus: Corpus, needed: bool) -> Correction:
    """Maximises the likelihood of validation questions. It tempers a model that has overfitted.

    A correction that is `needed` has no closed form to fall back on, and makes do with training
    questions if too few are held out.
    """
    predictor, kind, window = model.predictor, model.kind, model.settings.window or 1
    keep = np.exp(predictor.log_keep)
    questions = validation_questions(corpus, keep, window, QUESTIONS * (1 + kind.recommends))
    if needed and len(questions.targets) < FEWEST_QUESTIONS:
        questions = kind.questions(spread_sample(corpus.ids), keep, window, QUESTIONS)
    if len(questions.targets) < (1 if needed else FEWEST_QUESTIONS):
        return CLOSED_FORM

    random, blocks = np.random.default_rng(0), row_blocks(len(questions.targets), 1, cells=64)
    parts = (_trials(model, questions.only(b), random) for b in blocks)
    trials = Trials(*map(np.concatenate, zip(*parts, strict=True)))
    if kind.recommends:
        return _for_recommending(trials, needed, model.vocabulary.lexicon.repeats)
    correction, gain = _fit(trials, ["scale", "prior"])
    return correction if needed or gain > WORTHWHILE_GAIN else CLOSED_FORM


def _for_recommending(trials: Trials, needed: bool, repeats: bool) -> Correction:
    """First the order of the items, which must not get worse, and then the top ten's chances."""
    barred = trials.seen & (not repeats)
    order = _fit(trials, ["scale", "prior", "seen"])[0]
    order = order if repeats else order.model_copy(update={"seen": 0.0})
    before, after = (_reciprocal_ranks(trials, each, barred) for each in (CLOSED_FORM, order))
    if (leads := after - before).mean() <= leads.std() / np.sqrt(len(leads)):  # its standard error
        order = CLOSED_FORM
    trials = trials._replace(sharpness=trials.logits(order))
    names = ["sharpness"] if repeats else ["sharpness", "seen"]
    chances, gain = fit_top_chances(trials, barred, names)
    seen = chances.seen + chances.sharpness * order.seen
    helps = needed or gain * len(barred) > len(names)  # more than fitting noise would gain
    return (
        order.model_copy(update={"sharpness": chances.sharpness, "seen": seen}) if helps else order
    )


def fit_top_chances(trials: Trials, barred: Array, names: list[str]) -> tuple[Correction, float]:
    """Fits only the outcome: the first, another of the top ten, a barred one, or any other."""
    offered = np.where(barred | np.isinf(trials.log_weights), -np.inf, trials.sharpness)
    on_top = offered >= np.sort(offered)[:, -TOP:][:, :1]
    outcomes = np.where(barred, -1, 1 * on_top + (offered == offered.max(axis=1, keepdims=True)))
    return _fit(trials, names, outcomes == outcomes[:, :1])


def _trials(model: PredictiveModel, questions: Questions, random: np.random.Generator) -> Trials:
    """The candidates are every word if there are few, and else are drawn by frequency."""
    contexts, targets, _ = questions
    predictor, recommends = model.predictor, model.kind.recommends
    frequencies = np.exp(predictor.log_frequencies)
    total, size = len(frequencies), SCORED_ITEMS if recommends else CANDIDATES
    everyone = total <= size
    others = np.arange(total) if everyone else random.choice(total, size, p=frequencies)
    scores = on_host(model.raw_scores(contexts, np.append(others, targets)))
    scores = np.column_stack([scores[:, len(others) :].diagonal(), scores[:, : len(others)]])
    words = np.column_stack([targets, np.broadcast_to(others, (len(targets), len(others)))])

    log_frequencies = predictor.log_frequencies[words]
    log_weights = 0 * log_frequencies if everyone else -np.log(size) - log_frequencies
    if everyone:  # the right answer must not count twice
        log_weights[np.arange(len(targets)), 1 + targets] = -np.inf
    evidence, offsets = predictor.evidence(scores), predictor.log_noise[words]
    logits, seen = evidence + offsets, np.zeros(words.shape, bool)
    if recommends:  # sessions are asked about as they are, and text as it was subsampled
        logits -= predictor.log_keep[words]
        seen = np.array([np.isin(*pair) for pair in zip(words, contexts, strict=True)])
    prior = offsets - log_frequencies
    logits, prior, log_weights = (a.astype(np.float32) for a in (logits, prior, log_weights))
    return thinned(Trials(logits, evidence, prior, seen, log_weights))


def thinned(trials: Trials) -> Trials:
    """Keeps the answer, the seen and the likeliest candidates, and a sample of the rest."""
    (questions, width), stride = trials.seen.shape, trials.seen.shape[1] // THINNED
    if stride <= 2:
        return trials
    priority = np.where(trials.seen, np.inf, trials.sharpness)
    likeliest, least = largest(priority[:, 1:], THINNED)
    rest = np.arange(1 + stride // 2, width, stride)
    order = np.column_stack(
        [np.zeros(questions, int), 1 + likeliest, np.tile(rest, (questions, 1))]
    )
    kept = Trials(*(np.take_along_axis(array, order, 1) for array in trials))
    weights = np.where(priority[:, rest] < least[:, -1:], np.log(stride), -np.inf)
    kept.log_weights[:, 1 + THINNED :] += weights
    return kept


def _reciprocal_ranks(trials: Trials, correction: Correction, barred: Array) -> Array:
    """Of each right answer, within the top ten of the items that are not barred."""
    logits, new = trials.logits(correction), ~barred
    ahead = np.sum(np.exp(trials.log_weights), axis=1, where=new & (logits > logits[:, :1]))
    return new[:, 0] * (ahead < TOP) / (1 + ahead)


def _fit(trials: Trials, names: list[str], right: Array | None = None) -> tuple[Correction, float]:
    """The best values for these numbers, and their gain in log-likelihood for each question.

    `right` marks the candidates that count as the answer, if that is more than the first.
    """
    from scipy.optimize import minimize  # slow to import

    features = [getattr(trials, name) for name in names]
    lowest, highest, units = np.array([RANGES[name] for name in names]).T

    def correction(values: Array) -> Correction:
        return Correction(**dict(zip(names, (units * values).tolist(), strict=True)))

    def log_total(logits: Array) -> Array:
        """The mean log-sum-exp, and its slope in each number: that feature's expectation."""
        peaks = logits.max(axis=1)
        odds = np.exp(logits - peaks[:, None])
        totals = odds.sum(axis=1)
        slopes = [np.einsum("ij,ij->i", odds, x[:, : odds.shape[1]]) / totals for x in features]
        return np.array([np.log(totals) + peaks, *slopes], np.float64).mean(axis=1)

    def loss_and_gradient(values: Array) -> tuple[float, Array]:
        logits = trials.logits(correction(values)) + trials.log_weights
        answers = logits[:, :1] if right is None else np.where(right, logits, -np.inf)
        loss, *slopes = log_total(logits) - log_total(answers)
        return loss, units * slopes

    start = np.array([getattr(CLOSED_FORM, name) for name in names]) / units
    bounds = np.column_stack([lowest / units, highest / units])
    best = minimize(loss_and_gradient, 0.7 * start, jac=True, bounds=bounds, tol=1e-5)
    return correction(best.x), loss_and_gradient(start)[0] - best.fun
