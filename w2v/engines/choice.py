"""Which engine runs a plan, and where: the fastest that is allowed and is found to work."""

import importlib
import importlib.metadata
import logging
import os
from typing import Any, TypeVar

from w2v.engines.band import SPAN, tiles_in_flight
from w2v.engines.plan import WindowPlan
from w2v.errors import UserError
from w2v.resources import require_memory, usable_memory

TRITON_MOST_NEGATIVES = 128
FEWEST_STEPS = 100
# Rough costs, to tell whether a card would finish before the CPU. The card's are an H100's.
CORE_FLOPS = 5e10
CARD_START_SECONDS = 6  # loading torch, CUDA and the compiled kernel
STEP_SECONDS = {"triton": 1e-5, "torch": 7e-4}

AnyPlan = TypeVar("AnyPlan", bound=WindowPlan)
log = logging.getLogger(__name__)


def engine_class(name: str) -> Any:
    module = importlib.import_module(f"w2v.engines.{name}.engine")
    return getattr(module, f"{name.title()}Engine")


def unsupported(engine: str, plan: WindowPlan) -> str | None:
    """The setting that this engine cannot honour, if there is one."""
    settings = plan.settings
    limits = {}
    if engine != "torch":
        limits[f"architecture: {settings.architecture}"] = plan.torch_only
        limits["objective: softmax"] = plan.objective.outputs == "all"
    if engine == "numba":
        limits["batch_size"] = settings.batch_size is not None
        limits[f"device: {settings.device}"] = settings.device not in ("auto", "cpu")
    if engine == "triton":
        limits["position_weights"] = settings.position_weights
        limits[f"negatives: {plan.negatives}"] = plan.negatives > TRITON_MOST_NEGATIVES
    return next((setting for setting, exceeded in limits.items() if exceeded), None)


def choose_engine(plan: AnyPlan) -> AnyPlan:
    """The plan, with `device` and `engine` settled. If a faster choice fails, one line says why."""
    # A replica also keeps the weights of the last merge.
    copies = 1 if plan.settings.workers == 1 else 2 * plan.local_workers
    require_memory(plan.weight_bytes * copies, usable_memory(), "this machine")
    problems: list[UserError] = []
    for engine, device in _candidates(plan):
        try:
            chosen = _checked(plan, engine, device)
        except UserError as problem:
            problems.append(problem)
            continue
        if problems:
            log.warning("Training with the %s engine on %s. %s", engine, device, problems[0])
        if plan.settings.batch_size and plan.windows < FEWEST_STEPS * plan.batch_size:
            log.warning("`batch_size` leaves too few steps to learn much. Lower it, or remove it.")
        if plan.settings.max_hours:
            from w2v.engines.torch.devices import require_time

            require_time(chosen)
        return chosen
    message = " ".join(dict.fromkeys(map(str, problems)))
    named = [name for name in ("engine", "device") if getattr(plan.settings, name) != "auto"]
    cure = " and ".join(f"`{name}: auto`" for name in named)
    raise UserError(f"{message} With {cure}, w2v takes what works." if named else message)


def _candidates(plan: WindowPlan) -> list[tuple[str, str]]:
    """Engines with their devices, fastest first."""
    engine, device = plan.settings.engine, plan.settings.device
    if engine == "numba":
        return [("numba", "cpu")]
    on_cpu = "numba" if engine == "auto" and not unsupported("numba", plan) else "torch"
    on_card = [each for each in ("triton", "torch") if not unsupported(each, plan)]
    on_card = on_card if engine == "auto" else [engine]
    if device.startswith("cuda") or (engine == "triton" and device != "auto"):
        return [(each, device) for each in on_card]
    if device != "auto":
        return [(on_cpu, device)]
    if engine == "triton":
        return [("triton", "cpu" if _is_interpreted() else "cuda")]
    if on_cpu == "numba":
        on_card = [each for each in on_card if _card_seconds(each, plan) < _cpu_seconds(plan)]
    found = _accelerators() if on_card else []
    candidates = [(each, "cuda") for each in on_card if "cuda" in found]
    # MPS is no sure gain over the tuned CPU engine, and replicas cannot merge on it.
    if "mps" in found and on_cpu == "torch" and plan.settings.workers == 1:
        candidates.append(("torch", "mps"))
    return [*candidates, (on_cpu, "cpu")]


def _cpu_seconds(plan: WindowPlan) -> float:
    cores = plan.threads * plan.settings.workers
    return plan.windows * plan.flops_per_window / (cores * CORE_FLOPS)


def _card_seconds(engine: str, plan: WindowPlan) -> float:
    """A step holds few enough windows to take a card about the same time, whatever they are."""
    steps = plan.windows / (plan.batch_size * plan.settings.workers)
    return CARD_START_SECONDS + steps * STEP_SECONDS[engine]


def _accelerators() -> list[str]:
    # Importing torch takes seconds; a CPU build shows in its version.
    if importlib.metadata.version("torch").endswith("+cpu"):
        return []
    from w2v.engines.torch.devices import device_count

    return [kind for kind in ("cuda", "mps") if device_count(kind)]


def card_count() -> int:
    if "cuda" not in _accelerators():
        return 0
    from w2v.engines.torch.devices import device_count

    return device_count("cuda")


def _is_interpreted() -> bool:
    return os.environ.get("TRITON_INTERPRET") == "1"


def _checked(plan: AnyPlan, engine: str, device: str) -> AnyPlan:
    """The plan for this engine and device. Raises what stands in its way."""
    if setting := unsupported(engine, plan):
        raise UserError(f"The {engine} engine cannot honour `{setting}`.")
    plan = plan.changed(engine=engine, device=device)
    if engine == "numba":
        return plan
    from w2v.engines.torch.devices import first_line, require_device, require_room

    plan = plan.changed(batch_size=SPAN * tiles_in_flight(plan))
    if engine == "triton" and _is_interpreted() and device != "cpu":
        raise UserError("TRITON_INTERPRET is set, so Triton would not use the card. Unset it.")
    if engine == "triton" and not _is_interpreted() and not device.startswith("cuda"):
        raise UserError("The triton engine needs a CUDA device.")
    require_device(device)
    require_room(plan)
    if engine == "triton":
        try:
            from w2v.engines.triton.check import check_kernel

            check_kernel(plan)
        except Exception as error:  # Triton, its compilers and the driver each have their own kinds
            raise UserError(f"The Triton kernel fails here: {first_line(error)}") from error
    return plan
