"""Whether a device exists, has room for a plan, and would finish it."""

import os
import time

import torch

from w2v.engines.torch.engine import TorchEngine
from w2v.errors import UserError
from w2v.resources import require_memory, usable_memory
from w2v.training.plan import Plan

BYTES_PER_TOKEN = 24  # ids, draws and line numbers of a portion
TILE_COPIES = 6  # gathered rows, their gradients and the steps in between


def needed_memory(plan: Plan) -> float:
    inputs, outputs = 2 * plan.window, plan.outputs_per_window
    rows = inputs + (0 if plan.objective.outputs == "all" else outputs)
    tile = 4 * TILE_COPIES * (rows * plan.settings.dim + inputs * outputs)
    portion = min(TorchEngine.portion, int(plan.vocabulary.counts.sum()))
    copies = 1 + (plan.settings.workers > 1)
    each = copies * plan.weight_bytes + plan.batch_size * tile + portion * BYTES_PER_TOKEN
    cards = 0 if plan.settings.device == "cpu" else torch.cuda.device_count()
    return each * -(-plan.local_workers // max(1, cards))


def _free_memory(device: torch.device) -> int:
    if device.type == "cuda":
        torch.cuda.empty_cache()  # what an earlier variant left there is not in use
        return torch.cuda.mem_get_info(device)[0]
    return torch.mps.recommended_max_memory() if device.type == "mps" else usable_memory()


def best_device(plan: Plan, needs_torch: bool) -> str:
    """A card that the plan fits on. MPS is no sure gain over the tuned CPU engine."""
    if torch.cuda.is_available() and needed_memory(plan) < _free_memory(torch.device("cuda")):
        return "cuda"
    lone = plan.settings.workers == 1  # replicas cannot merge on MPS
    return "mps" if needs_torch and lone and torch.backends.mps.is_available() else "cpu"


def require_device(name: str) -> torch.device:
    device = torch.device(name)
    found = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": torch.backends.mps.is_available()}
    if (device.index or 0) >= found[device.type]:
        raise UserError(
            f"`device: {device}` was asked for, but torch {torch.__version__} finds "
            f"{found[device.type] or 'no'} {device.type} devices. Use `device: auto`, or install "
            "the driver and a build of torch for that device."
        )
    return device


def check_device(plan: Plan) -> None:
    device, settings = require_device(plan.settings.device), plan.settings
    interpreted = os.environ.get("TRITON_INTERPRET") == "1"
    if settings.engine == "triton" and device.type != "cuda" and not interpreted:
        raise UserError("The triton engine needs a CUDA device. Use `engine: auto`.")
    require_memory(needed_memory(plan), _free_memory(device), f"the device {device}")
    if settings.max_hours and (hours := _softmax_hours(plan, device)) > settings.max_hours:
        raise UserError(
            f"The full softmax over {len(plan.vocabulary):,} words would take about {hours:,.1f} "
            f"hours on {device}, and `max_hours` is {settings.max_hours:g}. Use `sampled_softmax`, "
            "raise `min_count`, lower `epochs`, or raise `max_hours`."
        )


def _softmax_hours(plan: Plan, device: torch.device) -> float:
    """Times the output layer, which is nearly all of the work, on a few inputs."""
    words, width = plan.shapes["outputs"]
    sample = 256
    states = torch.zeros(sample, width, device=device, requires_grad=True)
    outputs = torch.zeros(min(words, 50_000), width, device=device, requires_grad=True)
    for _ in range(2):  # the first pass warms up
        started = time.perf_counter()
        torch.logsumexp(states @ outputs.T, 1).sum().backward()
        assert states.grad is not None
        states.grad.sum().item()
    seconds = (time.perf_counter() - started) / sample * words / len(outputs)
    inputs = 2 * plan.window if plan.settings.architecture == "skipgram" else 1
    return 2 * seconds * inputs * plan.windows / plan.settings.workers / 3600  # masks double it
