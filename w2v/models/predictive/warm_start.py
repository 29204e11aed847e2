"""Starting from an earlier model's weights."""

import numpy as np

from w2v.arrays import Array
from w2v.engines.plan import WindowPlan
from w2v.engines.settings import WindowTraining
from w2v.errors import UserError
from w2v.models.base import Model


def warm_start(weights: dict[str, Array], plan: WindowPlan, earlier: Model) -> None:
    """Known words take their vectors from `earlier`; new words keep their random ones."""
    if earlier.dim != plan.settings.dim:
        raise UserError(
            f"The `warm_start` vectors have {earlier.dim} dimensions and `dim` is "
            f"{plan.settings.dim}. Set `dim: {earlier.dim}`, or remove `warm_start`."
        )
    found = earlier.vocabulary.ids(plan.vocabulary.words)
    new = np.flatnonzero(found >= 0)
    if len(new) == 0:
        raise UserError("The `warm_start` vectors share no word with this corpus. Remove it.")
    old, inputs, words = found[new], weights["inputs"], len(plan.vocabulary)
    before, now = earlier.settings, plan.settings
    if plan.bags:
        ngrams = earlier.weights.get("ngrams")
        alike = isinstance(before, WindowTraining) and before.ngram_lengths == now.ngram_lengths
        if ngrams is not None and alike and (len(inputs) - words) % len(ngrams) == 0:
            # Among twice as many buckets, an n-gram is in its old one or that many further on.
            inputs[words:] = np.tile(ngrams, ((len(inputs) - words) // len(ngrams), 1))
        # A word's own row makes up the difference between its n-grams and its old vector.
        missing = earlier.weights["inputs"][old] - plan.bags.means(inputs)[new]
        inputs[new] += missing * plan.bags.sizes[new, None]
    else:
        inputs[new] = earlier.weights["inputs"][old]
    # Output rows mean the same only under the same objective, and a tree's change with the counts.
    alike = isinstance(before, WindowTraining) and before.objective == now.objective
    if alike and before.outputs_are_word_vectors and now.outputs_are_word_vectors:
        for name in weights.keys() & {"outputs", "bias"}:
            weights[name][new] = earlier.weights[name][old]
