"""Trains a few tiles with the fused kernel and with the torch engine, and compares the steps."""

import numpy as np
import torch

from w2v.data.ids import BREAK
from w2v.data.vocabulary import Vocabulary
from w2v.engines.plan import WindowPlan
from w2v.engines.torch.engine import TorchEngine
from w2v.engines.torch.tiles import cut_into_tiles
from w2v.engines.triton.engine import TritonEngine

WORDS = 40
LINES = (1, 3, 2, 37, 3, 9)  # their lengths
TOLERANCE = 0.01  # half precision is good to about 0.001


def check_kernel(plan: WindowPlan) -> None:
    if not (error := kernel_error(plan)) < TOLERANCE:
        raise ArithmeticError(f"its steps differ from the reference by {error:.1%}")


def kernel_error(plan: WindowPlan) -> float:
    """The largest relative error in the loss and the steps, of the kernel that `plan` compiles."""
    counts = 1000 // np.arange(1, WORDS + 1)
    vocabulary = Vocabulary([f"w{word}" * (1 + word % 3) for word in range(WORDS)], counts)
    settings = plan.settings.changed(subsample=0.0, batch_size=32, workers=1)
    if plan.noise:
        settings = settings.changed(noise="unigram", noise_exponent=0.75)
    if plan.margin:  # rounding must not move a pair across the hinge
        settings = settings.changed(margin=10.0)
    toy, random = plan.of(vocabulary, settings), np.random.default_rng(0)
    start = {
        name: random.standard_normal(shape, np.float32) * (0.5 / settings.dim**0.25)
        for name, shape in toy.shapes.items()
    }
    lines = [[*random.choice(WORDS, length, p=toy.frequencies), BREAK] for length in LINES]
    reference, fused = (
        kind(toy, {name: array.copy() for name, array in start.items()})
        for kind in (TorchEngine, TritonEngine)
    )
    assert isinstance(fused, TritonEngine)
    fused.read = {name: tensor.clone() for name, tensor in fused.weights.items()}
    tiles = cut_into_tiles(reference.tables, reference.tables.integers(np.concatenate(lines)), 0)
    expected = [*reference.step(tiles, 1.0)]
    found = [*fused.train_tiles(tiles, (1.0, 1.0)).sum(0)]
    for name, before in fused.read.items():
        expected.append(reference.weights[name] - before)
        found.append(fused.weights[name] - before)
    errors = [(a - b).norm() / b.norm() for a, b in zip(found, expected, strict=True)]
    return torch.stack(errors).max().item()
