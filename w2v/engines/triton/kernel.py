# mypy: disable-error-code="no-untyped-def"
"""One kernel draws, gathers, scores and updates. Each program is a cursor walking the text."""

import triton
import triton.language as tl

from w2v.objectives import Loss

LOGISTIC, SOFTMAX, BPR = (tl.constexpr(int(x)) for x in (Loss.LOGISTIC, Loss.SOFTMAX, Loss.BPR))


@triton.jit
def draw(seed, centre, own, alias, words, window, OUTPUTS: tl.constexpr):
    """The radius of the window at `centre`, and a noise word for each output slot."""
    slots = tl.arange(0, OUTPUTS)
    pick, coin, reach, _ = tl.randint4x(seed, centre * OUTPUTS + slots)
    word = ((pick.to(tl.uint32).to(tl.uint64) * words) >> 32).to(tl.int32)
    keeps_own = tl.uint_to_uniform_float(coin) < tl.load(own + word)
    radius = 1 + tl.sum(tl.where(slots == 0, (reach.to(tl.int32) & 0xFFFFFF) % window, 0))
    return radius, tl.where(keeps_own, word, tl.load(alias + word))


@triton.jit
def _softplus(x):
    return tl.maximum(x, 0.0) + tl.log(1.0 + tl.exp(-tl.abs(x)))


@triton.jit
def _steps_and_losses(scores, is_target, live, margin, LOSS: tl.constexpr):
    """From [inputs, outputs] scores: minus the gradient, and each input's loss."""
    labels = is_target.to(tl.float32)
    target = tl.sum(scores * labels, axis=1)
    if LOSS == LOGISTIC:
        steps = (labels - tl.sigmoid(scores)) * live
        losses = tl.sum((_softplus(scores) - labels * scores) * live, axis=1)
    elif LOSS == SOFTMAX:
        scores = tl.where(live > 0, scores, float("-inf"))
        peak = tl.max(scores, axis=1)
        odds = tl.exp(scores - peak[:, None])
        normaliser = tl.sum(odds, axis=1)
        steps = labels - odds / normaliser[:, None]
        losses = tl.log(normaliser) + peak - target
    else:
        lead, negative = scores - target[:, None], live * (1.0 - labels)
        if LOSS == BPR:
            slopes, penalties = tl.sigmoid(lead), _softplus(lead)
        else:
            penalties = tl.maximum(lead + margin, 0.0)
            slopes = (penalties > 0).to(tl.float32)
        steps = labels * tl.sum(slopes * negative, axis=1)[:, None] - slopes * negative
        losses = tl.sum(penalties * negative, axis=1)
    return steps, losses


@triton.jit
def _columns(matrix, rows, used, start, DIM: tl.constexpr, COLUMNS: tl.constexpr):
    """Pointers to a block of columns of some rows, and which of them are real."""
    columns = start + tl.arange(0, COLUMNS)
    pointers = matrix + rows.to(tl.int64)[:, None] * DIM + columns[None, :]
    return pointers, used[:, None] & (columns < DIM)[None, :]


@triton.jit(do_not_specialize=["first", "end", "steps", "seed", "words"])
def train_cursors(
    inputs,  # [words, DIM]
    outputs,  # [words, DIM]
    bias,  # [words], if BIASED
    ids,  # [positions], padded with a window of breaks
    lines,  # [positions]; -1 at a break
    own,  # [words]: the alias table
    alias,
    log_noise,  # [words]
    input_damping,
    output_damping,
    totals,  # [cursors, 2] float64: loss and pairs
    first,  # centres run from here
    end,
    steps,  # for each cursor
    seed,
    words,
    rate_from,
    rate_to,
    margin,
    WINDOW: tl.constexpr,
    NEGATIVES: tl.constexpr,
    DIM: tl.constexpr,
    INPUTS: tl.constexpr,  # these three are powers of two, and at least 16 for tl.dot
    OUTPUTS: tl.constexpr,
    COLUMNS: tl.constexpr,
    LOSS: tl.constexpr,
    AVERAGES: tl.constexpr,
    BIASED: tl.constexpr,
    MASKS_TARGET: tl.constexpr,
):
    cursor = tl.program_id(0)
    places, slots = tl.arange(0, INPUTS), tl.arange(0, OUTPUTS)
    offsets = places - WINDOW + (places >= WINDOW).to(tl.int32)
    loss, pairs = tl.zeros((), tl.float64), tl.zeros((), tl.float64)
    start = first + cursor * steps
    centre = start
    while centre < tl.minimum(start + steps, end):
        rate = rate_from + (rate_to - rate_from) * (centre - start) / steps
        radius, noise = draw(seed, centre, own, alias, words, WINDOW, OUTPUTS)
        line, target = tl.load(lines + centre), tl.load(ids + centre)
        within = tl.abs(offsets) <= tl.where(line >= 0, radius, 0)
        present = within & (tl.load(lines + centre + offsets, mask=within, other=-1) == line)
        context = tl.load(ids + centre + offsets, mask=present, other=0)
        counted = present.to(tl.float32)
        count = tl.sum(counted)

        rows = tl.where(slots == 0, target, noise)
        live = slots <= NEGATIVES
        if MASKS_TARGET:
            live = live & ((slots == 0) | (rows != target))

        if count > 0:
            scores = tl.zeros((INPUTS, OUTPUTS), tl.float32)
            for column in range(0, DIM, COLUMNS):
                x_at, x_real = _columns(inputs, context, present, column, DIM, COLUMNS)
                y_at, y_real = _columns(outputs, rows, live, column, DIM, COLUMNS)
                # Past the first-level cache, which other programs' atomics do not refresh.
                x = tl.load(x_at, mask=x_real, other=0.0, cache_modifier=".cg")
                y = tl.load(y_at, mask=y_real, other=0.0, cache_modifier=".cg")
                scores += tl.dot(x, tl.trans(y))
            share = 1.0
            if AVERAGES:  # the score of a mean is the mean of the scores
                share = 1.0 / count
                scores = tl.broadcast_to(share * tl.sum(scores, axis=0)[None, :], scores.shape)
            if BIASED:
                shift = tl.load(bias + rows, mask=live, other=0.0, cache_modifier=".cg")
                scores += (shift - tl.load(log_noise + rows, mask=live, other=0.0))[None, :]

            weights = live.to(tl.float32)[None, :]
            moves, losses = _steps_and_losses(scores, (slots == 0)[None, :], weights, margin, LOSS)
            loss += (share * tl.sum(losses * counted)).to(tl.float64)
            pairs += (share * count).to(tl.float64)
            moves *= rate * counted[:, None]
            # Each word of a mean gets the mean's whole step, as in word2vec.c.
            x_moves = moves * tl.load(input_damping + context)[:, None]
            y_moves = share * moves * tl.load(output_damping + rows, mask=live, other=0.0)[None, :]

            for column in range(0, DIM, COLUMNS):
                x_at, x_real = _columns(inputs, context, present, column, DIM, COLUMNS)
                y_at, y_real = _columns(outputs, rows, live, column, DIM, COLUMNS)
                x = tl.load(x_at, mask=x_real, other=0.0, cache_modifier=".cg")
                y = tl.load(y_at, mask=y_real, other=0.0, cache_modifier=".cg")
                tl.atomic_add(x_at, tl.dot(x_moves, y), mask=x_real, sem="relaxed")
                tl.atomic_add(y_at, tl.dot(tl.trans(y_moves), x), mask=y_real, sem="relaxed")
            if BIASED:
                tl.atomic_add(bias + rows, tl.sum(y_moves, axis=0), mask=live, sem="relaxed")
        centre += 1
    tl.store(totals + 2 * cursor, loss)
    tl.store(totals + 2 * cursor + 1, pairs)
