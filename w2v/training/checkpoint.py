"""Saving a run between rounds, and going on from there."""

import hashlib
import logging
import time
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from w2v.arrays import Array
from w2v.engines.base import Plan
from w2v.io.files import replacing

VERSION = 4  # raise it when a run could no longer go on from an earlier one's checkpoint
SHORTEST_INTERVAL = 2.0  # seconds
WORK_PER_SAVE = 30  # training runs this many times as long as the last save took

log = logging.getLogger(__name__)


@dataclass
class State:
    learning_rate: float  # at the start of the run
    rounds_done: int = 0
    history: list[dict[str, float]] = field(default_factory=list)
    # The unfinished epoch:
    loss: float = 0.0
    pairs: float = 0.0
    seconds: float = 0.0


class Checkpoint:
    """One file, named after the run, so that no other run can resume from it."""

    def __init__(self, folder: Path, plan: Plan, ids: Array) -> None:
        sample = ids[:: max(1, len(ids) >> 16)]
        settings = plan.settings.model_dump_json(exclude={"threads"}).encode()
        run = hashlib.sha256(settings + plan.vocabulary.counts.tobytes() + sample.tobytes())
        self.file = folder / f"checkpoint-{VERSION}-{run.hexdigest()[:16]}.npz"
        self._due = time.monotonic() + SHORTEST_INTERVAL

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, state: State, weights: dict[str, Array]) -> None:
        started = time.monotonic()
        arrays: dict[str, Any] = {"state": TypeAdapter(State).dump_json(state), **weights}
        try:
            with replacing(self.file) as draft:
                np.savez(draft, **arrays)
        except OSError as error:  # the run may still finish, and the last checkpoint stands
            log.warning("Could not write a checkpoint: %s", error)
        now = time.monotonic()
        self._due = now + SHORTEST_INTERVAL + WORK_PER_SAVE * (now - started)

    def restore(self, weights: dict[str, Array]) -> State | None:
        """Fills `weights` if there is a sound checkpoint."""
        if not self.file.exists():
            return None
        try:
            with zipfile.ZipFile(self.file) as archive:
                sound = archive.testzip() is None
        except zipfile.BadZipFile:
            sound = False
        if not sound:
            log.warning("The checkpoint is damaged, so training starts afresh.")
            return None
        with np.load(self.file) as saved:
            for name, array in weights.items():
                array[...] = saved[name]
            state = TypeAdapter(State).validate_json(saved["state"].item())
        log.info("Resuming from a checkpoint in epoch %d.", len(state.history) + 1)
        return state

    def discard(self) -> None:
        self.file.unlink(missing_ok=True)
