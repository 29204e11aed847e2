"""The project: which corpora there are, and which variants to train on each."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator

from evaluation.tasks.datasets import is_named
from pipelines.project.search_settings import SEARCHED, Search
from w2v.data.kind import CorpusSettings, Kind, corpus_setting_names, parse_corpus
from w2v.errors import UserError
from w2v.io.addresses import is_remote, redact
from w2v.models.families import family_named, parse_variant, variant_setting_names
from w2v.settings import Settings, Training, split_settings, unknown_name

DEFAULT_VARIANT = "default"
MOST_VARIANTS = 200
# Settings that name a file, and the words that each takes instead of one.
_PATHS = {
    **dict.fromkeys(["source", "benchmarks", "validation", "test", "catalogue"], ()),
    "stop_words": ("english",),
    "noise": ("unigram", "log_uniform"),
    "warm_start": ("champion",),
}


class Options(Settings):
    """What a corpus says to the pipeline, beyond how its text is prepared."""

    source: list[str] = Field(min_length=1, description="Files, folders, globs or URLs.")
    benchmarks: list[str] = Field(default=[], description="Files, or names of standard sets.")
    variants: list[str] | None = Field(default=None, min_length=1, description="By default, all.")
    metric: str | None = Field(
        default=None,
        description="Ranks variants and guards the champion: a score, or module:function.",
    )
    deps: list[str] = Field(default=[], description="Your own Dagster assets that make the source.")
    schedule: str | None = Field(default=None, description="When to retrain, as a cron expression.")
    timezone: str = Field(default="UTC", description="The schedule's, such as Europe/Paris.")
    keep: int = Field(default=10, ge=1, description="Scheduled runs whose models are kept.")
    search: Search | None = Field(default=None, description="Adds the best variant that it finds.")

    @field_validator("source", "benchmarks", "variants", "deps", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value


@dataclass(frozen=True)
class Variant:
    name: str
    settings: Training
    sweep: str | None = None
    label: str = ""  # short, for where the settings are shown beside it
    values: dict[str, Any] = field(default_factory=dict, compare=False)  # as they were written

    @property
    def tables(self) -> dict[str, str]:
        return family_named(self.settings.architecture).tables


@dataclass(frozen=True)
class CorpusSpec:
    name: str
    options: Options
    kind: Kind
    settings: CorpusSettings
    variants: dict[str, Variant]
    folder: Path  # that relative paths start from
    experiment: bool = False  # never changes the champion

    @property
    def functions(self) -> dict[str, str]:
        """The user's own code, as module:function, by the setting that names it."""
        named = {"tokenizer": vars(self.settings).get("tokenizer"), "metric": self.options.metric}
        return {setting: name for setting, name in named.items() if name and ":" in name}

    def overridden(self, values: Mapping[str, Mapping[str, Any]]) -> Self:
        """With other settings for some variants. Any change makes the run an experiment."""
        variants = dict(self.variants)
        for name, changes in values.items():
            if name not in variants:
                raise UserError(unknown_name("variant", name, variants))
            own = variants[name].values | anchored(changes, self.folder)
            changed = parse_variant(own, self.kind, f"Variant `{name}`")
            variants[name] = replace(variants[name], settings=changed, values=own)
        experiment = self.experiment or variants != self.variants
        return replace(self, variants=variants, experiment=experiment)

    @property
    def searched(self) -> Variant:
        return self.variants[SEARCHED]

    @property
    def searched_corpus_settings(self) -> list[str]:
        space = self.options.search.space if self.options.search else {}
        return [name for name in self.settings.searchable if name in space]

    def with_recipe(self, corpus: Mapping[str, Any], variant: Mapping[str, Any]) -> Self:
        """With these for the searched corpus settings, and these for the searched variant."""
        kept = self.settings.model_dump(
            exclude_unset=True, exclude={*self.searched_corpus_settings}
        )
        searched = Variant(SEARCHED, parse_variant(variant, self.kind), values=dict(variant))
        return replace(
            self,
            settings=self.settings.parse(kept | dict(corpus)),
            variants=self.variants | {SEARCHED: searched},
        )


def identifier(name: str) -> str:
    """What Dagster accepts as a name."""
    plain = re.sub(r"\W", "_", name.replace("=-", "=minus_"), flags=re.ASCII)
    return f"_{plain}" if plain[0].isdigit() else plain


def with_paths(values: Mapping[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    def visit(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return with_paths(value, change)
        if isinstance(value, list):
            return value if key == "stop_words" else [visit(key, item) for item in value]
        is_path = key in _PATHS and isinstance(value, str) and value not in _PATHS[key]
        return change(value) if is_path else value

    return {key: visit(key, value) for key, value in values.items()}


def without_paths(values: Mapping[str, Any]) -> dict[str, Any]:
    """For a version: the files that settings name count by their content, and not by place."""
    return with_paths(values, lambda path: "")


def named_files(values: Mapping[str, Any]) -> list[str]:
    paths: list[str] = []

    def note(path: str) -> str:
        paths.append(path)
        return path

    with_paths(values, note)
    return paths


def anchored(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """With relative paths made absolute."""

    def anchor(path: str) -> str:
        local = os.path.abspath(folder / os.path.expanduser(path))
        return path if is_remote(path) or (is_named(path) and not os.path.exists(local)) else local

    return with_paths(values, anchor)


def merged(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings within both are merged too."""
    result = dict(values)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(values.get(key), dict)
        result[key] = merged(values[key], value) if nested else value
    return result


def check_distinct(kind: str, names: list[str]) -> None:
    taken: dict[str, str] = {}
    for name in names:
        other = taken.setdefault(identifier(name).lower(), name)
        if other != name:
            raise UserError(f"The {kind} names `{other}` and `{name}` are too alike. Change one.")


def _require_plain(kind: str, name: str) -> None:
    if not re.fullmatch(r"\w[\w-]{0,63}", name, re.ASCII):
        raise UserError(f"A {kind} cannot be named {name!r}. Use letters, digits, _ and -.")


def _label(value: Any, axis: list[Any]) -> str:
    """A path goes by its last part, and by its place in the list too if that is not enough."""
    names = [Path(redact(str(each))).name for each in axis]
    at = axis.index(value)
    return names[at] if names.count(names[at]) == 1 else f"{names[at]}.{at + 1}"


def _grid(name: str, values: dict[str, Any], kind: Kind) -> list[Variant]:
    """Each list is an axis of a sweep."""
    _require_plain("variant", name)
    axes = {key: value for key, value in values.items() if isinstance(value, list)}
    if not 0 < prod(map(len, axes.values())) <= MOST_VARIANTS:
        raise UserError(f"The lists in `{name}` must give from 1 to {MOST_VARIANTS} variants.")
    if misplaced := values.keys() & {*corpus_setting_names(), *Options.model_fields}:
        raise UserError(f"`{misplaced.pop()}` is a setting of a corpus. Move it out of `{name}`.")
    variants = []
    for point in product(*axes.values()):
        chosen = dict(zip(axes, point, strict=True))
        labels = {key: _label(value, axes[key]) for key, value in chosen.items()}
        full = ",".join(f"{key}={label}" for key, label in labels.items())
        settings = parse_variant(values | chosen, kind, f"Variant `{name}`")
        variant = Variant(name, settings, values=values | chosen)
        label = f"{name} {', '.join(labels.values())}"
        variants.append(
            replace(variant, name=f"{name}-{full}", sweep=name, label=label) if axes else variant
        )
    return variants


def _check_space(search: Search, settings: CorpusSettings, where: str) -> None:
    known = dict.fromkeys([*variant_setting_names(), *settings.searchable])
    for name in search.space.keys() - known:
        if name in corpus_setting_names():
            raise UserError(
                f"{where}: trials with another `{name}` could not be compared. Of this corpus's "
                f"settings, a search can try: {', '.join(settings.searchable) or 'none'}."
            )
        raise UserError(f"{where}: {unknown_name('setting', name, known)}")


def corpus_spec(
    name: str,
    values: dict[str, Any],
    variants: dict[str, dict[str, Any]],
    overrides: dict[str, Any],
    folder: Path,
) -> CorpusSpec:
    """Variant settings under a corpus are its variants' defaults. `overrides` beat everything."""
    _require_plain("corpus", name)
    values = merged(anchored(values, folder), overrides)
    where, groups = f"Corpus `{name}`", (corpus_setting_names(), variant_setting_names())
    own, preparation, shared = split_settings(values, Options.model_fields, *groups)
    options, (kind, settings) = Options.parse(own, where), parse_corpus(preparation, where)
    forced = {key: value for key, value in overrides.items() if key in shared}
    expanded = []
    for chosen in options.variants or variants or [DEFAULT_VARIANT] * (not options.search):
        if chosen not in variants and chosen != DEFAULT_VARIANT:
            raise UserError(f"{where}: {unknown_name('variant', chosen, variants)}")
        own = shared | anchored(variants.get(chosen, {}), folder) | forced
        expanded += _grid(chosen, own, kind)
    if options.search:
        _check_space(options.search, settings, where)
        if SEARCHED in variants or any(isinstance(value, list) for value in shared.values()):
            raise UserError(
                f"{where} has a `search`, so no variant may be called `{SEARCHED}`, and a list of "
                "values belongs under a variant or in the search's `space`."
            )
        expanded += _grid(SEARCHED, shared, kind)
    by_name = {variant.name: variant for variant in expanded}
    check_distinct("variant", list(by_name))
    return CorpusSpec(name, options, kind, settings, by_name, folder, experiment=bool(overrides))
