"""One step of each engine against float64 autograd. Five words make rows repeat in every tile."""

import subprocess
import sys

import numpy as np
import pytest
import torch

from tests.w2v.engines.engines import ENGINES
from w2v.corpus.ids import BREAK
from w2v.corpus.vocabulary import Vocabulary
from w2v.engines.choice import engine_class, unsupported
from w2v.engines.torch.losses import tile_loss
from w2v.engines.torch.tiles import pick_outputs, pick_windows
from w2v.objectives import OBJECTIVES, Loss
from w2v.settings import Training
from w2v.training.plan import Plan
from w2v.training.weights import initial_weights

VOCABULARY = Vocabulary(["aa", "ab", "abc", "b", "c"], np.array([50, 20, 10, 5, 5]))
RATE = 0.1


def outputs_of(plan, target, negatives, line):
    if plan.tree:
        nodes, branches, lengths = (table[target] for table in plan.tree.paths)
        return nodes[:lengths].tolist(), branches[:lengths].tolist(), [True] * lengths
    if not plan.objective.sampled:
        return list(range(5)), [word == target for word in range(5)], [True] * 5
    masked = line if plan.settings.mask_session else [target] * plan.objective.masks_target
    return (
        [target, *negatives],
        [1] + [0] * len(negatives),
        [True] + [n not in masked for n in negatives],
    )


def expected_step(plan, weights, windows, line, in_flight):
    """`windows` are (context, target, negatives). Members of a mean get its whole gradient."""
    leaves = {
        n: torch.tensor(w, dtype=torch.float64, requires_grad=True) for n, w in weights.items()
    }

    def mean(vectors):
        return vectors.mean(0).detach() + vectors.sum(0) - vectors.sum(0).detach()

    def vector(word):
        rows = plan.bags.rows[word, : plan.bags.sizes[word]].tolist() if plan.bags else [word]
        return mean(leaves["inputs"][rows])

    loss = 0
    for context, target, negatives in windows:
        rows, labels, live = outputs_of(plan, target, negatives, line)
        states = torch.stack([vector(word) for word in context])
        states = mean(states)[None] if plan.settings.architecture == "cbow" else states
        scores = states @ leaves["outputs"][rows].T
        if "bias" in leaves:
            scores = scores + leaves["bias"][rows]
            if plan.noise:
                scores = scores - torch.tensor(
                    np.log(plan.negatives * plan.noise.probabilities[rows])
                )
        labels, live = torch.tensor(labels, dtype=torch.float64), torch.tensor(live)
        loss = loss + tile_loss(plan.objective.loss, scores, labels, live, plan.margin).sum()
    loss.backward()
    inputs, outputs = plan.damping(in_flight)
    damping = {"inputs": inputs[:, None], "outputs": outputs[:, None], "bias": outputs}
    return {
        n: w - RATE * damping[n] * leaves[n].grad.numpy() for n, w in weights.items()
    }, loss.item()


def neighbours(line, centre, radius):
    return line[max(0, centre - radius) : centre] + line[centre + 1 : centre + radius + 1]


def step_numba(engine, plan, line):
    """Three words are one tile; under a tree they are three tiles, one after the other."""
    loss, _ = engine.train(np.array([*line, BREAK], np.int32), (RATE, RATE), 5)
    negatives = engine.tile.output_rows[3 : 3 + plan.negatives].tolist()
    windows = [(neighbours(line, at, 1), line[at], negatives) for at in range(3)]
    return loss, [[window] for window in windows] if plan.tree else [windows], engine.job.group


def step_torch(engine, plan, line):
    text = engine.tables.subsampled(np.array([*line, BREAK], np.int32), 5)
    batch = pick_windows(engine.tables, text, torch.arange(1, 5, device=engine.device))
    outputs = pick_outputs(engine.tables, text, batch)
    loss = engine.step(batch, outputs, RATE)[0].item()
    negatives = outputs.rows[:, 1:].tolist() if plan.noise else [[]] * 3
    return (
        loss,
        [[(neighbours(line, at, 1), line[at], negatives[at]) for at in range(3)]],
        plan.batch_size,
    )


def step_triton(engine, plan, line):
    from tests.w2v.engines.triton_draws import replay
    from w2v.engines.triton.engine import constants

    tables, slots = engine.tables, constants(plan)["OUTPUTS"]
    loss, _ = engine.launch(
        tables.subsampled(np.array([*line, BREAK], np.int32), 5), 2, 3, (RATE, RATE), 7
    )
    drawn = torch.zeros(slots, dtype=torch.int32, device=engine.device)
    replay[(1,)](drawn, 7, 2, tables.own, tables.alias, 5, 1, slots)
    radius, *negatives = drawn[: 1 + plan.negatives].tolist()
    return loss, [[(neighbours(line, 1, radius), line[1], negatives)]], plan.batch_size


def check_step(place, line=(0, 2, 0), prepare=lambda weights: None, **settings):
    if place["engine"] != "numba":
        settings["batch_size"] = 16
    plan = Plan.of(VOCABULARY, Training(window=1, subsample=0, **place, **settings))
    if setting := unsupported(place["engine"], plan):
        pytest.skip(f"{place['engine']} refuses {setting}")
    kind, random = engine_class(place["engine"]), np.random.default_rng(0)
    weights = initial_weights(plan, kind.row_multiple)
    for array in weights.values():
        array[...] = random.normal(size=array.shape) / plan.settings.dim**0.25
    prepare(weights)
    expected = {name: array.astype(np.float64) for name, array in weights.items()}
    engine = kind(plan, weights)
    step = {"numba": step_numba, "torch": step_torch, "triton": step_triton}[place["engine"]]
    loss, batches, in_flight = step(engine, plan, list(line))
    expected_loss = 0
    for windows in batches:
        expected, batch_loss = expected_step(plan, expected, windows, line, in_flight)
        expected_loss += batch_loss
    # A card multiplies in TF32, which keeps three digits.
    tolerance = 5e-3 if place == {"engine": "triton", "device": "cuda"} else 5e-5
    assert loss == pytest.approx(expected_loss, rel=tolerance)
    for name, array in engine.host_weights().items():
        np.testing.assert_allclose(array, expected[name], atol=tolerance, err_msg=name)


@pytest.mark.parametrize("place", ENGINES)
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_each_objective(place, architecture, objective):
    check_step(place, architecture=architecture, objective=objective, dim=13)


@pytest.mark.parametrize("place", ENGINES)
@pytest.mark.parametrize(("dim", "negatives"), [(1, 1), (100, 6), (105, 17), (301, 40)])
@pytest.mark.parametrize("objective", ["nce", "sampled_softmax", "bpr"])
def test_odd_sizes(place, dim, negatives, objective):
    check_step(place, line=(1, 4, 3), dim=dim, negatives=negatives, objective=objective)


@pytest.mark.parametrize("place", ENGINES)
@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_subwords(place, architecture):
    check_step(place, line=(1, 2, 1), architecture=architecture, subwords=True, dim=9)


@pytest.mark.parametrize("place", ENGINES)
def test_a_session_is_masked_from_its_negatives(place):
    check_step(place, objective="bpr", mask_session=True, negatives=20, dim=9)


@pytest.mark.parametrize("place", ENGINES)
def test_a_pair_that_scores_far_below_zero_gets_its_full_gradient(place):
    def opposed(weights):
        weights["inputs"][:], weights["outputs"][:] = 1, -7

    check_step(place, prepare=opposed, dim=1)


def test_the_losses_have_their_textbook_values():
    scores, labels = torch.tensor([1.0, 0.5, -2, 9]), torch.tensor([1.0, 0, 0, 0])
    live, log_sigmoid = torch.tensor([True, True, True, False]), lambda x: -np.log1p(np.exp(-x))
    textbook = {
        Loss.LOGISTIC: -log_sigmoid(1) - log_sigmoid(-0.5) - log_sigmoid(2),
        Loss.SOFTMAX: -np.log(np.e / np.exp([1, 0.5, -2]).sum()),
        Loss.BPR: -log_sigmoid(0.5) - log_sigmoid(3),
        Loss.HINGE: 0.5,
    }
    for loss, value in textbook.items():
        assert tile_loss(loss, scores, labels, live, margin=1).item() == pytest.approx(value)


def test_row_arithmetic_at_both_register_widths():
    """LLVM lowers either width to what the host has, so any machine can check both."""
    program = """
import numba, numpy as np
from llvmlite import ir
from w2v.engines.numba import lanes, rows
for floats in (8, 16):
    rows.REGISTER_FLOATS, rows.REGISTER = floats, ir.VectorType(lanes.F32, floats)
    rows.ZERO = ir.Constant(rows.REGISTER, None)
    @numba.njit
    def both(addresses, out, registers):
        lanes.store(out, 0, rows.dots(addresses[8], addresses, 0, registers))
        rows.add_weighted(addresses[8], addresses, out, 8, registers)
    matrix = np.random.default_rng(0).normal(size=(9, 240)).astype(np.float32)
    dots, out = matrix[:8] @ matrix[8], np.zeros(8, np.float32)
    summed = matrix[8] + dots @ matrix[:8]
    both(matrix.ctypes.data + 960 * np.arange(9), out, 240 // floats)
    print(np.allclose(out, dots, atol=1e-4) and np.allclose(matrix[8], summed, atol=1e-3))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["True"] * 2
    )
