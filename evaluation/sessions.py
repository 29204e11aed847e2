"""Predicts the last item of each held-out session from those before it."""

from collections.abc import Callable
from itertools import islice

import numpy as np
from scipy import sparse

from evaluation.ranking import fair_rank, ranking_scores
from evaluation.scores import Score
from w2v.arrays import Array, row_blocks
from w2v.corpus.encoding import Corpus
from w2v.corpus.ids import BREAK
from w2v.corpus.tokens import Tokens
from w2v.corpus.vocabulary import Vocabulary
from w2v.model import Model
from w2v.placement import on_host

MOST_SESSIONS = 10_000
TOP = 10

Session = list[str]
Recommender = Callable[[list[str]], Array]  # from the known items so far to a merit for every item


def _questions(heldout: Tokens) -> list[Session]:
    sessions = sum(1 for session in heldout.lines() if len(session) > 1)
    step = max(1, -(-sessions // MOST_SESSIONS))
    return list(islice((s for s in heldout.lines() if len(s) > 1), 0, None, step))


def _measure(
    recommend: Recommender, vocabulary: Vocabulary, sessions: list[Session]
) -> dict[str, Score]:
    """Over the whole catalogue, but for the items so far: a user has those already.

    So a session that ends with a repeat is a miss for everyone, as is one with an unknown item.
    """
    index = vocabulary.index
    ranks, shown = np.full(len(sessions), np.inf), np.zeros(len(index), bool)
    for at, (*before, last) in enumerate(sessions):
        if known := [item for item in before if item in index]:
            merits = recommend(known)
            merits[vocabulary.ids(known)] = -np.inf
            shown[np.argpartition(-merits, min(TOP, len(merits)) - 1)[:TOP]] = True
            if last in index and last not in known:
                ranks[at] = fair_rank(merits, merits[index[last]])
    scores = ranking_scores(ranks)
    return {
        "hit_rate_10": scores["hits_10"],
        "mrr_10": scores["mrr_10"],
        "ndcg_10": scores["ndcg_10"],
        "catalogue_coverage": Score(1.0 * shown),
    }


def _transitions(corpus: Corpus) -> sparse.csr_array:
    size = len(corpus.vocabulary)
    counts = sparse.csr_array((size, size))
    for block in row_blocks(len(corpus.ids), 1):
        ids = corpus.ids[block.start : block.stop + 1]
        both = (ids[:-1] != BREAK) & (ids[1:] != BREAK)
        steps = (np.ones(both.sum()), (ids[:-1][both], ids[1:][both]))
        counts = counts + sparse.csr_array(steps, shape=(size, size))
    return counts


def session_scores(model: Model, heldout: Tokens) -> dict[str, Score]:
    def recommend(items: list[str]) -> Array:
        state, correction = model.context_state(items)
        return on_host(model.predictor.logits(state[None], correction)[0])

    return _measure(recommend, model.vocabulary, _questions(heldout))


def baseline_scores(corpus: Corpus, heldout: Tokens) -> dict[str, Score]:
    """Popularity, and a first-order Markov chain whose ties go by popularity."""
    popularity = corpus.vocabulary.counts / (corpus.vocabulary.counts.max() + 1)
    transitions, index = _transitions(corpus), corpus.vocabulary.index
    baselines: dict[str, Recommender] = {
        "popularity": lambda items: popularity.copy(),
        "markov": lambda items: transitions[[index[items[-1]]]].toarray()[0] + popularity,
    }
    sessions = _questions(heldout)
    return {
        f"{baseline}_{name}": score
        for baseline, recommend in baselines.items()
        for name, score in _measure(recommend, corpus.vocabulary, sessions).items()
    }
