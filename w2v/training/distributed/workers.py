"""Starts a run's replicas on this host and watches over them."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from pydantic import BaseModel

from w2v.data.corpus import Corpus
from w2v.engines.base import Plan
from w2v.errors import TemporaryError, UserError
from w2v.io.files import read_json
from w2v.settings import Training
from w2v.training.loop import Progress, Trained

LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
POLL_SECONDS = 0.05

Worker = subprocess.Popen[bytes]


class Job(BaseModel):
    """What a worker needs to make the same plan as the process that started it."""

    corpus: Path
    classes: tuple[str, str]  # of the plan and its settings, as module:name
    settings: dict[str, Any]
    checkpoints: Path | None

    @property
    def workers(self) -> int:
        return int(self.settings["workers"])

    def plan(self, corpus: Corpus) -> Plan:
        plan, settings = map(resolve_name, self.classes)
        if not (issubclass(plan, Plan) and issubclass(settings, Training)):
            raise TypeError(f"{self.classes} are not a plan and its settings.")
        return plan.of(corpus.vocabulary, settings.parse(self.settings))


def cluster_size() -> int:
    """The number of processes that torchrun started, or 1 without it."""
    return int(os.environ["WORLD_SIZE"]) if "TORCHELASTIC_RUN_ID" in os.environ else 1


def run_workers(job: Job, progress: Progress) -> Trained:
    """The workers meet through a file, and talk on the loopback interface only."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="w2v-workers-")))
        (folder / "job.json").write_text(job.model_dump_json())
        workers = [_start(folder, rank, stack) for rank in range(job.workers)]
        while [worker for worker in workers if worker.poll() != 0]:
            if any(worker.returncode for worker in workers):
                raise _failure(workers, folder)
            if (folder / "progress.json").exists():
                progress(*read_json(folder / "progress.json"))
            time.sleep(POLL_SECONDS)
        weights = {file.stem: np.load(file) for file in sorted(folder.glob("*.npy"))}
        return Trained(**read_json(folder / "result.json"))._replace(weights=weights)


def _start(folder: Path, rank: int, stack: ExitStack) -> Worker:
    environment = os.environ | {
        "GLOO_SOCKET_IFNAME": LOOPBACK,
        "NCCL_SOCKET_IFNAME": LOOPBACK,
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
    }
    with (folder / f"{rank}.log").open("wb") as log:
        worker = subprocess.Popen(
            [sys.executable, "-P", "-m", "w2v.training.distributed.replica", folder, str(rank)],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C is for the parent, which then ends them all
        )
    stack.enter_context(worker)
    stack.callback(worker.kill)
    return worker


def _failure(workers: list[Worker], folder: Path) -> UserError:
    """The others fail too once their peer is gone, so a signal is the likeliest first cause."""
    causes = {}
    for rank, worker in enumerate(workers):
        if code := worker.poll():
            lines = (folder / f"{rank}.log").read_text(errors="replace").strip().splitlines()
            killed = f"it was ended by {signal.Signals(-code).name}" if code < 0 else None
            last = killed or (lines or [f"exit status {code}"])[-1]
            causes[(not killed, "gloo" in last.lower(), rank)] = last.rstrip(".")
    first = min(causes)
    return TemporaryError(
        f"Worker {first[-1]} failed: {causes[first]}. The next run goes on from the checkpoint."
    )
