"""One process of a run with several. It takes its job, and leaves its results, in a folder."""

import os
import sys
import threading
import time
from pathlib import Path

import numpy as np
import torch
from torch import distributed

from w2v.data.corpus import Corpus
from w2v.errors import UserError
from w2v.io.files import write_json
from w2v.training.checkpoint import Checkpoint
from w2v.training.distributed.synchronising import DistributedReplicas
from w2v.training.distributed.workers import Job
from w2v.training.loop import Progress, Trained, run_epochs

PROGRESS_INTERVAL = 0.2


def train_replica(job: Job, progress: Progress, local_rank: int) -> Trained:
    """Gloo's process group must be up. Each process of a host takes a card of its own."""
    corpus = Corpus(job.corpus)
    plan = job.plan(corpus)
    checkpoint = Checkpoint(job.checkpoints, plan, corpus.ids) if job.checkpoints else None
    group = None
    if plan.settings.device == "cuda":
        plan = plan.changed(device=f"cuda:{local_rank % torch.cuda.device_count()}")
        torch.cuda.set_device(plan.settings.device)
        sharing = torch.tensor(int(plan.local_workers > torch.cuda.device_count()))
        distributed.all_reduce(sharing)  # NCCL cannot share a card, and all hosts must agree
        if not sharing:
            group = distributed.new_group(backend="nccl")
    torch.set_num_threads(plan.threads)
    trained = run_epochs(plan, corpus, progress, checkpoint, DistributedReplicas(group))
    if group is not None:
        distributed.destroy_process_group(group)
    return trained


def _exit_with_parent() -> None:
    """The parent holds our standard input open, however it comes to end."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _work(folder: Path, rank: int) -> None:
    job = Job.model_validate_json((folder / "job.json").read_bytes())
    workers = job.workers
    store = distributed.FileStore(str(folder / "store"), workers)  # type: ignore[attr-defined]
    distributed.init_process_group("gloo", store=store, rank=rank, world_size=workers)
    reported = 0.0

    def progress(share: float, history: list[dict[str, float]], loss: float) -> None:
        nonlocal reported
        if rank == 0 and time.monotonic() - reported > PROGRESS_INTERVAL:
            write_json(folder / "progress.json", [share, history, loss])
            reported = time.monotonic()

    trained = train_replica(job, progress, rank)
    if rank == 0:
        for name, array in trained.weights.items():
            np.save(folder / f"{name}.npy", array)
        write_json(folder / "result.json", trained._replace(weights={})._asdict())
    distributed.destroy_process_group()


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        _work(Path(sys.argv[1]), int(sys.argv[2]))
    except UserError as error:
        sys.exit(str(error))
