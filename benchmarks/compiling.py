"""Compiles the fused kernel for several generations of cards, and prints what it needs of them.

It needs no card. It fails if a kernel spills many registers or does not fit in shared memory.
"""

import argparse
from types import SimpleNamespace
from typing import Any

import numpy as np
import triton
from common import Table
from triton.backends.compiler import GPUTarget

from w2v.data.vocabulary import Lexicon, Vocabulary
from w2v.engines.objectives import OBJECTIVES, Loss
from w2v.engines.triton.engine import SPILT_BYTES, TritonEngine
from w2v.models.families import make_plan
from w2v.models.word2vec.model import Word2VecTraining

SHARED_KB = {75: 64, 80: 163, 89: 99, 90: 227}  # that one program may use
SESSIONS = {"window": 2, "negatives": 29}


def combinations() -> list[dict[str, Any]]:
    """Every kernel that the defaults for text and for sessions give."""
    found = []
    for architecture in ("skipgram", "cbow"):
        for name, objective in OBJECTIVES.items():
            sessions = SESSIONS if objective.sampled else {"window": SESSIONS["window"]}
            extras = [{}, {"subwords": True}, sessions] if objective.outputs != "all" else []
            if objective.loss in (Loss.BPR, Loss.HINGE):
                extras.append(SESSIONS | {"mask_session": True})
            found += [{"architecture": architecture, "objective": name} | each for each in extras]
    return found


def resources(capability: int, settings: dict[str, Any]) -> dict[str, Any]:
    """Compiles with the arguments of a real launch, for a card that is only described."""
    card = SimpleNamespace(
        get_current_device=lambda: capability,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    triton.runtime.driver.set_active(card)
    kind = "sessions" if settings.get("window") == SESSIONS["window"] else "text"
    vocabulary = Vocabulary(["a", "b"], np.array([2, 1]), Lexicon(kind=kind))
    plan = make_plan(
        vocabulary, Word2VecTraining(engine="triton", device="cpu", subsample=0, **settings)
    )
    engine = TritonEngine(plan, plan.initial_weights())
    return {"columns": engine.variant.columns} | engine.needs._asdict()


def fits(capability: int, needs: dict[str, Any]) -> bool:
    return (
        needs["spilt_bytes"] <= SPILT_BYTES
        and needs["shared_bytes"] <= 1024 * SHARED_KB[capability]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cards", nargs="+", type=int, choices=SHARED_KB, default=list(SHARED_KB))
    print(f"Triton {triton.__version__}")
    cards, table, all_fit = parser.parse_args().cards, Table(), True
    for capability in cards:
        for settings in combinations():
            needs = resources(capability, settings)
            all_fit &= fits(capability, needs)
            name = ", ".join(f"{key}: {value}" for key, value in settings.items())
            table.row({"card": f"sm_{capability}", "variant": name} | needs)
    raise SystemExit(not all_fit)


if __name__ == "__main__":
    main()
