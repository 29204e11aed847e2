"""A search's record in Optuna, from which it goes on after a kill, and its budget."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import SQLAlchemyError

from pipelines.workspace.folder import Workspace
from w2v.errors import TemporaryError
from w2v.io.addresses import redact
from w2v.io.files import replacing

RANDOM_TRIALS = 2  # a budget affords few trials, so it learns from the first ones on
BEST_PERCENT = 25  # of the short trainings, which go on to a full one
NOTING_SECONDS = 2

optuna.logging.set_verbosity(optuna.logging.ERROR)


class Study:
    """Optuna maximises, so the values are scores times their metric's sign."""

    def __init__(self, record: optuna.Study, worker: str, seconds: float, spent: float) -> None:
        """Each workspace is a `worker` with its own `seconds`. This run has `spent` some."""
        self.record, self.worker, self.seconds = record, worker, seconds
        self._started = monotonic() - spent - record.user_attrs.get(f"spent {worker}", 0)
        self._noted, self.reserve = 0.0, 0.0  # the latter for the work that follows the trials

    @property
    def spent(self) -> float:
        return monotonic() - self._started

    @property
    def left(self) -> float:
        """It also notes what is spent, so that a kill loses little of that."""
        if (spent := self.spent) > self._noted + NOTING_SECONDS:
            self.note_spent()
        return self.seconds - spent - self.reserve

    def note_spent(self) -> None:
        self._noted = self.spent
        self.record.set_user_attr(f"spent {self.worker}", self._noted)

    def start_from(self, points: list[dict[str, Any]]) -> None:
        for point in points:
            self.record.enqueue_trial(point, {"start": True}, skip_if_exists=True)

    def ask(self) -> optuna.Trial:
        trial = self.record.ask()
        trial.set_user_attr("worker", self.worker)
        return trial

    def trials(self, *states: TrialState) -> list[FrozenTrial]:
        return self.record.get_trials(deepcopy=False, states=states)

    def own(self, *states: TrialState) -> list[FrozenTrial]:
        return [t for t in self.trials(*states) if t.user_attrs.get("worker") == self.worker]

    @property
    def scored(self) -> list[FrozenTrial]:
        return self.trials(TrialState.COMPLETE, TrialState.PRUNED)

    @property
    def ranked(self) -> list[FrozenTrial]:
        """Those that were not pruned, best first."""
        return sorted(self.trials(TrialState.COMPLETE), key=lambda trial: -(trial.value or 0))


@contextmanager
def opened(workspace: Workspace, storage: str | None, name: str) -> Iterator[optuna.Study]:
    address = storage or _local_storage(workspace)
    with workspace.lock(f"study-{name}", "the same search"):
        try:
            database = optuna.storages.RDBStorage(address)
        except (SQLAlchemyError, ImportError) as error:
            cause = redact(str(error.__cause__ or error), address).splitlines()[0]
            raise TemporaryError(
                f"Cannot open the search's `storage` {redact(address)}: {cause}"
            ) from None
        try:
            record = optuna.create_study(
                storage=database,
                study_name=name,
                direction="maximize",
                sampler=optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS),
                pruner=optuna.pruners.PercentilePruner(BEST_PERCENT, n_startup_trials=1),
                load_if_exists=True,
            )
            _requeue_cut_off(database, name, workspace.identity)
            yield record
        finally:
            database.engine.dispose()


def _requeue_cut_off(database: optuna.storages.RDBStorage, name: str, worker: str) -> None:
    """Its own trials that a kill left running come first, and find their checkpoints."""
    study = database.get_study_id_from_name(name)
    for trial in database.get_all_trials(study, states=[TrialState.RUNNING]):
        if trial.user_attrs.get("worker") == worker:
            own = database.get_trial_id_from_study_id_trial_number(study, trial.number)
            database.set_trial_state_values(own, TrialState.WAITING)


def _local_storage(workspace: Workspace) -> str:
    file = workspace / "results" / "searches.db"
    with workspace.lock("stores"):
        if not file.exists():
            with replacing(file) as draft:  # a half-made one would never open again
                optuna.storages.RDBStorage(f"sqlite:///{draft}").engine.dispose()
    return f"sqlite:///{file}"
