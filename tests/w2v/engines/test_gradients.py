"""Each engine's steps against float64 autograd, on lines of several lengths with real windows."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from tests.corpora import plan_of
from tests.w2v.engines.engines import ENGINES, cases
from tests.w2v.engines.textbook import band_windows, expected_step, numba_stretches
from w2v.data.ids import BREAK
from w2v.data.vocabulary import Lexicon, Vocabulary
from w2v.engines import positions
from w2v.engines.band import SPAN
from w2v.engines.objectives import OBJECTIVES, Objective
from w2v.engines.torch.devices import first_line
from w2v.engines.torch.tiles import cut_into_tiles
from w2v.vectors.search import unit_rows

# So few words make rows repeat in every tile, and the last ones lie deep in the tree.
VOCABULARY = Vocabulary(
    ["aa", "ab", "abc", "b", "c", "d", "bc"], np.array([130, 64, 32, 16, 8, 4, 3])
)
RATE, SEED = 0.1, 5
ARCHITECTURES = ("skipgram", "cbow")


def step_numba(engine, plan, lines, ids):
    loss, pairs = engine.train(ids, (RATE, RATE), SEED)
    return loss, pairs, numba_stretches(engine, plan, lines, SEED), engine.setup.group


def step_band(engine, plan, lines, ids):
    tiles = cut_into_tiles(engine.tables, engine.tables.integers(ids), SEED)
    if plan.settings.engine == "torch":
        totals = engine.step(tiles, RATE)
    else:
        engine.read = {name: weight.clone() for name, weight in engine.weights.items()}
        totals = engine.train_tiles(tiles, (RATE, RATE)).sum(0)
    return *totals.tolist(), [[band_windows(engine.band, plan, lines, tiles)]], plan.batch_size


def check_step(place, settings, lengths=(3, 1, 19, 2), prepare=lambda weights: None, kind="text"):
    random = np.random.default_rng(0)
    lines = [random.integers(len(VOCABULARY), size=length).tolist() for length in lengths]
    batch = {} if place["engine"] == "numba" else {"batch_size": SPAN}
    settings = {"window": 3, "dim": 13, "subsample": 0, "threads": 1} | place | batch | settings
    plan = plan_of(replace(VOCABULARY, lexicon=Lexicon(kind=kind)), **settings)
    weights = plan.initial_weights()
    for array in weights.values():
        array[...] = random.normal(size=array.shape) * 0.7 / plan.settings.dim**0.25
        array[...] = array.astype(np.float16)  # so that rounding seldom crosses the hinge
    prepare(weights)
    start = {name: array.astype(np.float64) for name, array in weights.items()}
    ids = np.concatenate([[*line, BREAK] for line in lines])
    engine = plan.engine(weights, corpus=None)
    step = step_numba if place["engine"] == "numba" else step_band
    loss, pairs, stretches, in_flight = step(engine, plan, lines, ids.astype(np.int32))

    expected, totals = start, np.zeros(2)
    for tiles in stretches:
        # Bags are read once for a stretch, and position weights once for a call.
        held = {"inputs": expected["inputs"]} if plan.bags else {}
        held |= {name: start[name] for name in start.keys() & {"positions"}}
        for windows in filter(None, tiles):
            read = expected | held
            stepped, own_totals = expected_step(plan, read, windows, RATE, in_flight)
            expected = {name: expected[name] + stepped[name] - read[name] for name in read}
            totals += own_totals
    if "positions" in start:
        windows = pairs if place["engine"] == "numba" else SPAN * -(-sum(lengths) // SPAN)
        direction = unit_rows(expected["positions"] - start["positions"]) * plan.settings.dim**0.5
        size = positions.RATE * windows**0.5 * RATE / plan.learning_rate
        expected["positions"] = unit_rows((start["positions"] + size * direction).T).T
        expected["positions"] *= (2 * plan.window) ** 0.5
    tolerance = 2e-3 if place["engine"] == "triton" else 1e-4  # it multiplies in half precision
    np.testing.assert_allclose([loss, pairs], totals, rtol=tolerance)
    for name, array in engine.host_weights().items():
        largest = np.abs(expected[name] - start[name]).max()
        assert largest > 0
        rounding = 5e-5  # of a float32 weight that hundreds of steps are added to
        np.testing.assert_allclose(
            array, expected[name], rounding, tolerance * largest, err_msg=name
        )


@pytest.mark.parametrize(
    ("place", "settings"),
    cases(
        [
            {"architecture": architecture, "objective": name, "subwords": subwords}
            for architecture in ARCHITECTURES
            for name in OBJECTIVES
            for subwords in (False, True)
        ]
        + [
            {"architecture": architecture, "objective": name, "mask_session": True}
            for architecture in ARCHITECTURES
            for name in ("bpr", "hinge")
        ]
        + [{"architecture": "nnlm", "objective": name} for name in OBJECTIVES if name != "hinge"]
    ),
)
def test_each_combination(place, settings):
    check_step(place, settings)


@pytest.mark.parametrize(
    ("place", "settings"),
    cases(
        [
            {"dim": 1, "negatives": 1, "window": 1, "objective": "nce"},
            {"dim": 100, "negatives": 6, "window": 5},
            {"dim": 105, "negatives": 17, "objective": "sampled_softmax", "architecture": "cbow"},
            {"dim": 301, "negatives": 40, "objective": "bpr", "window": 2},
            {"dim": 33, "negatives": 128, "objective": "sampled_logistic", "architecture": "cbow"},
            {"dim": 129, "objective": "hierarchical_softmax", "subwords": True},
            {"dim": 1024, "architecture": "cbow"},
        ]
    ),
)
def test_awkward_sizes(place, settings):
    check_step(place, settings, lengths=(2, 15))


@pytest.mark.parametrize(
    ("place", "settings"),
    cases(
        [
            {"window": 9, "objective": "hinge"},
            {"window": 24, "objective": "hierarchical_softmax"},
            {"window": 25, "objective": "hierarchical_softmax"},
            {"window": 25, "objective": "bpr", "mask_session": True},
            {"window": 1000, "objective": "sampled_softmax"},
            {"window": 33, "objective": "sampled_logistic", "subwords": True},
            {"window": 33, "architecture": "cbow", "subwords": True},
            {"window": 1000, "architecture": "cbow"},
        ],
        ENGINES[1:],
    ),
)
def test_wide_windows_in_band_tiles(place, settings):
    check_step(place, settings, lengths=(2, 35, 1))


@pytest.mark.parametrize(
    ("place", "settings"),
    cases(
        [
            {"architecture": architecture, "objective": name, "negatives": negatives}
            for architecture in ARCHITECTURES
            for name, negatives in (("sampled_softmax", 5), ("hierarchical_softmax", None))
        ]
    ),
)
def test_sessions_are_predicted_forwards(place, settings):
    check_step(place, settings, kind="sessions")


@pytest.mark.parametrize(
    ("place", "settings"),
    cases([{"subwords": False}, {"subwords": True, "min_n": 2, "max_n": 2}], ENGINES[:-1]),
)
@pytest.mark.parametrize("kind", ["text", "sessions"])
def test_position_weights(place, settings, kind, monkeypatch):
    monkeypatch.setattr(positions, "RATE", 0.05)  # so that its step stands out from rounding
    settings = {"architecture": "cbow", "position_weights": True} | (
        settings if kind == "text" else {}
    )
    check_step(place, settings, kind=kind)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_windows_reach_across_the_stretches_of_subwords(architecture):
    settings = {"architecture": architecture, "subwords": True, "window": 2}
    check_step({"engine": "numba"}, settings, lengths=(101,))


@pytest.mark.parametrize("place", ENGINES)
def test_a_pair_that_scores_far_below_zero_gets_its_full_gradient(place):
    def opposed(weights):
        weights["inputs"][:], weights["outputs"][:] = 1, -7

    check_step(place, {"dim": 1}, lengths=(3,), prepare=opposed)


@pytest.mark.parametrize("place", ENGINES)
def test_a_loss_that_an_engine_does_not_know_is_an_error(place, monkeypatch):
    monkeypatch.setitem(OBJECTIVES, "novel", Objective(99, 0.05))
    with pytest.raises(Exception) as caught:  # noqa: PT011 (each compiler has its own kind)
        check_step(place, {"objective": "novel"})
    assert re.search("has no (such )?loss", first_line(caught.value))


def test_row_arithmetic_at_both_register_widths():
    """LLVM lowers either width to what the host has, so any machine can check both."""
    program = """
import numba, numpy as np
from llvmlite import ir
from w2v.engines.numba import lanes, registers, rows
for floats, strips in registers.STRIPS_BY_WIDTH.items():
    for each in (registers, rows):
        each.REGISTER_FLOATS, each.REGISTER = floats, ir.VectorType(lanes.F32, floats)
        each.ZERO, each.STRIPS = ir.Constant(each.REGISTER, None), strips
    @numba.njit
    def both(inputs, outputs, scores, rates, registers):
        rows.set_dots(scores, inputs, 0, 3, outputs, 4, registers)
        rows.add_sums(outputs, rates, 1, 3, scores, inputs, 3, registers)
    matrix = np.random.default_rng(0).normal(size=(7, 240)).astype(np.float32)
    dots, out = matrix[:3] @ matrix[3:].T, np.zeros((3, 4), np.float32)
    summed = matrix[4:] + 0.5 * dots.T[1:] @ matrix[:3]
    addresses = matrix.ctypes.data + 960 * np.arange(7)
    both(addresses[:3], addresses[3:], out, np.full(4, 0.5, np.float32), 240 // floats)
    print(np.allclose(out, dots, atol=1e-4) and np.allclose(matrix[4:], summed, atol=1e-3))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["True"] * 2
    )
