"""TransE (Bordes et al. 2013): head + relation should land near tail, by L1 distance."""

import time

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from w2v.arrays import Array
from w2v.engines.torch.devices import card_or_cpu, require_device
from w2v.engines.torch.losses import pair_losses
from w2v.errors import UserError
from w2v.graphs.corruption import corrupt, head_probabilities
from w2v.graphs.settings import GraphTraining
from w2v.graphs.triples import Graph
from w2v.model import Model, unit_rows
from w2v.objectives import OBJECTIVES, Loss
from w2v.resources import peak_memory, require_memory, usable_cores, usable_memory
from w2v.training.progress import progress_bar

BATCH = 512
SHARPNESS = 8  # distances between unit vectors span too little for a sigmoid


def completed(settings: GraphTraining, graph: Graph) -> GraphTraining:
    epochs = int(np.clip(3e6 // len(graph.splits["train"]), 5, 100))
    return settings.changed(
        epochs=settings.epochs or epochs,
        margin=settings.margin or (0.5 if settings.objective == "hinge" else 1.0),
        device=card_or_cpu() if settings.device == "auto" else settings.device,
    )


class _Trainer:
    """Entities and relations share one table, and Adagrad keeps one number for each row."""

    def __init__(self, graph: Graph, settings: GraphTraining) -> None:
        self.graph, self.settings, self.entities = graph, settings, len(graph.vocabulary)
        self.random = np.random.default_rng(settings.seed)
        shape = self.entities + len(graph.vocabulary.lexicon.relations), settings.dim
        require_memory(8 * shape[0] * shape[1], usable_memory(), "this machine")
        self.table = self._tensor(unit_rows(self.random.standard_normal(shape, np.float32)))
        self.table[self.entities :] *= 0.1
        self.squares = torch.full(shape[:1], 1e-10, device=settings.device)
        self.known = np.sort(graph.keys(graph.splits["train"]))
        self.head_probability = head_probabilities(graph, settings.corruption)

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.settings.device)

    def step(self, triples: Array) -> Tensor:
        settings = self.settings
        noise = corrupt(self.graph, triples, settings.negatives, self.head_probability, self.random)
        tile = np.concatenate([triples[:, None], noise], axis=1)
        keys = self.graph.keys(noise)
        known = self.known[np.searchsorted(self.known, keys) % len(self.known)] == keys
        shares = self._tensor(~(known & settings.skip_known))[:, None, :, None]
        rows, places = map(
            self._tensor, np.unique(tile + np.array([0, self.entities, 0]), return_inverse=True)
        )

        vectors = self.table[rows].requires_grad_()
        head, relation, tail = (functional.embedding(p, vectors) for p in places.unbind(-1))
        # Scaled so that a unit vector is about 1 long, and one margin suits every `dim`.
        scores = -(head + relation - tail).abs().sum(-1) * 1.25 / settings.dim**0.5
        margin = settings.margin or 0.0
        kind = OBJECTIVES[settings.objective].loss
        if kind == Loss.LOGISTIC:
            scores = SHARPNESS * (scores + margin)
        loss = pair_losses(kind, scores[:, :1, None], scores[:, 1:, None], shares, margin).sum()
        [gradient] = torch.autograd.grad(loss, vectors)

        self.squares[rows] += gradient.square().mean(1)
        rates = settings.learning_rate / self.squares[rows, None].sqrt()
        moved = vectors.detach() - rates * gradient
        is_entity = rows[:, None] < self.entities
        self.table[rows] = torch.where(is_entity, functional.normalize(moved), moved)
        return loss.detach()


def train_graph(graph: Graph, settings: GraphTraining, title: str = "Training") -> Model:
    settings = completed(settings, graph)
    require_device(settings.device)
    torch.set_num_threads(settings.threads or usable_cores())
    trainer, triples, epochs = (
        _Trainer(graph, settings),
        graph.splits["train"],
        settings.epochs or 0,
    )
    history: list[dict[str, float]] = []
    with progress_bar(title, epochs) as progress:
        for epoch in range(1, epochs + 1):
            started = time.perf_counter()
            batches = np.array_split(trainer.random.permutation(triples), -(-len(triples) // BATCH))
            loss = torch.stack(list(map(trainer.step, batches))).sum().item() / len(triples)
            if not np.isfinite(loss):
                raise UserError("Training diverged. Lower `learning_rate`.")
            seconds = time.perf_counter() - started
            speed = len(triples) / seconds
            history.append(
                {"epoch": epoch, "loss": loss, "seconds": seconds, "words_per_second": speed}
            )
            progress(epoch / epochs, history)
    entities, relations = np.split(trainer.table.cpu().numpy(), [trainer.entities])
    notes = {
        "settings": settings.model_dump() | {"engine": "torch"},
        "peak_memory_bytes": peak_memory(),
    }
    return Model(
        graph.vocabulary, {"inputs": entities, "relations": relations}, None, history, notes=notes
    )
