"""Hands a plan to the compiled kernel."""

import threading

import numpy as np

from w2v.arrays import Array
from w2v.data.ids import BREAK
from w2v.data.kind import kind_of
from w2v.engines.base import Engine
from w2v.engines.merging import merge_factors
from w2v.engines.numba.kernel import train_ids
from w2v.engines.numba.layout import STRETCH, Setup, Tile, new_tile
from w2v.engines.numba.registers import REGISTER_FLOATS
from w2v.engines.plan import WindowPlan
from w2v.engines.positions import step_positions
from w2v.sampling.huffman import NO_PATHS
from w2v.sampling.noise import NoiseTable
from w2v.sampling.subwords import NO_BAGS

# A negative is pushed away from all of a tile's inputs at once, and too large a push is noise.
MOST_INPUTS = 13
HOT_ROWS = 256
PORTION_FLOPS = 2e9  # some tens of milliseconds, so that Ctrl-C is answered at once


class NumbaEngine(Engine):
    row_multiple = REGISTER_FLOATS

    def __init__(self, plan: WindowPlan, weights: dict[str, Array]) -> None:
        self.weights, self.threads = weights, plan.threads
        self.portion = max(1, int(PORTION_FLOPS / plan.flops_per_window))
        self._first_rate = plan.learning_rate
        self._unordered = kind_of(plan.vocabulary).unordered
        hot = _hot_rows(plan)
        self.setup = _setup(plan, weights, hot)
        self._hot_rates = plan.hit_rates[1][hot]
        self._local, self._merging = threading.local(), threading.Lock()
        self.train(np.array([BREAK], np.int32), (0.0, 0.0), 0)  # compile before the clock starts

    @property
    def tile(self) -> Tile:
        if not hasattr(self._local, "tile"):
            self._local.tile = new_tile(self.setup)
        return self._local.tile

    def train(self, ids: Array, rates: tuple[float, float], seed: int) -> tuple[float, float]:
        if self._unordered:
            ids = _shuffled_within_lines(ids, seed)
        tile, dim = self.tile, self.weights["inputs"].shape[1]
        tile.merge_factors[:] = merge_factors(len(ids) * self._hot_rates, self.threads)
        positions, steps = tile.positions.reshape(2, -1, tile.positions.shape[1])[..., :dim]
        positions[:], steps[:] = self.weights.get("positions", 0), 0
        totals = train_ids(self.setup, tile, ids, np.empty_like(ids), rates, np.uint64(seed))
        if self.setup.positions and totals[1]:
            with self._merging, np.errstate(all="ignore"):  # the loop reports divergence
                share = rates[0] / self._first_rate
                step_positions(self.weights["positions"], steps, totals[1], share)
        return totals


def _shuffled_within_lines(ids: Array, seed: int) -> Array:
    """A window over a freshly shuffled basket is a uniform sample of the whole basket."""
    breaks = ids == BREAK
    places = np.cumsum(breaks) + np.random.default_rng(seed).uniform(0.1, 0.9, len(ids)) * ~breaks
    return ids[np.argsort(places)]


def _windows_per_tile(plan: WindowPlan) -> int:
    """Three windows that share their negatives touch a third as many random rows, and in skip-gram
    need a third less arithmetic. Wide windows put enough pairs on one negative as it is."""
    if not plan.objective.sampled:
        return 1
    return 3 if plan.pairs_per_window <= 6 else 2 if plan.pairs_per_window <= 11 else 1


def _hot_rows(plan: WindowPlan) -> slice:
    """The first words, or a tree's last nodes. Copies of more, or of inputs, cost quality."""
    rows = plan.shapes["outputs"][0]
    count = min(HOT_ROWS, rows // 100) if plan.threads > 1 else 0
    return slice(rows - count, rows) if plan.tree else slice(0, count)


def _setup(plan: WindowPlan, weights: dict[str, Array], hot: slice) -> Setup:
    settings, objective = plan.settings, plan.objective
    paths, bags = plan.tree.paths if plan.tree else NO_PATHS, plan.bags or NO_BAGS
    group = _windows_per_tile(plan)
    input_damping, output_damping = plan.damping(group * plan.threads)
    if plan.bags:
        input_damping = plan.damping(STRETCH * plan.threads)[0]
    output_damping[hot] = plan.damping(group)[1][hot]  # no other thread touches a copy
    row_bytes = weights["inputs"].strides[0]
    return Setup(
        inputs=weights["inputs"].ctypes.data,
        outputs=weights["outputs"].ctypes.data,
        row_bytes=row_bytes,
        first_hot=hot.start,
        hot_rows=hot.stop - hot.start,
        registers=row_bytes // (4 * REGISTER_FLOATS),
        bias=weights.get("bias", np.zeros(0, np.float32)),
        keep=_fixed_point(plan.keep),
        alias=_alias_table(plan.noise),
        log_noise=plan.log_noise,
        path_nodes=paths.nodes,
        path_branches=paths.branches,
        path_lengths=paths.lengths,
        bag_rows=bags.rows,
        bag_sizes=bags.sizes,
        input_damping=input_damping,
        output_damping=output_damping,
        damped=bool(min(input_damping.min(), output_damping.min()) < 1),
        loss=int(objective.loss),
        margin=plan.margin,
        window=plan.window,
        forwards=plan.forwards,
        negatives=plan.negatives,
        group=group,
        most_inputs=MOST_INPUTS,
        averages=settings.architecture == "cbow",
        positions=settings.position_weights,
        masks_target=objective.masks_target,
        masks_line=settings.mask_session,
    )


def _alias_table(noise: NoiseTable | None) -> Array:
    if noise is None:
        return np.zeros(0, np.uint64)
    return _fixed_point(noise.own).astype(np.uint64) << 32 | noise.alias.astype(np.uint64)


def _fixed_point(probabilities: Array) -> Array:
    return (probabilities * (2**32 - 1)).astype(np.uint32)
