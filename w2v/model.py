"""A trained model, and the questions that it answers."""

import difflib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from w2v.arrays import Array
from w2v.corpus.cleaning import Cleaner, Tokenizer
from w2v.corpus.vocabulary import Vocabulary
from w2v.errors import UnknownWordError, UserError
from w2v.graphs.queries import likeliest_tails
from w2v.placement import Placed, card_in_use, largest, on_host, placed
from w2v.prediction import RECENCY, Correction, Predictor, log_softmax
from w2v.settings import Training
from w2v.subwords import ngram_buckets

if TYPE_CHECKING:
    import pandas as pd
    import torch


def unit_rows(vectors: Array) -> Array:
    norms = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return vectors / np.maximum(norms, np.float32(1e-30))


def _check_count(k: int) -> None:
    if k < 1:
        raise UserError(f"`k` cannot be {k}. Ask for one word or more.")


@dataclass(eq=False, repr=False)
class Model:
    """Vectors from another tool have only `weights["inputs"]`, and no `settings`."""

    vocabulary: Vocabulary
    weights: dict[str, Array]
    settings: Training | None = None
    epochs: list[dict[str, float]] = field(default_factory=list)
    correction: Correction = field(default_factory=Correction)
    notes: dict[str, Any] = field(default_factory=dict)  # such as the peak memory of training
    tokenizer: Tokenizer | None = None

    def __repr__(self) -> str:
        return f"<w2v.Model: {len(self.words):,} words, {self.dim} dimensions>"

    @property
    def words(self) -> list[str]:
        return self.vocabulary.words

    @property
    def counts(self) -> Array:
        return self.vocabulary.counts

    @property
    def dim(self) -> int:
        return int(self.weights["inputs"].shape[1])

    @property
    def history(self) -> "pd.DataFrame":
        import pandas as pd

        columns = ["epoch", "loss", "seconds", "words_per_second"]
        return pd.DataFrame(self.epochs, columns=columns).astype({"epoch": int})

    @cached_property
    def vectors(self) -> Array:
        if not self._sums_matrices:
            return np.ascontiguousarray(self.weights["inputs"])
        vectors = self.weights["inputs"] + self.weights["outputs"]
        vectors -= vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        return np.asarray(vectors)

    @property
    def _sums_matrices(self) -> bool:
        return self.settings is not None and self.settings.vectors == "sum"

    @cached_property
    def card(self) -> str | None:
        """The card that trained it, if this process is using one. It then scores and searches."""
        settings = vars(self.settings) if self.settings else self.notes.get("settings", {})
        return card_in_use(settings.get("device", "cpu"))

    @cached_property
    def _vectors_and_norms(self) -> tuple[Placed, Placed]:
        norms = np.maximum(np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors)), 1e-30)
        return placed(self.vectors, self.card), placed(norms, self.card)

    @cached_property
    def _cleaner(self) -> Cleaner:
        return Cleaner(self.vocabulary.lexicon.cleaning, self.tokenizer)

    def label(self, word: str) -> str | None:
        return self.vocabulary.lexicon.labels.get(word)

    def tokens(self, text: str) -> list[str]:
        """`text`, cleaned as the corpus was."""
        if self.vocabulary.lexicon.kind != "text" and text in self.vocabulary.index:
            return [text]  # an id may have spaces
        with_phrases = self.vocabulary.lexicon.with_phrases
        lines = text.split("\n")
        return [token for line in lines for token in with_phrases(self._cleaner.tokens(line))]

    def spelling(self, word: str) -> str:
        """`word` as the vocabulary has it, or would have it."""
        if word in self.vocabulary.index:
            return word
        plain = self._cleaner.normalise(word)
        if plain in self.vocabulary.index or self.vocabulary.lexicon.cleaning.tokenizer:
            return plain
        tokens = self.tokens(word)
        return tokens[0] if len(tokens) == 1 else plain

    def find(self, word: str) -> int | None:
        return self.vocabulary.index.get(self.spelling(word))

    def __contains__(self, word: str) -> bool:
        return self.find(word) is not None

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, word: str) -> Array:
        index = self.find(word)
        if index is not None:
            return np.array(self.vectors[index])
        vector = self._from_ngrams(word)
        if self._sums_matrices:  # there is no output row, so the word is centred among the inputs
            vector -= self._mean_input
        return vector

    @cached_property
    def _mean_input(self) -> Array:
        return self.weights["inputs"].mean(axis=0, dtype=np.float64).astype(np.float32)

    def _from_ngrams(self, word: str) -> Array:
        spelling, ngrams = self.spelling(word), self.weights.get("ngrams")
        if ngrams is not None and spelling.strip():
            return np.asarray(ngrams[ngram_buckets(spelling, len(ngrams))].mean(axis=0))
        raise UnknownWordError(word, lambda: self._cure_for(spelling))

    def _cure_for(self, spelling: str) -> str:
        close = difflib.get_close_matches(spelling, self.words[:50_000], n=3, cutoff=0.75)
        if close:
            return f"Did you mean {' or '.join(map(repr, close))}?"
        return "Try another, or train with a lower `min_count`."

    def get(self, word: str) -> Array | None:
        """The word's vector, or None if it has none."""
        try:
            return self[word]
        except UnknownWordError:
            return None

    def embed(self, text: str) -> Array | None:
        """The mean vector of a text's tokens, or None if none has a vector."""
        vectors = [v for token in self.tokens(text) if (v := self.get(token)) is not None]
        return np.mean(vectors, axis=0) if vectors else None

    def similarity(self, first: str, second: str) -> float:
        return float(unit_rows(self[first]) @ unit_rows(self[second]))

    def similar(self, word: str, k: int = 10) -> list[tuple[str, float]]:
        return self.nearest(self[word], k, exclude=[word])

    def analogy(self, a: str, b: str, c: str, k: int = 10) -> list[tuple[str, float]]:
        """a is to b as c is to the result."""
        query = unit_rows(self[b]) - unit_rows(self[a]) + unit_rows(self[c])
        return self.nearest(query, k, exclude=[a, b, c])

    def nearest(
        self, vector: Array, k: int = 10, exclude: Sequence[str] = ()
    ) -> list[tuple[str, float]]:
        _check_count(k)
        vectors, norms = self._vectors_and_norms
        cosines = vectors @ placed(unit_rows(vector).astype(np.float32), self.card) / norms
        excluded = {self.find(word) for word in exclude}
        best = largest(cosines, min(k + len(excluded), len(cosines)))
        found = zip(best.tolist(), cosines[best].tolist(), strict=True)
        return [(self.words[i], cosine) for i, cosine in found if i not in excluded][:k]

    @cached_property
    def predictor(self) -> Predictor:
        if self.settings is None:
            raise UserError(
                "Only a w2v model of text or sessions gives probabilities: they need its output "
                "matrix. Use its model folder, not a vectors file."
            )
        return Predictor(self.weights, self.counts, self.settings, self.card)

    def _context_tokens(self, words: Sequence[str]) -> list[str]:
        if self.vocabulary.lexicon.phrases:  # a phrase may span two of them
            return self.tokens(" ".join(words))
        return [t for word in words for t in ([word] if word in self else self.tokens(word))]

    def context_state(self, words: Sequence[str]) -> tuple[Array, Correction]:
        """What the output matrix is asked about, and the correction that suits it."""
        settings, kind = self.predictor.settings, self.vocabulary.lexicon.kind
        known = [t for t in self._context_tokens(words) if t in self or "ngrams" in self.weights]
        if not known:
            self._from_ngrams(words[0] if words else "")  # raises, with a suggestion
        if settings.architecture == "nnlm":
            # Training skips rare words too.
            ids = [-1] * (settings.window or 0) + [self.find(token) for token in known]
            history = np.array([ids[len(known) :]])
            return self.predictor.history_states(history)[0], self.correction
        vectors = [
            self._from_ngrams(token)
            if (i := self.find(token)) is None
            else self.weights["inputs"][i]
            for token in known
        ]
        shares = (RECENCY if kind == "sessions" else 1.0) ** np.arange(len(known))[::-1]
        state = np.average(vectors, axis=0, weights=shares).astype(np.float32)
        if settings.architecture == "cbow" and kind == "text" and settings.objective != "hinge":
            return state, self.correction.towards_closed_form(
                (len(known) - 1) / (settings.window or 1)
            )
        return state, self.correction

    def predict(self, *context: str | Sequence[str]) -> "pd.Series":
        """p(word | context) for every word. Context words that have no vector are skipped."""
        import pandas as pd

        words = [w for part in context for w in ([part] if isinstance(part, str) else part)]
        state, correction = self.context_state(words)
        logits = on_host(self.predictor.logits(state[None], correction)[0]).astype(np.float64)
        return pd.Series(np.exp(log_softmax(logits)), index=self.words, name="probability")

    def recommend(self, *context: str, k: int = 10) -> list[tuple[str, float]]:
        """The likeliest words with their probabilities, less items that a session already has."""
        _check_count(k)
        if self.vocabulary.lexicon.kind == "graph":
            return likeliest_tails(self, context, k)
        probabilities = self.predict(*context)
        if self.vocabulary.lexicon.of_items:
            probabilities = probabilities.drop(self._context_tokens(context), errors="ignore")
        return [(str(word), float(p)) for word, p in probabilities.nlargest(k).items()]

    def save(self, folder: str | os.PathLike[str]) -> None:
        from w2v.storage import save_model

        save_model(self, folder)

    def export(self, file: str | os.PathLike[str], format: str | None = None) -> None:
        """Write word2vec `text` or `binary`, or `projector` files; by default the name decides."""
        from w2v.formats import export

        export(self, file, format)

    def to_torch(self, freeze: bool = True) -> "torch.nn.Embedding":
        """Row i is the vector of `words[i]`."""
        import torch

        embedding: torch.nn.Embedding = torch.nn.Embedding.from_pretrained(
            torch.tensor(self.vectors), freeze=freeze
        )
        return embedding
