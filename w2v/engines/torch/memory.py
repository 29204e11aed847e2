"""How much of a device's memory the tensor engines need, and how much is free."""

import torch

from w2v.arrays import Array
from w2v.data.kind import kind_of
from w2v.engines.band import SPAN, Band, tiles_in_flight
from w2v.engines.plan import WindowPlan
from w2v.resources import usable_memory

PORTION_BYTES = 1 << 30
# These include the temporary tensors of cutting a portion into tiles.
BYTES_PER_TOKEN = 32
BYTES_PER_DRAW = 24
STEP_COPIES = 4  # of each gathered row and each score, in a step of the torch engine


def _bytes_per_token(plan: WindowPlan) -> float:
    band = Band.of(plan)
    draws = (1 + band.noise * (SPAN if plan.settings.mask_session else 1)) * band.parts / SPAN
    sorts = plan.settings.mask_session or kind_of(plan.vocabulary).unordered
    return BYTES_PER_TOKEN * (1 + sorts) + BYTES_PER_DRAW * draws


def portion_tokens(plan: WindowPlan) -> int:
    return int(PORTION_BYTES / _bytes_per_token(plan))


def _step_bytes(plan: WindowPlan) -> float:
    band, dim = Band.of(plan), plan.settings.dim
    if plan.settings.engine == "triton":  # it only stages states and their steps
        return 8 * tiles_in_flight(plan) * min(band.inputs, 4 * SPAN) * dim
    inputs = band.inputs * (plan.bags.sizes @ plan.frequencies if plan.bags else 1)
    outputs = band.targets * (plan.tree.paths.nodes.shape[1] if plan.tree else 1) + band.noise
    scores = band.inputs * outputs + SPAN * min(2 * plan.window + 1, band.targets) * band.noise
    if plan.objective.outputs == "all":
        outputs, scores = 0, SPAN * len(plan.vocabulary)
    floats = (inputs + SPAN * plan.state_rows) * dim + outputs * plan.shapes["outputs"][1] + scores
    return 4 * STEP_COPIES * tiles_in_flight(plan) * float(floats)


def _working_bytes(plan: WindowPlan) -> float:
    """What one worker needs besides its weights and tables."""
    tokens = 2 * int(plan.vocabulary.counts.sum())  # with a break after each, at worst
    merging = 1.5 * plan.weight_bytes * (plan.settings.workers > 1)
    return min(PORTION_BYTES, tokens * _bytes_per_token(plan)) + _step_bytes(plan) + merging


def _workers_per_device(plan: WindowPlan) -> int:
    cards = 0 if plan.settings.device == "cpu" else torch.cuda.device_count()
    return -(-plan.local_workers // max(1, cards))


def needed_memory(plan: WindowPlan) -> float:
    paths = 2 * plan.tree.paths.nodes.size if plan.tree else 0
    tables = 4 * (6 * plan.shapes["inputs"][0] + paths + (plan.bags.rows.size if plan.bags else 0))
    return (plan.weight_bytes + tables + _working_bytes(plan)) * _workers_per_device(plan)


def free_memory(device: torch.device) -> int:
    if device.type == "cuda":
        torch.cuda.empty_cache()  # what an earlier variant left there is not in use
        return torch.cuda.mem_get_info(device)[0]
    return torch.mps.recommended_max_memory() if device.type == "mps" else usable_memory()


def ids_fit(plan: WindowPlan, ids: Array) -> bool:
    """Whether the whole corpus can join the weights on the device, with room to spare."""
    needed = (ids.nbytes + 2 * _working_bytes(plan)) * _workers_per_device(plan)
    return needed < 0.9 * free_memory(torch.device(plan.settings.device))
