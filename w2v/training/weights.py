"""The weights that a run starts from."""

import numpy as np

from w2v.arrays import Array, row_blocks
from w2v.errors import UserError
from w2v.model import Model
from w2v.training.plan import Plan

CACHE_LINE_FLOATS = 16


def aligned_rows(rows: int, columns: int, multiple: int) -> Array:
    """Zeros that start on a cache line, each row followed by padding up to a multiple."""
    width = -(-columns // multiple) * multiple
    memory = np.zeros(rows * width + CACHE_LINE_FLOATS, np.float32)
    start = -memory.ctypes.data // 4 % CACHE_LINE_FLOATS
    return memory[start : start + rows * width].reshape(rows, width)[:, :columns]


def initial_weights(plan: Plan, row_multiple: int) -> dict[str, Array]:
    weights = {
        name: aligned_rows(*shape, row_multiple) if len(shape) == 2 else np.zeros(shape, np.float32)
        for name, shape in plan.shapes.items()
    }
    random = np.random.default_rng(plan.settings.seed)

    def fill(matrix: Array, limit: float) -> None:
        for block in row_blocks(*matrix.shape):
            matrix[block] = (2 * random.random(matrix[block].shape, np.float32) - 1) * limit

    # Larger than the 1 / dim of word2vec.c, with which the first epoch is spent growing.
    fill(weights["inputs"], 1 / np.sqrt(max(plan.settings.dim, 25)))
    if "hidden" in weights:
        fill(weights["hidden"], np.sqrt(3 / len(weights["hidden"])))
    if "bias" in weights:
        weights["bias"][:] = np.log(plan.frequencies)
    return weights


def warm_start(weights: dict[str, Array], plan: Plan, earlier: Model) -> None:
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
    if plan.bags:
        ngrams = earlier.weights.get("ngrams")
        if ngrams is not None and len(ngrams) == len(inputs) - words:
            inputs[words:] = ngrams
        # A word's own row makes up the difference between its n-grams and its old vector.
        missing = earlier.weights["inputs"][old] - plan.bags.means(inputs)[new]
        inputs[new] += missing * plan.bags.sizes[new, None]
    else:
        inputs[new] = earlier.weights["inputs"][old]
    # Output rows mean the same only under the same objective, and a tree's change with the counts.
    before, now = earlier.settings, plan.settings
    alike = before and before.objective == now.objective and before.outputs_are_word_vectors
    if alike and now.outputs_are_word_vectors:
        for name in weights.keys() & {"outputs", "bias"}:
            weights[name][new] = earlier.weights[name][old]
