"""Fits a correction where the closed form for p(word | one neighbour) falls short."""

import numpy as np

from w2v.arrays import Array, row_blocks
from w2v.corpus.encoding import Corpus
from w2v.model import Model
from w2v.pairs import Pairs, draw_pairs
from w2v.placement import on_host
from w2v.prediction import CLOSED_FORM, Correction, log_softmax

PAIRS = 3000
FEWEST_HELDOUT_PAIRS = 500
RIVALS = 1024  # words that stand in for the vocabulary in the softmax
WORTHWHILE_GAIN = 0.02  # nats a pair, over the closed form


def correction_for(model: Model, corpus: Corpus) -> Correction:
    """Maximum likelihood of held-out pairs. It tempers a model that has overfitted a small corpus.

    Three cases have no closed form, and make do with training pairs if need be: hinge only ranks,
    masking a session skews the noise, and CBOW never saw a lone word.
    """
    predictor, settings = model.predictor, model.predictor.settings
    if settings.architecture == "nnlm":
        return CLOSED_FORM
    needed = (
        predictor.objective.score == "rank"
        or settings.mask_session
        or settings.architecture == "cbow"
    )
    keep, window = np.exp(predictor.log_keep), settings.window or 1
    pairs = draw_pairs(corpus.heldout_ids, keep, window, PAIRS)
    if len(pairs.words) < FEWEST_HELDOUT_PAIRS:
        if not needed:
            return CLOSED_FORM
        pairs = draw_pairs(corpus.ids, keep, window, PAIRS)
    if len(pairs.words) == 0:
        return CLOSED_FORM
    correction, gain = _fit(_features(model, pairs))
    return correction if needed or gain > WORTHWHILE_GAIN else CLOSED_FORM


def _features(model: Model, pairs: Pairs) -> list[Array]:
    """What `scale` and `prior` multiply, as [pairs, the true neighbour and its rivals].

    Rivals are drawn by frequency, which makes the log frequency drop out of the softmax.
    """
    predictor, count = model.predictor, len(pairs.words)
    frequencies = np.exp(predictor.log_frequencies)
    candidates = np.empty((count, 1 + RIVALS), np.int64)
    evidence, random = np.empty(candidates.shape, np.float32), np.random.default_rng(0)
    for block in row_blocks(count, 1, cells=64):
        rivals = random.choice(len(frequencies), RIVALS, p=frequencies)
        candidates[block, 0], candidates[block, 1:] = pairs.neighbours[block], rivals
        words = np.append(rivals, pairs.neighbours[block])
        scores = on_host(predictor.raw_scores(model.weights["inputs"][pairs.words[block]], words))
        evidence[block] = np.column_stack([scores[:, RIVALS:].diagonal(), scores[:, :RIVALS]])
    prior = (predictor.log_noise - predictor.log_frequencies).astype(np.float32)
    return [predictor.evidence(evidence), prior[candidates]]


def _fit(features: list[Array]) -> tuple[Correction, float]:
    from scipy.optimize import minimize  # slow to import

    def loss_and_gradient(values: Array) -> tuple[float, list[float]]:
        log_p = log_softmax(float(values[0]) * features[0] + float(values[1]) * features[1])
        p = np.exp(log_p)
        gradient = [float((np.einsum("ij,ij->i", p, x) - x[:, 0]).mean()) for x in features]
        return -float(log_p[:, 0].mean(dtype=np.float64)), gradient

    best = minimize(loss_and_gradient, [0.7, 0.7], jac=True, bounds=[(0, 50), (-5, 5)], tol=1e-4)
    return Correction(scale=best.x[0], prior=best.x[1]), loss_and_gradient(np.ones(2))[0] - best.fun
