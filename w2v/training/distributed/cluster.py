"""Under torchrun, rank 0 runs the pipeline and the others wait for it to call them to train."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed

from w2v.errors import UserError
from w2v.training.distributed.replica import train_replica
from w2v.training.distributed.workers import Job, cluster_size
from w2v.training.loop import Progress, Trained

PATIENCE = timedelta(days=7)  # rank 0 may ingest for long; a dead peer shows at once regardless


def _broadcast(message: bytes = b"") -> bytes:
    size = torch.tensor([len(message)])
    distributed.broadcast(size, 0)
    data = torch.tensor(list(message.ljust(int(size) + 1)), dtype=torch.uint8)
    distributed.broadcast(data, 0)
    return bytes(data.tolist()[:-1])


@contextmanager
def joined() -> Iterator[bool]:
    """True in rank 0. The other ranks get False, after they have done all their training."""
    distributed.init_process_group("gloo", timeout=PATIENCE)
    leads = distributed.get_rank() == 0
    while not leads and (message := _broadcast()):
        _train(Job.model_validate_json(message), lambda *_: None)
    yield leads
    if leads:
        _broadcast()
    distributed.destroy_process_group()


def lead(job: Job, progress: Progress) -> Trained:
    if not distributed.is_initialized() or job.workers != cluster_size():
        raise UserError(
            f"torchrun started {cluster_size()} processes, and `workers` is "
            f"{job.workers}. Start `w2v run` under torchrun, a process for each worker."
        )
    _broadcast(job.model_dump_json().encode())
    return _train(job, progress)


def _train(job: Job, progress: Progress) -> Trained:
    try:
        return train_replica(job, progress, int(os.environ["LOCAL_RANK"]))
    except RuntimeError as error:
        if "gloo" not in str(error).lower():
            raise
        raise UserError(
            f"Lost another worker: {error} See its log. The next run goes on from the checkpoint."
        ) from None
