"""What the fused kernel is given: its tensors, and the constants that it is compiled for."""

from typing import NamedTuple, Self

import triton.language as tl
from torch import Tensor
from triton import next_power_of_2

from w2v.engines.band import SPAN, Band
from w2v.engines.plan import WindowPlan

TREE_LEVELS = 4  # of each target's path, in one block of outputs
NEAR = 32  # input positions that CBOW gathers at a time
FEWEST_COLUMNS = 16  # a matrix product needs as many
MOST_CELLS = 8192  # in a block of output rows


class Weights(NamedTuple):
    inputs: Tensor  # [input rows, dim]
    outputs: Tensor  # [output rows, dim]
    bias: Tensor | None  # [output rows]

    @classmethod
    def of(cls, weights: dict[str, Tensor]) -> Self:
        return cls(weights["inputs"], weights["outputs"], weights.get("bias"))


class Lookups(NamedTuple):
    """The members of `Tables` of the same names."""

    input_damping: Tensor
    output_damping: Tensor
    log_noise: Tensor
    bag_rows: Tensor
    bag_sizes: Tensor
    nodes: Tensor
    branches: Tensor
    lengths: Tensor


class Scratch(NamedTuple):
    """Each program has `Variant.states` rows of both."""

    states: Tensor
    steps: Tensor


class Variant(NamedTuple):
    dim: int
    window: int
    inputs: int  # these four are the band's
    targets: int
    noise: int
    diagonals: int
    states: int  # these four are the sizes of blocks, and so powers of two
    outputs: int
    near: int
    columns: int
    loss: int
    cbow: bool
    forwards: bool
    bags: bool
    tree: bool
    staged: bool  # the states go through scratch rows
    biased: bool
    masks_target: bool
    masks_session: bool

    @classmethod
    def of(cls, plan: WindowPlan) -> Self:
        band, settings, objective = Band.of(plan), plan.settings, plan.objective
        cbow, tree = settings.architecture == "cbow", plan.tree is not None
        states = SPAN if cbow else next_power_of_2(band.inputs)
        outputs = SPAN * TREE_LEVELS if tree else next_power_of_2(band.targets + band.noise)
        columns = min(next_power_of_2(settings.dim), MOST_CELLS // outputs)
        return cls(
            dim=settings.dim,
            window=plan.window,
            inputs=band.inputs,
            targets=band.targets,
            noise=band.noise,
            diagonals=band.diagonals,
            states=states,
            outputs=outputs,
            near=NEAR,
            columns=max(FEWEST_COLUMNS, columns),
            loss=int(objective.loss),
            cbow=cbow,
            forwards=plan.forwards,
            bags=settings.subwords,
            tree=tree,
            staged=cbow or tree or settings.subwords,
            biased=objective.biased,
            masks_target=objective.masks_target and not settings.mask_session,
            masks_session=settings.mask_session,
        )

    def as_constants(self) -> "Variant":
        """Triton 3.6 takes a tuple's members as constants only if each is marked as one."""
        return Variant(*map(tl.constexpr, self))
