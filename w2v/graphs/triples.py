"""Files of (head, relation, tail) as arrays of ids."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from w2v.arrays import Array
from w2v.corpus.lists import list_rows, malformed, split_header
from w2v.corpus.sources import SourceFile
from w2v.corpus.vocabulary import Lexicon, Vocabulary
from w2v.errors import UserError

SPLITS = ("train", "validation", "test")
HEADERS = (["head", "relation", "tail"], ["subject", "predicate", "object"])
MOST_TRIPLES = 20_000_000  # they are held in memory
HOLDOUT = 0.05

Triple = tuple[str, ...]


def _columns(names: list[str]) -> list[int]:
    return [
        names.index(name) for header in HEADERS if set(header) <= set(names) for name in header
    ][:3]


def read_triples(files: list[SourceFile]) -> list[Triple]:
    """Three columns in that order, or in any order under a header. Repeats count once."""
    triples: list[Triple] = []
    for file in (part for each in files for part in each.parts()):
        names, rows = split_header(list_rows(file, MOST_TRIPLES), lambda row: bool(_columns(row)))
        columns = _columns(names) or [0, 1, 2]
        for line, cells in rows:
            fits = len(cells) > max(columns) if names else len(cells) == 3
            if not fits or not all(cells[at] for at in columns):
                raise malformed(file, (line, cells), "a head, a relation and a tail")
            triples.append(tuple(cells[at] for at in columns))
    return list(dict.fromkeys(triples))


def hashed_split(triples: list[Triple], share: float) -> dict[str, list[Triple]]:
    splits: dict[str, list[Triple]] = {"train": [], "test": []}
    for triple in triples:
        held = zlib.crc32("\t".join(triple).encode()) < share * 2**32
        splits["test" if held else "train"].append(triple)
    return splits


@dataclass(frozen=True)
class Graph:
    vocabulary: Vocabulary  # the entities of the training triples
    splits: dict[str, Array]  # [triples, 3]; -1 for what training never sees

    @classmethod
    def of(cls, splits: dict[str, list[Triple]]) -> Self:
        counts = pd.Series(
            [e for head, _, tail in splits["train"] for e in (head, tail)]
        ).value_counts()
        if len(counts) < 2:
            raise UserError("The triples have fewer than two entities. Check the source.")
        relations = sorted({relation for _, relation, _ in splits["train"]})
        lexicon = Lexicon(kind="graph", relations=relations)
        vocabulary = Vocabulary(list(counts.index), counts.to_numpy(), lexicon)
        entity, relation = vocabulary.index, {name: at for at, name in enumerate(relations)}
        ids = {
            name: [(entity.get(h, -1), relation.get(r, -1), entity.get(t, -1)) for h, r, t in rows]
            for name, rows in splits.items()
        }
        return cls(
            vocabulary, {n: np.array(rows, np.int64).reshape(-1, 3) for n, rows in ids.items()}
        )

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder)
        for name, triples in self.splits.items():
            np.save(folder / f"{name}.npy", triples)

    @classmethod
    def load(cls, folder: Path) -> Self:
        files = {name: folder / f"{name}.npy" for name in SPLITS}
        return cls(Vocabulary.load(folder), {n: np.load(f) for n, f in files.items() if f.exists()})

    @cached_property
    def all_triples(self) -> Array:
        triples = np.concatenate(list(self.splits.values()))
        return triples[(triples >= 0).all(axis=1)]

    def keys(self, triples: Array) -> Array:
        """One number for each triple."""
        sizes = len(self.vocabulary), len(self.vocabulary.lexicon.relations), len(self.vocabulary)
        return np.ravel_multi_index(tuple(np.moveaxis(triples, -1, 0)), sizes)
