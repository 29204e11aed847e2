"""What a search may try: its family's space, as the user has narrowed or extended it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, get_args

from optuna import Trial
from optuna.distributions import CategoricalDistribution as Categorical
from optuna.distributions import FloatDistribution, IntDistribution
from pydantic import TypeAdapter, ValidationError

from pipelines.project.search_settings import Range, choices
from pipelines.project.spec import CorpusSpec
from w2v.data.vocabulary import Vocabulary
from w2v.errors import UserError
from w2v.models.families import FAMILIES, family_named, make_plan

Values = dict[str, Any]  # of corpus and variant settings together
Distribution = Categorical | IntDistribution | FloatDistribution

LEADING = ("architecture", "preset", "objective", "noise")  # these decide which others apply


class Space:
    def __init__(
        self, spec: CorpusSpec, fixed: Values, own: Values, vocabulary: Vocabulary
    ) -> None:
        """`fixed` settings are not searched, unless they are in the user's `own` space."""
        self.spec, self.vocabulary = spec, vocabulary
        self.fixed = {n: self._typed(n, value) for n, value in fixed.items() if n not in own}
        lists = {name: each for name in own if isinstance(each := choices(own[name]), list)}
        first = self.fixed | {name: lists[name][0] for name in LEADING if name in lists}
        default = self.resolved(first)
        if "preset" not in self.fixed | own:  # as for sessions, naming one must not change another
            self.fixed = spec.kind.variant(first) | self.fixed
        # What does not apply to the default, such as `min_n`, is measured against a preset.
        self.presets = [{"preset": preset} | first for preset in spec.kind.presets]
        for preset in map(self.resolved, filter(self.accepts, self.presets)):
            default |= {name: value for name, value in preset.items() if default.get(name) is None}
        usual = family_named(default["architecture"]).Settings.search_space
        wanted = {name: value for name, value in usual.items() if name not in fixed} | own
        self.distributions = {
            name: distribution
            for name in sorted(wanted, key=self._order)
            if (distribution := self._distribution(name, wanted[name], default, name in own))
        }
        for name in own:
            self._require_effect(name)

    def _order(self, name: str) -> int:
        leading = [*LEADING, "subwords", *self.spec.settings.searchable]
        return leading.index(name) if name in leading else len(leading)

    def _distribution(
        self, name: str, given: Any, default: Values, own: bool
    ) -> Distribution | None:
        wanted = choices(given)
        if not isinstance(wanted, Range):
            return Categorical([self._typed(name, value) for value in wanted])
        if not wanted.times:
            low, high = wanted.low or 0, wanted.high or 0
        elif default.get(name):
            low, high = (default[name] * factor for factor in wanted.times)
        elif own:
            raise UserError(f"`{name}` has no default to multiply. Give it `low` and `high`.")
        else:
            return None
        log = low > 0 and (high > 4 * low or bool(wanted.times))
        if int not in (kind := self._annotation(name), *get_args(kind)):
            return FloatDistribution(low, high, log=log)
        least = int(low > 0)
        return IntDistribution(max(least, round(low)), max(least, round(high)), log=log)

    def _annotation(self, name: str) -> Any:
        owners = [type(self.spec.settings), *(family_named(each).Settings for each in FAMILIES)]
        fields = [each.model_fields[name] for each in owners if name in each.model_fields]
        return fields[0].annotation

    def _typed(self, name: str, value: Any) -> Any:
        """A project file's values are all text. A wrong one is refused when it is tried."""
        with suppress(ValidationError):
            return TypeAdapter(self._annotation(name)).validate_python(value)
        return value

    def _require_effect(self, name: str) -> None:
        """Each of its values must be valid together with some value of another setting."""
        lists = {n: d.choices for n, d in self.distributions.items() if isinstance(d, Categorical)}
        company = [{}, *({other: value} for other in lists for value in lists[other])]
        for value in _extremes(self.distributions[name]):
            if not any(self.accepts(self.fixed | other | {name: value}) for other in company):
                try:
                    self.resolved(self.fixed | {name: value})
                except UserError as error:
                    raise UserError(f"In the search's `space`: {error}") from None

    def split(self, values: Mapping[str, Any]) -> tuple[Values, Values]:
        """The corpus's settings, and the variant's."""
        corpus = {name: values[name] for name in self.spec.settings.searchable if name in values}
        return corpus, {name: value for name, value in values.items() if name not in corpus}

    def resolved(self, values: Mapping[str, Any]) -> Values:
        """With the defaults filled in."""
        spec = self.spec.with_recipe(*self.split(values))
        plan = make_plan(self.vocabulary, spec.searched.settings)
        return spec.settings.model_dump() | plan.settings.model_dump()

    def accepts(self, values: Mapping[str, Any]) -> bool:
        with suppress(UserError):
            return bool(self.resolved(values))
        return False

    def starts(self) -> list[Values]:
        """The known good recipes, each as the nearest point in the space."""
        recipes = [self.fixed, *self.presets]
        own = self.spec.settings.model_dump(include={*self.spec.settings.searchable})
        return [self.nearest(self.resolved(each) | own) for each in recipes if self.accepts(each)]

    def nearest(self, values: Values) -> Values:
        return {
            name: _nearest(distribution, values[name])
            for name, distribution in self.distributions.items()
            if values.get(name) is not None
        }

    def draw(self, trial: Trial) -> Values:
        """A setting is left out where those before it give it no effect."""
        values = dict(self.fixed)
        for name, distribution in self.distributions.items():
            if any(self.accepts(values | {name: each}) for each in _extremes(distribution)):
                drawn = values | {name: _suggest(trial, name, distribution)}
                values = drawn if self.accepts(drawn) else values
        return values


def _extremes(distribution: Distribution) -> tuple[Any, ...]:
    if isinstance(distribution, Categorical):
        return distribution.choices
    return distribution.low, distribution.high


def _nearest(distribution: Distribution, value: Any) -> Any:
    allowed = _extremes(distribution)
    if not isinstance(distribution, Categorical):
        return min(max(value, allowed[0]), allowed[1])
    if all(isinstance(each, int | float) for each in (value, *allowed)):
        return min(allowed, key=lambda each: abs(each - value))
    return value if value in allowed else allowed[0]


def _suggest(trial: Trial, name: str, distribution: Distribution) -> Any:
    """A fraction keeps two digits, so that people can read the winner."""
    if isinstance(distribution, Categorical):
        return trial.suggest_categorical(name, distribution.choices)
    if isinstance(distribution, IntDistribution):
        return trial.suggest_int(name, distribution.low, distribution.high, log=distribution.log)
    value = trial.suggest_float(name, distribution.low, distribution.high, log=distribution.log)
    return _nearest(distribution, float(f"{value:.2g}"))
