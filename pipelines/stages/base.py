"""A stage is the work of one asset. Nothing is built except by `build`."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from evaluation.soundness import Check
from pipelines.project.inputs import Inputs, Named
from pipelines.project.spec import CorpusSpec
from pipelines.tracking.registry import Registry
from pipelines.tracking.runs import Runs
from pipelines.tracking.store import Store
from pipelines.workspace.cache import Entry, Summary
from pipelines.workspace.folder import Workspace
from pipelines.workspace.pins import Pin
from w2v.io.checksums import digest

VERSION = 8  # raise it when a stage would now give another result for the same inputs

_drawing = threading.Lock()  # matplotlib's settings belong to the whole process


def draw(folder: Path, plot: str, *data: Any) -> None:
    with _drawing:
        from evaluation.report import plots  # a run with everything cached never needs matplotlib

        (folder / f"{plot}.png").write_bytes(getattr(plots, plot)(*data))


class Link(str):
    """A fact that is an address."""


@dataclass
class Context:
    """What the stages of one run of one corpus share."""

    workspace: Workspace
    store: Store
    spec: CorpusSpec
    dagster_run: str = ""
    scheduled: bool = False
    stopping: threading.Event = field(default_factory=threading.Event)
    started: float = field(default_factory=time.monotonic)

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.workspace, self.spec)

    @cached_property
    def runs(self) -> Runs:
        return Runs(self.store, self.spec.name)

    @cached_property
    def registry(self) -> Registry:
        return Registry(self.store, self.spec.name)

    @property
    def origin(self) -> dict[str, Any]:
        """Noted in what it builds, so that a schedule can remove its own old work."""
        return {"scheduled_run": [self.spec.name, self.dagster_run]} if self.scheduled else {}


class Stage(ABC):
    """Its docstring describes its asset."""

    name: str
    check: ClassVar[tuple[str, str] | None] = None  # the name and description of its asset check
    needs_all_parents: ClassVar[bool] = True
    in_later_keys: ClassVar[bool] = True  # if not, all that it passes on is in their settings

    def __init__(self, context: Context, parents: Sequence["Stage"], variant: str = "") -> None:
        self.context, self.spec = context, context.spec
        self.parents, self.variant = parents, variant
        self.done = False
        self.built = False  # by this run, and not taken from the cache
        self.error: Exception | None = None

    @property
    def path(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.spec.name, self.variant, self.name)))

    @property
    def description(self) -> str:
        return self.__doc__ or ""

    @property
    def files(self) -> Named:
        """The user's files that it reads."""
        return Named()

    def reading_files(self) -> AbstractContextManager[None]:
        """Fails at its end if they are no longer those that its key was made from."""
        inputs = self.context.inputs
        return inputs.unchanged(inputs.files(self.files))

    @property
    def recipe(self) -> Any:
        """Its settings, as far as they are known without the data."""
        return None

    @property
    def resolved(self) -> Any:
        """Its settings, once its parents are built."""
        return self.recipe

    @cached_property
    def code_version(self) -> str:
        """Changes with its own recipe, or that of any stage before it."""
        parents = sorted(parent.code_version for parent in self.parents)
        return digest([VERSION, self.name, self.recipe, parents])

    @cached_property
    def key(self) -> str:
        """A hash of all that goes into it."""
        counted = (parent for parent in self.parents if parent.in_later_keys)
        parents = [parent.key for parent in counted if parent.done or self.needs_all_parents]
        files = self.context.inputs.version(self.files)
        return digest([VERSION, self.name, self.resolved, files, parents])

    @property
    def data_version(self) -> str:
        return self.key

    def adopt(self, spec: CorpusSpec) -> None:
        """Takes the settings that a search has found. Its code version stays as Dagster has it."""
        self.code_version, self.spec = self.code_version, spec

    @property
    def can_start(self) -> bool:
        return (all if self.needs_all_parents else any)(parent.done for parent in self.parents)

    @abstractmethod
    def build(self) -> None:
        """Its parents are done. What is cached is not made again."""

    @property
    def memo(self) -> Any:
        """What `build` learnt from MLflow, in a form that JSON can hold."""
        return None

    def recall(self, memo: Any) -> bool:
        """In place of `build`, if an earlier run had its key. Says whether its files are whole."""
        return True

    @property
    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """What a person wants to see of it."""

    def checked(self) -> Check:
        raise NotImplementedError


class CachedStage(Stage):
    """A stage whose result is a folder in the cache."""

    @abstractmethod
    def write(self, folder: Path) -> Summary: ...

    @property
    def entry(self) -> Entry:
        return Entry(self.context.workspace, f"{self.name}/{self.key}")

    @property
    def folder(self) -> Path:
        return self.entry.folder

    @property
    def pin(self) -> Pin:
        return Pin.of(self.context.workspace, self.path, self.spec.experiment)

    def build(self) -> None:
        self.pin.attempt(self.entry.name)
        self.build_unpinned()
        self.pin.succeed([self.entry.name, *self.summary.get("entries", [])])

    def recall(self, memo: Any) -> bool:
        return self.entry.is_whole

    def build_unpinned(self) -> None:
        with self.context.workspace.lock(self.entry.name, "/".join(self.path)):
            self.built = not self.entry.is_whole
            self.make()

    def make(self) -> None:
        """Called under the lock of its key."""
        if self.built:
            self.entry.build(self.write, **self.context.origin)

    @cached_property
    def summary(self) -> Summary:
        summary: Summary = self.entry.manifest["summary"]
        return summary

    @property
    def numbers(self) -> dict[str, float]:
        return {name: v for name, v in self.summary.items() if isinstance(v, int | float)}

    @property
    def facts(self) -> dict[str, Any]:
        return {name: value for name, value in self.summary.items() if name != "entries"}

    @property
    def plots(self) -> dict[str, bytes]:
        return {file.stem: file.read_bytes() for file in sorted(self.folder.glob("*.png"))}
