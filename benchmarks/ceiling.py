"""The most that a card could train: a kernel that only gathers and adds to the tiles' rows."""

import time

import torch
import triton
import triton.language as tl

from w2v.data.corpus import Corpus
from w2v.engines.plan import WindowPlan
from w2v.engines.torch.tiles import cut_into_tiles
from w2v.engines.triton.engine import WARPS, TritonEngine
from w2v.engines.triton.rows import add_to_rows, add_to_words, load_rows, word_vectors


@triton.jit
def touch_rows(inputs, outputs, text, lookups, bag_width, INPUTS: tl.constexpr, V: tl.constexpr):
    tile, places, slots = tl.program_id(0), tl.arange(0, INPUTS), tl.arange(0, V.outputs)
    used, live = places < V.inputs, slots < V.targets + V.noise
    words = tl.load(text.words + tl.load(text.input_starts + tile) + places)
    targets = tl.load(text.words + tl.load(text.target_starts + tile) + slots, slots < V.targets, 0)
    noise_at = text.noise + tile * V.noise + slots - V.targets
    rows = tl.load(noise_at, live & (slots >= V.targets), other=targets)
    for column in range(0, V.dim, V.columns):
        x = word_vectors(inputs, lookups, bag_width, words, used, column, V)
        y = load_rows(outputs, rows, live, column, V)
        add_to_words(inputs, lookups, bag_width, words, used, column, 1e-9 * x, V)
        add_to_rows(outputs, rows, live, column, 1e-9 * y, V)


def ceiling(corpus: Corpus, plan: WindowPlan) -> float:
    """Words a second over one portion, with no limit on the tiles in flight."""
    engine = TritonEngine(plan, plan.initial_weights())
    ids = engine.tables.integers(corpus.ids[: engine.portion])
    tiles, weights, variant = cut_into_tiles(engine.tables, ids, 0), engine.weights, engine.variant
    weights["outputs"].normal_()  # zeros can move faster than real numbers
    tensors = weights["inputs"], weights["outputs"], tiles, engine.lookups
    sizes = engine.lookups.bag_rows.shape[1], triton.next_power_of_2(variant.inputs)
    seconds = []
    for _ in range(5):  # the median leaves out the first, which compiles
        started = time.perf_counter()
        touch_rows[(tiles.size,)](
            *tensors, *sizes, variant.as_constants(), num_warps=WARPS, enable_fp_fusion=True
        )
        weights["outputs"][0, 0].item()
        seconds.append(time.perf_counter() - started)
    return len(ids) / torch.tensor(seconds).median().item()
