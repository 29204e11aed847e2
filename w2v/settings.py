"""How settings are checked. In any of them, `None` means "chosen from the data"."""

import difflib
import importlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Self

import regex
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from w2v.errors import UserError

# Our settings, by the names that gensim has for them.
_GENSIM = {
    **dict.fromkeys(["vector_size", "size"], "dim"),
    **dict.fromkeys(["sg", "cbow_mean"], "architecture"),
    **dict.fromkeys(["alpha", "min_alpha"], "learning_rate"),
    "hs": "objective",
    "iter": "epochs",
    "negative": "negatives",
    "ns_exponent": "noise_exponent",
    "sample": "subsample",
}


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Validate a user's values; `where` starts the message if they are wrong."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
        name = ".".join(str(part) for part in problem["loc"])
        if problem["type"] == "extra_forbidden":
            message = unknown_name("setting", name, cls.model_fields)
        elif problem["type"] == "missing":
            message = f"The setting `{name}` is missing. Add it."
        elif problem["type"] == "value_error":
            message = str(problem["ctx"]["error"])
        else:
            message = f"`{name}` cannot be {problem['input']!r}. {problem['msg']}."
        raise UserError(f"{where}: {message}" if where else message)

    def __eq__(self, other: object) -> bool:
        """Spelling out a default changes nothing."""
        return type(other) is type(self) and vars(other) == vars(self)

    def changed(self, **values: Any) -> Self:
        return self.model_copy(update=values)

    def refuse(self, names: Iterable[str], reason: str) -> None:
        """A setting that would have no effect is a mistake, and is never dropped in silence."""
        for name in names:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"`{name}` has no effect {reason}. Remove it.")


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    known = list(known)
    if kind == "setting" and _GENSIM.get(name) in known:
        return f"There is no setting `{name}`. Did you mean `{_GENSIM[name]}`?"
    close = difflib.get_close_matches(name, known, n=1)
    cure = f"Did you mean `{close[0]}`?" if close else f"Choose from: {', '.join(known)}."
    return f"There is no {kind} `{name}`. {cure}"


def import_function(reference: str, setting: str) -> Callable[..., Any]:
    """The function that a setting names as `module:function`."""
    module, _, name = reference.partition(":")
    try:
        function: Callable[..., Any] = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise UserError(
            f"Cannot import the `{setting}` {reference}: {error}. "
            "Install its module, or put it beside the project file."
        ) from None
    return function


def _known_device(name: str) -> str:
    if not regex.fullmatch(r"auto|cpu|mps|cuda(:[0-9]+)?", name):
        raise ValueError(f"`device` cannot be {name!r}. Choose from: auto, cpu, cuda, cuda:N, mps.")
    return name


Device = Annotated[str, AfterValidator(_known_device)]


class Training(Settings):
    """One variant: the settings that every model family has."""

    architecture: str = Field(description="Chooses the model family.")
    preset: str | None = Field(default=None, description="A recipe to start from: quality.")
    dim: int = Field(default=100, ge=1, le=65_536, description="The length of a vector.")
    epochs: int | None = Field(
        default=None, ge=1, le=100_000, description="Passes over the corpus."
    )
    learning_rate: float | None = Field(default=None, gt=0, description="The size of a step.")
    seed: int = Field(
        default=1, ge=0, description="With one CPU thread, the same seed gives the same model."
    )
    threads: int | None = Field(default=None, ge=1, le=1024, description="Threads of each worker.")
    device: Device = Field(default="auto", description="auto, cpu, cuda[:N] or mps.")

    # What `w2v search` tries, written as a user would write it. Each follows those that it needs.
    search_space: ClassVar[dict[str, Any]] = {
        "dim": [50, 100, 200],
        "epochs": {"times": [0.5, 2]},
        "learning_rate": {"times": [0.3, 3]},
    }

    @property
    def public(self) -> Self:
        """Without the credentials of any address, and so fit to store and show."""
        return self

    @property
    def needs_validation(self) -> bool:
        """Whether the model's probabilities cannot do without held-out data."""
        return False


def own_values(
    values: Mapping[str, Any], own: type[Settings], others: Iterable[type[Settings]], reason: str
) -> dict[str, Any]:
    """Drops the settings that belong only to `others`, and refuses any that is not a default."""
    foreign: dict[str, Any] = {
        name: field for other in others for name, field in other.model_fields.items()
    }
    strays = values.keys() & foreign.keys() - own.model_fields.keys()
    for name in sorted(strays):
        with suppress(ValidationError):
            field = foreign[name]
            if TypeAdapter(field.annotation).validate_python(values[name]) == field.default:
                continue
        raise UserError(f"`{name}` has no effect {reason}. Remove it.")
    return {name: value for name, value in values.items() if name not in strays}


def split_settings(values: Mapping[str, Any], *groups: Iterable[str]) -> list[dict[str, Any]]:
    """Deals one flat mapping out among several groups of names."""
    names = [list(group) for group in groups]
    known = dict.fromkeys(name for group in names for name in group)
    for name in values:
        if name not in known:
            raise UserError(unknown_name("setting", name, known))
    return [{k: v for k, v in values.items() if k in group} for group in names]
