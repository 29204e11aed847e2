"""The list of model families."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from w2v.data.kind import Kind
from w2v.data.vocabulary import Vocabulary
from w2v.engines.base import Plan
from w2v.errors import UserError
from w2v.models.base import Model
from w2v.settings import Training, own_values, unknown_name

# By `architecture`. Each is imported when it is first needed.
FAMILIES = {
    "skipgram": "w2v.models.word2vec.model:Word2Vec",
    "cbow": "w2v.models.word2vec.model:Word2Vec",
    "nnlm": "w2v.models.sequence.nnlm:LanguageModel",
    "gru4rec": "w2v.models.sequence.recommender:Recommender",
    "sasrec": "w2v.models.sequence.recommender:Recommender",
    "transe": "w2v.models.links.model:LinkPredictor",
    "rotate": "w2v.models.links.model:LinkPredictor",
}


def family_named(architecture: str) -> type[Model]:
    if not isinstance(architecture, str) or architecture not in FAMILIES:
        raise UserError(unknown_name("architecture", str(architecture), FAMILIES))
    family: type[Model] = resolve_name(FAMILIES[architecture])
    return family


def variant_setting_names() -> list[str]:
    return [name for each in FAMILIES for name in family_named(each).Settings.model_fields]


def parse_variant(values: Mapping[str, Any], kind: Kind, where: str = "") -> Training:
    """The settings of the family that these values choose, for a corpus of this kind."""
    if (preset := values.get("preset")) and preset not in kind.presets:
        cure = f"Use: {', '.join(kind.presets)}." if kind.presets else "Remove it."
        raise UserError(f"There is no `preset: {preset}` for {kind.setting or 'text'}. {cure}")
    values = kind.variant(values)
    family = family_named(values["architecture"])
    chosen = f"`architecture: {values['architecture']}`"
    if not family.takes(kind):
        suitable = ", ".join(name for name in FAMILIES if family_named(name).takes(kind))
        data = f"{kind.setting or 'text'}{' without `time`' * kind.unordered}"
        raise UserError(f"{chosen} cannot train on {data}. Use: {suitable}.")
    others = (family_named(name).Settings for name in FAMILIES)
    return family.Settings.parse(
        own_values(values, family.Settings, others, f"with {chosen}"), where
    )


def make_plan(vocabulary: Vocabulary, settings: Training) -> Plan:
    return family_named(settings.architecture).plan_class().of(vocabulary, settings)
