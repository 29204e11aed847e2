"""Repeats the draws that the fused kernel makes for one window."""

import triton
import triton.language as tl

from w2v.engines.triton.kernel import draw


@triton.jit(do_not_specialize=["seed", "centre", "window"])
def replay(out, seed, centre, own, alias, words, window, OUTPUTS: tl.constexpr):
    radius, noise = draw(seed, centre, own, alias, words, window, OUTPUTS)
    slots = tl.arange(0, OUTPUTS)
    tl.store(out + slots, tl.where(slots == 0, radius, noise))
