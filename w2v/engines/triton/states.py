# mypy: disable-error-code="no-untyped-def"
"""The architectures: from a tile's input words to its states, and from their steps back.

In plain skip-gram the states are rows of the input matrix. Where they are means, or meet several
blocks of outputs, a program stages them in its scratch rows and collects their steps there. So a
bag is gathered once and updated once.
"""

import triton
import triton.language as tl

from w2v.engines import band
from w2v.engines.triton.rows import add_to_words, load_rows, product, store_rows, word_vectors

SPAN = tl.constexpr(band.SPAN)


@triton.jit
def _radii(text, input_at, target_at, V: tl.constexpr):
    """For a row and a column of positions: how many of the radii from 1 to the window pair them."""
    distances = target_at - input_at if V.forwards else tl.abs(target_at - input_at)
    same_line = tl.load(text.lines + input_at) == tl.load(text.lines + target_at)
    paired = same_line & (distances > 0) & (distances <= V.window)
    return tl.where(paired, V.window + 1 - distances, 0).to(tl.float32)


@triton.jit
def _starts(text, tile):
    return tl.load(text.input_starts + tile), tl.load(text.target_starts + tile)


@triton.jit
def input_words(text, tile, V: tl.constexpr):
    """Skip-gram's, one for each state."""
    return tl.load(text.words + tl.load(text.input_starts + tile) + tl.arange(0, V.states))


@triton.jit
def _members(text, tile, first, V: tl.constexpr):
    """A block of CBOW's input words, whether each is in any mean, and [means, words] in which."""
    input_start, target_start = _starts(text, tile)
    places, input_at = tl.arange(0, SPAN), input_start + first + tl.arange(0, V.near)
    shrinks = tl.load(text.shrinks + tile * SPAN + places)
    radii = _radii(text, input_at[None, :], target_start + places[:, None], V)
    members = (radii > shrinks[:, None]).to(tl.float32)
    return tl.load(text.words + input_at), tl.max(members, 0) > 0, members


@triton.jit
def scratch_rows(V: tl.constexpr):
    """This program's rows of the scratch, and which of them hold a state."""
    places = tl.arange(0, V.states)
    return tl.program_id(0) * V.states + places, places < (SPAN if V.cbow else V.inputs)


@triton.jit
def pair_weights(text, tile, target_places, V: tl.constexpr):
    """[states, outputs]: the weight of each state's pair with the target of each output slot."""
    input_start, target_start = _starts(text, tile)
    places = tl.arange(0, V.states)
    if V.cbow:
        at = target_start + places
        line = tl.load(text.lines + at)
        has_context = line == tl.load(text.lines + at - 1)
        if not V.forwards:
            has_context |= line == tl.load(text.lines + at + 1)
        pairs = ((places[:, None] == target_places[None, :]) & has_context[:, None]).to(tl.float32)
    else:
        radii = _radii(
            text, input_start + places[:, None], target_start + target_places[None, :], V
        )
        pairs = tl.where((places < V.inputs)[:, None], radii / V.window, 0.0)
    return pairs


@triton.jit
def stage(inputs, scratch, lookups, bag_width, text, tile, V: tl.constexpr):
    """Writes the states into the scratch, and clears their steps."""
    rows, is_state = scratch_rows(V)
    for column in range(0, V.dim, V.columns):
        if V.cbow:
            states, sizes = tl.zeros((SPAN, V.columns), tl.float32), tl.zeros((SPAN,), tl.float32)
            for first in range(0, V.inputs, V.near):
                words, used, members = _members(text, tile, first, V)
                vectors = word_vectors(inputs, lookups, bag_width, words, used, column, V)
                states += product(members, vectors)
                sizes += tl.sum(members, 1)
            states /= tl.maximum(sizes, 1.0)[:, None]
        else:
            words = input_words(text, tile, V)
            states = word_vectors(inputs, lookups, bag_width, words, is_state, column, V)
        store_rows(scratch.states, rows, is_state, column, states, V)
        store_rows(scratch.steps, rows, is_state, column, tl.zeros_like(states), V)
    tl.debug_barrier()  # other threads of the program read these rows


@triton.jit
def unstage(inputs, scratch, lookups, bag_width, text, tile, rate, V: tl.constexpr):
    """Passes the collected steps on to the input matrix. A member gets its mean's whole step."""
    rows, is_state = scratch_rows(V)
    tl.debug_barrier()
    for column in range(0, V.dim, V.columns):
        steps = load_rows(scratch.steps, rows, is_state, column, V)
        if V.cbow:
            for first in range(0, V.inputs, V.near):
                words, used, members = _members(text, tile, first, V)
                own = rate * product(tl.trans(members), steps)
                add_to_words(inputs, lookups, bag_width, words, used, column, own, V)
        else:
            words = input_words(text, tile, V)
            add_to_words(inputs, lookups, bag_width, words, is_state, column, rate * steps, V)
    tl.debug_barrier()  # before the next tile clears them
