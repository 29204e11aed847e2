"""What must hold of a model before anyone depends on it. A failed check names cause and cure."""

from typing import NamedTuple

import numpy as np

from evaluation.leaderboard import counterpart, format_number
from evaluation.metrics import Score
from w2v.arrays import Array
from w2v.data.corpus import Corpus
from w2v.data.vocabulary import PHRASE_JOINER
from w2v.models.base import Model
from w2v.vectors.search import unit_rows

SAMPLE = 2000
MOST_IN_ONE_DIRECTION = 0.99
MOST_WORDS_LOST = 0.25
MOST_USES_LOST = 0.1  # of the champion's text


class Check(NamedTuple):
    name: str
    passed: bool
    finding: str


def check(name: str, passed: object, finding: str, cure: str) -> Check:
    return Check(name, bool(passed), finding if passed else f"{finding} {cure}".strip())


def finite(model: Model) -> Check:
    passed = all(np.isfinite(np.sum(array, dtype=np.float64)) for array in model.weights.values())
    finding = f"Its weights are {'' if passed else 'not '}finite."
    return check("finite", passed, finding, "Lower `learning_rate`.")


def not_collapsed(model: Model) -> Check:
    vectors = np.nan_to_num(unit_rows(model.vectors[:SAMPLE])).astype(np.float64)
    likeness = float(np.sum(vectors.mean(axis=0) ** 2)) if vectors.any() else 1.0
    finding = f"The mean cosine between its commonest vectors is {likeness:.2f}."
    cure = "They are all alike: add data, or raise `epochs`."
    return check("not_collapsed", likeness < MOST_IN_ONE_DIRECTION, finding, cure)


def unseen(model: Model, corpus: Corpus) -> Check:
    if not model.may_have_seen(corpus):
        return Check("unseen", True, "It was not trained on the held-out data.")
    finding = (
        "Its `warm_start` may have been trained on the held-out data, so it is not scored on it. "
        "If those vectors come from other data, add `warm_start_unrelated: true`. If they come "
        "from this corpus, use `warm_start: champion`."
    )
    return Check("unseen", False, finding)


def beats_baseline(scores: dict[str, Score]) -> Check:
    """Judges on validation, by the metrics that name a baseline to beat. One of them will do.

    A stronger baseline does not stop a model, but is named.
    """
    names = [name for name, score in scores.items() if score.metric.must_beat]
    own = [scores[name] for name in dict.fromkeys(counterpart(scores, n, True) for n in names)]
    if not (own := [score for score in own if np.isfinite(score.value)]):
        finding = "Nothing is held out to score it on. Add data, or raise `holdout`."
        return Check("beats_baseline", False, finding)
    baselines = own[0].baselines
    required = next((n for n in baselines if n == own[0].metric.must_beat), min(baselines))
    winning = [score for score in own if score.clear_lead(score.baselines[required]) > 0]
    score = (winning or own)[0]
    comparisons = [
        f"{score.compared_with(score.baselines[name])} the {name} baseline's "
        f"{format_number(score.baselines[name].value)}"
        for name in dict.fromkeys([required, score.strongest_baseline or required])
    ]
    finding = f"Its {score.name} of {format_number(score.value)} is {', and '.join(comparisons)}."
    cure = "It has learnt too little: check that the data is not scrambled, or add data."
    return check("beats_baseline", winning, finding, cure)


def keeps_vocabulary(model: Model, champion: Model, counts: Array, min_count: int) -> Check:
    """`counts` are those of the champion's words in today's whole corpus.

    A word is not lost if only `holdout` keeps it out, or if new cleaning rules drop or respell it.
    """
    lost = (model.vocabulary.ids(champion.words) < 0) & (counts < min_count)
    spellings = {word.casefold() for word in model.words} if lost.any() else set()
    for at in np.flatnonzero(lost & (counts == 0)).tolist():
        word = champion.words[at]
        text = word.replace(PHRASE_JOINER, " ") if champion.vocabulary.lexicon.phrases else word
        lost[at] = not all(token.casefold() in spellings for token in model.tokens(text))
    uses = champion.counts[lost].sum() / champion.counts.sum()
    passed = lost.mean() <= MOST_WORDS_LOST and uses <= MOST_USES_LOST
    finding = f"It lacks {lost.sum():,} of the champion's {len(lost):,} {model.kind.tokens}."
    if 2 * np.sum(counts[lost] >= champion.counts[lost]) > lost.sum():
        cure = f"They are as common as before, but `min_count` is {min_count}. Lower it."
    else:
        cure = "The source now has less of them: check it for missing or truncated files."
    return check("keeps_vocabulary", passed, finding, cure)


def no_worse(score: Score, champion: Score | None, whose: str = "the champion's") -> Check:
    """Compares on the questions that both answer."""
    if champion is None or len(champion.values) != len(score.values):
        finding = f"The champion has no {score.name} on the same questions to compare with."
        return Check("no_worse", False, finding)
    both = score.answers & champion.answers
    score, champion = score.only(both), champion.only(both)
    if not np.isfinite(score.value):
        finding = f"It and the champion answer too few of the same questions for {score.name}."
        return Check("no_worse", False, finding)
    finding = (
        f"Its {score.name} of {format_number(score.value)} is {score.compared_with(champion)} "
        f"{whose} {format_number(champion.value)}."
    )
    cure = "Check what has changed in the data or the settings."
    return check("no_worse", score.clear_lead(champion) >= 0, finding, cure)


def same_space(model: Model, champion: Model) -> Check:
    """Whether the model can be rotated so that vectors which services have stored stay valid."""
    kind, earlier = model.vocabulary.lexicon.kind, champion.vocabulary.lexicon.kind
    if (model.dim, kind) != (champion.dim, earlier):
        cause = f"It embeds {kind} in {model.dim} dimensions, and the champion {earlier} in "
        cause += str(champion.dim)
    elif not model.can_rotate:
        cause = "Its vectors cannot be rotated onto the champion's"
    elif model.kind.continues and not model.can_start_from(champion):
        cause = "It is another kind of model than the champion"
    elif not set(model.words) & set(champion.words):
        cause = f"It shares no {model.kind.token} with the champion"
    else:
        return Check("same_space", True, f"It has the champion's {model.dim} dimensions.")
    return Check("same_space", False, f"{cause}, so it would break stored vectors.")
