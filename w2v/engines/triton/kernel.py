# mypy: disable-error-code="no-untyped-def"
"""The fused kernel: each program takes band tiles in turn, and does `TorchEngine.step` for each."""

import triton
import triton.language as tl

from w2v.engines.triton.gradients import logistic, sampled
from w2v.engines.triton.rows import add_to_rows, add_to_words, load_rows, product
from w2v.engines.triton.states import SPAN, input_words, pair_weights, scratch_rows, stage, unstage


@triton.jit
def _scores(states, state_rows, weights, lookups, rows, live, V: tl.constexpr):
    """[states, outputs], and the first block of columns of both sides."""
    is_state = scratch_rows(V)[1]
    x = load_rows(states, state_rows, is_state, 0, V)
    y = load_rows(weights.outputs, rows, live, 0, V)
    scores = product(x, tl.trans(y))
    for column in range(V.columns, V.dim, V.columns):
        scores += product(
            load_rows(states, state_rows, is_state, column, V),
            tl.trans(load_rows(weights.outputs, rows, live, column, V)),
        )
    if V.biased:
        bias = tl.load(weights.bias + rows, cache_modifier=".cg")
        scores += (bias - tl.load(lookups.log_noise + rows))[None, :]
    return scores, x, y


@triton.jit
def _moves(scores, pairs, rows, live, table_at, text, lookups, share, margin, V: tl.constexpr):
    """Minus the gradient in the scores, and the terms of the loss."""
    if V.tree:
        right = tl.load(lookups.branches + table_at, mask=live, other=0)[None, :]
        pairs = tl.where(live[None, :], pairs, 0.0)
        moves, losses = logistic(scores, pairs * right, pairs * (1 - right))
    else:
        is_target = tl.arange(0, V.outputs) < V.targets
        is_noise = live & ~is_target
        shares = tl.where(is_noise, share, 0.0)[None, :]
        if V.masks_session:
            masks = text.in_session + table_at[None, :] * SPAN + tl.arange(0, SPAN)[:, None]
            shares = tl.where(tl.load(masks, mask=is_noise[None, :], other=0), 0.0, shares)
        pairs = tl.where(is_target[None, :], pairs, 0.0)
        moves, losses = sampled(scores, pairs, shares, rows, is_noise, margin, V)
    return moves, losses


@triton.jit
def _step(
    weights, sums, text, lookups, scratch, totals, path_width, tile, level, rate, share, margin,
    V: tl.constexpr,
):  # fmt: skip
    """Trains a tile's states against a block of outputs.

    The outputs are the targets and then the noise, or a few levels of every target's path.
    Scores are x @ y.T, so for moves M the states x step by M @ y and the outputs y by M.T @ x.
    """
    slots = tl.arange(0, V.outputs)
    target_places = slots % SPAN if V.tree else tl.minimum(slots, V.targets - 1)
    targets = tl.load(text.words + tl.load(text.target_starts + tile) + target_places)
    if V.tree:
        live = level + slots // SPAN < tl.load(lookups.lengths + targets)
        table_at = targets.to(tl.int64) * path_width + level + slots // SPAN
        rows = tl.load(lookups.nodes + table_at, mask=live, other=0)
    else:
        live = slots < V.targets + V.noise
        table_at = tile * V.noise + slots - V.targets
        rows = tl.load(text.noise + table_at, live & (slots >= V.targets), other=targets)
    state_rows, is_state = scratch_rows(V)
    states = scratch.states
    if not V.staged:
        states, state_rows = weights.inputs, input_words(text, tile, V)

    scores, x, y = _scores(states, state_rows, weights, lookups, rows, live, V)
    pairs = pair_weights(text, tile, target_places, V)
    moves, losses = _moves(scores, pairs, rows, live, table_at, text, lookups, share, margin, V)

    # Rates come after the products, where they cannot underflow half precision.
    rates = rate * tl.load(lookups.output_damping + rows)
    for column in range(0, V.dim, V.columns):
        if V.dim > V.columns:  # a lone block is still at hand
            x = load_rows(states, state_rows, is_state, column, V)
            y = load_rows(weights.outputs, rows, live, column, V)
        steps = product(moves, y)
        if V.staged:
            add_to_rows(scratch.steps, state_rows, is_state, column, steps, V)
        else:
            add_to_words(sums.inputs, lookups, 0, state_rows, is_state, column, rate * steps, V)
        output_steps = rates[:, None] * product(tl.trans(moves), x)
        add_to_rows(sums.outputs, rows, live, column, output_steps, V)
    if V.biased:
        tl.atomic_add(sums.bias + rows, rates * tl.sum(moves, 0), live, sem="relaxed")

    counted = tl.where((slots < V.targets)[None, :] & (level == 0), pairs, 0.0)
    both = tl.sum(tl.sum(tl.join(losses, counted), 1), 0)
    tl.atomic_add(totals + tl.arange(0, 2), both, sem="relaxed")


@triton.jit(do_not_specialize=["bag_width", "path_width", "first", "end"])
def train_tiles(
    weights,  # `Weights` to read
    sums,  # `Weights` to add the steps to; the same in training, and a copy in a check
    text,  # `Tiles`
    lookups,  # `Lookups`
    scratch,  # `Scratch`
    totals,  # [programs, 2]: the loss and the pairs are added to these
    bag_width,  # of the tables of bags and of paths
    path_width,
    first,  # the tiles to train
    end,
    rate_from,
    rate_to,
    share,  # the negatives that one noise word counts as
    margin,
    V: tl.constexpr,
):
    tile = first + tl.program_id(0)
    while tile < end:
        rate = rate_from + (rate_to - rate_from) * (tile - first) / (end - first)
        if V.staged:
            stage(weights.inputs, scratch, lookups, bag_width, text, tile, V)
        level, levels = 0, 1
        if V.tree:
            targets = tl.load(text.words + tl.load(text.target_starts + tile) + tl.arange(0, SPAN))
            levels = tl.max(tl.load(lookups.lengths + targets))
        while level < levels:
            _step(
                weights, sums, text, lookups, scratch, totals + 2 * tl.program_id(0), path_width,
                tile, level, rate, share, margin, V,
            )  # fmt: skip
            level += V.outputs // SPAN
        if V.staged:
            unstage(sums.inputs, scratch, lookups, bag_width, text, tile, rate, V)
        tile += tl.num_programs(0)
