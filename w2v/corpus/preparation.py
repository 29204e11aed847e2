"""From the token streams of single files to the training text and the held-out text."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from w2v import defaults
from w2v.corpus.encoding import Corpus, encode
from w2v.corpus.phrases import find_phrases, join_phrases
from w2v.corpus.splitting import split_tokens
from w2v.corpus.tokens import Tokens
from w2v.corpus.vocabulary import Lexicon
from w2v.errors import UserError
from w2v.files import read_json, write_json
from w2v.settings import Cleaning, CorpusSettings


@dataclass(frozen=True)
class Prepared:
    """A folder with both sides of the split, and how they were made."""

    folder: Path

    @property
    def train(self) -> Tokens:
        return Tokens(self.folder / "train")

    @property
    def heldout(self) -> Tokens:
        return Tokens(self.folder / "heldout")

    @property
    def lexicon(self) -> Lexicon:
        return Lexicon.model_validate(read_json(self.folder / "lexicon.json"))

    @property
    def statistics(self) -> dict[str, float]:
        statistics: dict[str, float] = read_json(self.folder / "statistics.json")
        return statistics

    def describe(self, lexicon: Lexicon, **statistics: float) -> None:
        totals = {"training_tokens": self.train.total, "heldout_tokens": self.heldout.total}
        write_json(self.folder / "lexicon.json", lexicon.model_dump())
        write_json(self.folder / "statistics.json", totals | statistics)

    def min_count(self, settings: CorpusSettings) -> int:
        return settings.min_count or defaults.min_count(self.train.total, bool(settings.sessions))

    def encode(self, settings: CorpusSettings, folder: Path) -> Corpus:
        return encode(self.train, self.heldout, self.lexicon, self.min_count(settings), folder)


def prepare_text(
    parts: Sequence[Tokens], settings: CorpusSettings, rules: Cleaning, folder: Path
) -> Prepared:
    read = sum(part.total for part in parts)
    if read == 0:
        raise UserError("The source is empty: cleaning left no words. Check the files and rules.")
    prepared = Prepared(folder)
    holdout = defaults.TEXT_HOLDOUT if settings.holdout is None else settings.holdout
    train, heldout = split_tokens(parts, holdout, settings.drop_repeats, folder)
    if train.total < 0.4 * read and heldout.total > train.total:
        # A corpus of a line or two may hash to the wrong side altogether.
        train, heldout = split_tokens(parts, holdout := 0, settings.drop_repeats, folder)
    repeated = read - train.total - heldout.total
    phrases = []
    if settings.phrases:
        phrases = find_phrases(train, settings.phrase_threshold, prepared.min_count(settings))
        for side in (train, heldout):
            joined = join_phrases(side, phrases, folder / "joined")
            shutil.rmtree(side.folder)
            joined.folder.rename(side.folder)
    characters = sum(part.notes.get("characters", 0) for part in parts)
    kept = sum(part.notes.get("kept_characters", 0) for part in parts)
    prepared.describe(
        Lexicon(cleaning=rules, holdout=holdout, phrases=phrases),
        characters_kept=min(1, kept / characters) if characters else 1,
        repeated_tokens_dropped=repeated,
        phrases=len(phrases),
    )
    return prepared
