"""From files or token lists to the three parts of a text."""

import shutil
from collections import Counter
from pathlib import Path

from w2v.data.cleaning import Cleaner, Cleaning, import_tokenizer
from w2v.data.corpus import PARTS, Prepared
from w2v.data.kind import Kind, Source
from w2v.data.splitting import split_tokens
from w2v.data.text.phrases import find_phrases, join_phrases
from w2v.data.text.rules import with_stop_words
from w2v.data.text.settings import TextSettings
from w2v.data.text.tokenising import tokenise_files, tokenise_lists
from w2v.data.tokens import Tokens
from w2v.data.vocabulary import Lexicon
from w2v.errors import UserError
from w2v.io.reading import Reading


def prepare_text(kind: Kind, source: Source, settings: TextSettings, folder: Path) -> Prepared:
    holdout = kind.share_held_out(settings)
    rules, streams = _tokenise(source, settings, folder / "streams")
    read = sum(stream.total for stream in streams)
    if read == 0:
        raise UserError("The source is empty: cleaning left no words. Check the files and rules.")
    prepared = split_tokens(streams, holdout, folder, settings.drop_repeats)
    train, *held_out = (prepared.part(part).total for part in PARTS)
    if train < 0.4 * read and sum(held_out) > train:
        # A corpus of a line or two may hash to the held-out parts altogether.
        prepared = split_tokens(streams, holdout := 0, folder, settings.drop_repeats)
    repeated = read - sum(prepared.part(part).total for part in PARTS)
    threshold, min_count = settings.phrase_threshold, kind.min_count(prepared, settings)
    phrases = find_phrases(prepared.part("train"), threshold, min_count) if settings.phrases else []
    _join_phrases(prepared, phrases)
    notes = sum((Counter(stream.notes) for stream in streams), Counter[str]())
    characters, kept = (notes.pop(name, 0) for name in ("characters", "kept_characters"))
    if 2 * notes.pop("turkish_characters", 0) > characters:  # queries follow most of the text
        rules = rules.changed(language="tr")
    return prepared.describe(
        Lexicon(cleaning=rules, holdout=holdout, phrases=phrases),
        **notes,
        characters_kept=min(1, kept / characters) if characters else 1,
        repeated_tokens_dropped=repeated,
        phrases=len(phrases),
    )


def prepare_more_text(
    kind: Kind, source: Source, settings: TextSettings, lexicon: Lexicon, folder: Path
) -> Prepared:
    """With the lexicon's cleaning and phrases."""
    for name in settings.model_fields_set & {*Cleaning.model_fields, "phrases"}:
        raise UserError(f"New text is cleaned as the model's own was. Remove `{name}`.")
    rules = lexicon.cleaning
    if source.rows is None or rules.tokenized:
        settings = settings.changed(**rules.model_dump(exclude_defaults=True))
    else:
        cleaner = Cleaner(rules, source.tokenizer)
        lines = (
            row if isinstance(row, str) else cleaner.tokens(" ".join(row)) for row in source.rows
        )
        source = Source(rows=lines)
    prepared = kind.prepare(source, settings, folder)
    _join_phrases(prepared, lexicon.phrases)
    return prepared


def _tokenise(
    source: Source, settings: TextSettings, folder: Path
) -> tuple[Cleaning, list[Tokens]]:
    """The complete cleaning rules, and a stream of tokens for each file."""
    if source.rows is not None:
        for name in settings.model_fields_set & Reading.model_fields.keys():
            raise UserError(f"`{name}` has no effect on token lists. Remove it.")
        as_they_are = TextSettings.parse(
            settings.model_dump(exclude_unset=True) | {"tokenized": True}
        )
        rules = with_stop_words(as_they_are.cleaning)
        return rules, [tokenise_lists(source.rows, Cleaner(rules), folder)]
    rules = with_stop_words(settings.cleaning)
    cleaner = Cleaner(rules, source.tokenizer or import_tokenizer(rules))
    return rules, tokenise_files(source, settings, cleaner, folder)


def _join_phrases(prepared: Prepared, phrases: list[tuple[str, str]]) -> None:
    for part in map(prepared.part, PARTS if phrases else ()):
        joined = join_phrases(part, phrases, prepared.folder / "joined")
        shutil.rmtree(part.folder)
        joined.folder.rename(part.folder)
