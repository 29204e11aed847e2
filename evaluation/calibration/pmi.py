"""Do the scores mean what theory says? Learnt against counted log p(c | w) / q(c).

For negative sampling the learnt side is s + log k. At noise exponent 1 without subsampling, the
counted side is pointwise mutual information.
"""

import numpy as np
from pydantic import BaseModel

from w2v.data.corpus import Corpus
from w2v.data.questions import draw_pairs
from w2v.models.predictive.model import PredictiveModel
from w2v.placement import on_host

PAIRS = 600_000
FIRST_WORDS = 200
FEWEST_COUNTS = 10  # rarer pairs that happen to be seen overstate their probability
SHOWN = 600


class PmiAgreement(BaseModel):
    correlation: float
    slope: float
    mean_gap: float
    counted: list[float]
    learnt: list[float]


def pmi_agreement(model: PredictiveModel, corpus: Corpus) -> PmiAgreement | None:
    """Over the frequent pairs of the commonest words, in the training text."""
    predictor, size = model.predictor, len(model.words)
    keep, window = np.exp(predictor.log_keep), predictor.settings.window or 1
    pairs = draw_pairs(corpus.ids, keep, window, PAIRS, model.kind.forwards)
    words = pairs.contexts[:, 0]
    common = words < min(FIRST_WORDS, (1 << 24) // size)
    keys = words[common].astype(np.int64) * size + pairs.targets[common]
    keys, counts = np.unique(keys, return_counts=True)
    firsts, seconds = np.divmod(keys[counts >= FEWEST_COUNTS], size)
    if len(firsts) < 10:
        return None
    log_q = model.weights.get("log_noise", predictor.log_frequencies)[seconds]
    counted = np.log(counts[counts >= FEWEST_COUNTS] / np.bincount(words)[firsts]) - log_q
    scores = predictor.raw_scores(model.weights["inputs"][: firsts.max() + 1])[firsts, seconds]
    log_p = predictor.evidence(on_host(scores)) + predictor.log_noise[seconds]
    learnt = log_p + np.log(predictor.normalising_constant) - log_q
    if np.ptp(counted) == 0 or np.ptp(learnt) == 0:
        return None
    shown = np.random.default_rng(0).permutation(len(counted))[:SHOWN]
    return PmiAgreement(
        correlation=np.corrcoef(counted, learnt)[0, 1],
        slope=np.polyfit(counted, learnt, 1)[0],
        mean_gap=(learnt - counted).mean(),
        counted=counted[shown].round(3).tolist(),
        learnt=learnt[shown].round(3).tolist(),
    )
