"""The kind of corpus that is lines of words."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from w2v.data.corpus import Prepared
from w2v.data.kind import Kind, Source
from w2v.data.text import recipes
from w2v.data.text.settings import TextSettings
from w2v.data.vocabulary import Lexicon, Vocabulary

LEAST_CHARACTERS_KEPT = 0.5


class Text(Kind):
    Settings = TextSettings
    presets = ("quality",)

    def read(self, source: Source, settings: TextSettings, folder: Path) -> Prepared:
        from w2v.data.text.preparation import prepare_text  # its libraries are slow to import

        return prepare_text(self, source, settings, folder)

    def more_tokens(
        self, source: Source, settings: TextSettings, lexicon: Lexicon, folder: Path
    ) -> Prepared:
        from w2v.data.text.preparation import prepare_more_text

        return prepare_more_text(self, source, settings, lexicon, folder)

    def variant(self, values: Mapping[str, Any]) -> dict[str, Any]:
        preset = recipes.quality_variant(values) if values.get("preset") else {}
        return super().variant(preset | dict(values))

    def tuned(self, settings: Any, vocabulary: Vocabulary) -> dict[str, Any]:
        recipe = recipes.quality_defaults if settings.preset else recipes.plain_defaults
        return recipe(settings, vocabulary)

    def check_reading(self, statistics: Mapping[str, float]) -> tuple[bool, str]:
        kept = statistics["characters_kept"]
        whole, rows = super().check_reading(statistics) if "rows_used" in statistics else (True, "")
        text = f"{rows} Cleaning kept {kept:.0%} of the characters other than spaces.".lstrip()
        if repeats := statistics["repeated_tokens_dropped"]:
            text += f" Repeated lines with {repeats:,} tokens were dropped."
        return whole and kept >= LEAST_CHARACTERS_KEPT, text
