"""The stages of a knowledge graph."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from evaluation.links import link_scores
from evaluation.recalibration import Analysis
from evaluation.scores import Score
from pipelines.cache import Summary
from pipelines.project import CorpusSpec, Variant
from pipelines.stages.base import CorpusStages, VariantStages, draw
from pipelines.workspace import Workspace
from w2v.files import read_json, write_json
from w2v.graphs.corruption import false_negative_share, head_probabilities
from w2v.graphs.settings import GraphTraining
from w2v.graphs.triples import HOLDOUT, Graph, hashed_split, read_triples
from w2v.model import Model
from w2v.storage import write_model


class GraphStages(CorpusStages):
    def __init__(self, workspace: Workspace, spec: CorpusSpec) -> None:
        super().__init__(workspace, spec)
        assert spec.options.triples is not None
        paths = spec.options.triples.model_dump(exclude_none=True)
        self._files = {"train": self.inputs.source} | {
            s: self.inputs.files(p) for s, p in paths.items()
        }
        self.default_metric = "validation_mrr" if "validation" in paths else "mrr"
        digests = {split: self.inputs.digests(files) for split, files in self._files.items()}
        self.tokens = self.stage("tokens", [digests, spec.settings.holdout], self._read)
        self.vocabulary = self.stage("vocabulary", self.tokens.key, self._encode)

    def _read(self, folder: Path) -> Summary:
        with self.inputs.unchanged([file for files in self._files.values() for file in files]):
            splits = {split: read_triples(files) for split, files in self._files.items()}
        if "test" not in splits:
            holdout = self.spec.settings.holdout
            splits |= hashed_split(splits["train"], HOLDOUT if holdout is None else holdout)
        write_json(folder / "triples.json", splits)
        return {f"{split}_triples": len(triples) for split, triples in splits.items()}

    def _encode(self, folder: Path) -> Summary:
        graph = Graph.of(read_json(self.tokens.folder / "triples.json"))
        graph.save(folder)
        draw(folder, "frequencies", graph.vocabulary.counts)
        return {
            "entities": len(graph.vocabulary),
            "relations": len(graph.vocabulary.lexicon.relations),
        }

    @cached_property
    def graph(self) -> Graph:
        return Graph.load(self.vocabulary.folder)

    def heldout_scores(self, model: Model) -> dict[str, Score]:
        return link_scores(model, self.graph)

    def variant(self, variant: Variant, champion: Callable[[], Path | None]) -> VariantStages:
        return GraphVariant(self, variant)


class GraphVariant(VariantStages):
    def __init__(self, graphs: GraphStages, variant: Variant) -> None:
        super().__init__(graphs, variant)
        assert isinstance(variant.settings, GraphTraining)
        self.graphs, self.settings = graphs, variant.settings
        key = [graphs.vocabulary.key, self.settings.corruption]
        self.tables = {"noise_table": graphs.stage("noise_table", key, self._corruption)}

    def _corruption(self, folder: Path) -> Summary:
        graph, corruption = self.graphs.graph, self.settings.corruption
        draw(folder, "head_probabilities", head_probabilities(graph, corruption))
        return {
            "corruption": corruption,
            "false_negative_share": false_negative_share(graph, corruption),
        }

    def train(self, folder: Path) -> Model:
        from w2v.graphs.transe import train_graph  # loads torch

        model = train_graph(self.graphs.graph, self.settings, self.variant.name)
        write_model(model, folder)
        return model

    def analyse(self, model: Model) -> Analysis:
        return Analysis(
            advice="TransE ranks by distance and gives no probabilities: use its ranks."
        )
