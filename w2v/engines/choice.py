"""Which engine runs a plan, and where. What none of them can honour is refused before training."""

import importlib
import importlib.metadata

from w2v.engines.base import Engine
from w2v.errors import UserError
from w2v.resources import require_memory, usable_memory
from w2v.training.plan import Plan

# The Triton kernel becomes the default once it has passed the test suite on a real card.
DEFAULT_GPU_ENGINE = "torch"
GPU_WORTHY_BATCH = 4096  # smaller batches leave a card waiting for its next launch
TRITON_MOST_ROWS = 64


def engine_class(name: str) -> type[Engine]:
    module = importlib.import_module(f"w2v.engines.{name}.engine")
    kind: type[Engine] = getattr(module, f"{name.title()}Engine")
    return kind


def unsupported(engine: str, plan: Plan) -> str | None:
    """The setting that this engine cannot honour, if there is one."""
    settings = plan.settings
    limits = {}
    if engine != "torch":
        limits["architecture: nnlm"] = settings.architecture == "nnlm"
        limits["objective: softmax"] = plan.objective.outputs == "all"
    if engine == "numba":
        limits["batch_size"] = settings.batch_size is not None
        limits[f"device: {settings.device}"] = settings.device not in ("auto", "cpu")
    if engine == "triton":
        limits[f"objective: {settings.objective}"] = not plan.objective.sampled
        limits["subwords"] = settings.subwords
        limits["mask_session"] = settings.mask_session
        limits[f"window: {plan.window}"] = 2 * plan.window > TRITON_MOST_ROWS
        limits[f"negatives: {plan.negatives}"] = plan.negatives >= TRITON_MOST_ROWS
    return next((setting for setting, exceeded in limits.items() if exceeded), None)


def _device(plan: Plan) -> str:
    settings = plan.settings
    if settings.device != "auto":
        return settings.device
    needs_torch = settings.engine in ("torch", "triton") or bool(unsupported("numba", plan))
    gains = settings.engine == "auto" and plan.batch_size >= GPU_WORTHY_BATCH
    # Importing torch takes seconds; a CPU build shows in its version.
    if not (needs_torch or gains) or importlib.metadata.version("torch").endswith("+cpu"):
        return "cpu"
    from w2v.engines.torch.devices import best_device

    return best_device(plan, needs_torch)


def choose_engine(plan: Plan) -> Plan:
    """The plan, with `device` and `engine` settled."""
    device, engine = _device(plan), plan.settings.engine
    if engine == "auto":
        fastest = {"cpu": "numba", "mps": "torch"}.get(device, DEFAULT_GPU_ENGINE)
        engine = "torch" if unsupported(fastest, plan) else fastest  # type: ignore[assignment]
    if setting := unsupported(engine, plan):
        raise UserError(f"The {engine} engine cannot honour `{setting}`. Use `engine: torch`.")
    # A replica also keeps the weights of the last merge.
    copies = 1 if plan.settings.workers == 1 else 2 * plan.local_workers
    require_memory(plan.weight_bytes * copies, usable_memory(), "this machine")
    plan = plan.changed(device=device, engine=engine)
    if engine == "numba":
        return plan
    from w2v.engines.torch.devices import check_device

    check_device(plan)
    return plan.changed(batch_size=plan.batch_size)
