"""Whether a device exists and works, has room for a plan, and would finish it."""

import logging
import time
import warnings

import torch

from w2v.engines.plan import WindowPlan
from w2v.engines.torch.memory import free_memory, needed_memory
from w2v.errors import UserError
from w2v.resources import require_memory

log = logging.getLogger(__name__)


def device_count(kind: str) -> int:
    """Cards count even where their driver is too old to use them."""
    with warnings.catch_warnings(action="ignore"):
        if kind == "cuda":
            return torch.cuda.device_count()
        return int(kind == "cpu" or torch.backends.mps.is_available())


def first_line(error: BaseException) -> str:
    """The gist of an error from torch or Triton, whose messages run to pages."""
    while error.__cause__:
        error = error.__cause__
    message = str(getattr(error, "error_message", None) or error).strip() or type(error).__name__
    return message.splitlines()[0].rstrip(" .") + "."


def require_device(name: str) -> None:
    device = torch.device(name)
    if (device.index or 0) >= (found := device_count(device.type)):
        raise UserError(
            f"There is no device {device}: torch {torch.__version__} finds {found or 'no'} "
            f"{device.type} devices. Install the driver and a build of torch for it."
        )
    try:
        with warnings.catch_warnings(action="ignore"):  # they say at length what the error says
            ones = torch.ones(2, 2, device=device)
            (ones @ ones).sum().item()
    except RuntimeError as error:
        raise UserError(
            f"torch {torch.__version__} cannot use the device {device}: {first_line(error)} "
            "Check that it is free, and that the driver and this build of torch suit it."
        ) from error


def card_or_cpu() -> str:
    """`cuda` if there is a card that works. If one does not, a line says why."""
    if not device_count("cuda"):
        return "cpu"
    try:
        require_device("cuda")
    except UserError as problem:
        log.warning("Training on cpu. %s", problem)
        return "cpu"
    return "cuda"


def require_room(plan: WindowPlan) -> None:
    device = torch.device(plan.settings.device)
    require_memory(needed_memory(plan), free_memory(device), f"the device {device}")


def require_time(plan: WindowPlan) -> None:
    """Refuses a full softmax that would exceed `max_hours`."""
    settings = plan.settings
    if settings.max_hours and (hours := _softmax_hours(plan)) > settings.max_hours:
        hours = float(f"{hours:.2g}")
        raise UserError(
            f"The full softmax over {len(plan.vocabulary):,} words would take about {hours:,g} "
            f"hours on {settings.device}, and `max_hours` is {settings.max_hours:g}. Use "
            "`sampled_softmax`, raise `min_count`, lower `epochs`, or raise `max_hours`."
        )


def _softmax_hours(plan: WindowPlan) -> float:
    """Times the output layer, which is nearly all of the work, on a few inputs."""
    (words, width), device = plan.shapes["outputs"], plan.settings.device
    sample = min(plan.batch_size, 256)
    states = torch.zeros(sample, width, device=device, requires_grad=True)
    outputs = torch.zeros(min(words, 50_000), width, device=device, requires_grad=True)
    for _ in range(2):  # the first pass warms up
        started = time.perf_counter()
        torch.logsumexp(states @ outputs.T, 1).sum().backward()
        assert states.grad is not None
        states.grad.sum().item()
    seconds = (time.perf_counter() - started) / sample * words / len(outputs)
    return seconds * plan.windows / plan.settings.workers / 3600
