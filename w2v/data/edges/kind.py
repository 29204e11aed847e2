"""The kind of corpus that is a graph's edges. Its lines are random walks."""

import tempfile
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from w2v.arrays import row_blocks
from w2v.data.corpus import Corpus, Prepared, frequent_words
from w2v.data.edges.settings import EdgeSettings
from w2v.data.ids import map_ids, translate
from w2v.data.kind import Kind, Source
from w2v.data.vocabulary import Lexicon, Vocabulary
from w2v.errors import UserError

TRAINED_TOKENS, MOST_EPOCHS = 1e7, 5  # a small graph's walks are gone through several times


class Edges(Kind):
    Settings = EdgeSettings
    setting, task = "edges", "edge"
    examples, example_tokens = "edges", 2
    token, tokens = "node", "nodes"
    holdout = 0.05
    opaque = refits = continues = True

    def read(self, source: Source, settings: EdgeSettings, folder: Path) -> Prepared:
        from w2v.data.edges.reading import prepare_edges  # its libraries are slow to import

        return prepare_edges(source, settings, self.share_held_out(settings), folder)

    def more_tokens(
        self, source: Source, settings: Any, lexicon: Lexicon, folder: Path
    ) -> NoReturn:
        raise UserError(
            "Walks need the whole graph. Train on all edges, perhaps with `warm_start`."
        )

    def min_count(self, prepared: Prepared, settings: EdgeSettings) -> int:
        return 1

    def encode(
        self,
        prepared: Prepared,
        settings: EdgeSettings,
        folder: Path,
        earlier: Vocabulary | None = None,
    ) -> Corpus:
        """A node's count is that of its visits, so the walks are drawn before it gets its id."""
        from scipy import sparse

        from w2v.data.edges.graph import GRAPH_FILE, WEIGHTS_FILE, adjacency, as_edges
        from w2v.data.edges.walks import random_walks

        train = prepared.part("train")
        if not (nodes := train.words):
            raise UserError("No edge is left to train on. Add edges, or lower `holdout`.")
        weights = np.load(prepared.folder / WEIGHTS_FILE)
        graph = adjacency(as_edges(train), weights, len(nodes), settings.edges.directed)
        reading = settings.model_dump(include={"edges", *settings.searchable})
        lexicon = prepared.lexicon.model_copy(update={"reading": reading})
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder) as file:
            visits = np.zeros(1 + len(nodes), np.int64)  # breaks come first
            for lines in random_walks(
                graph, settings.walks, settings.walk_length, settings.p, settings.q
            ):
                file.write(lines.data)
                np.add.at(visits, lines + 1, 1)
            file.flush()
            vocabulary = frequent_words(nodes, visits[1:], 1, lexicon)
            ids = map_ids(Path(file.name))
            table = vocabulary.ids(nodes).astype(np.int32)
            blocks = (translate(ids[block], table) for block in row_blocks(len(ids), 1))
            corpus = Corpus.write(folder, prepared, vocabulary, blocks)
        order = np.argsort(table)
        sparse.save_npz(folder / GRAPH_FILE, graph[order][:, order], compressed=False)
        return corpus

    def encode_whole(
        self, whole: Prepared, min_count: int, folder: Path, earlier: Vocabulary
    ) -> Corpus:
        return self.encode(whole, EdgeSettings.parse(earlier.lexicon.reading), folder)

    def describe(self, prepared: Prepared, corpus: Corpus, settings: Any) -> dict[str, Any]:
        return {"nodes": len(corpus.vocabulary), "steps": int(corpus.vocabulary.counts.sum())}

    def tuned(self, settings: Any, vocabulary: Vocabulary) -> dict[str, Any]:
        epochs = int(np.clip(round(TRAINED_TOKENS / vocabulary.counts.sum()), 1, MOST_EPOCHS))
        usual = settings.objective == "negative_sampling" and settings.architecture == "skipgram"
        return {"epochs": epochs, "subsample": 0.0} | ({"learning_rate": 0.025} if usual else {})
