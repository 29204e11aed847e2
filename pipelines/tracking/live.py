"""Reports a training while it runs, to Dagster's log and to MLflow."""

import logging
import threading
import time
from contextlib import suppress

from pipelines.tracking.store import Store, explained
from w2v.errors import UserError
from w2v.training.progress import Status

QUIET_SECONDS = 10  # the longest silence
EPOCH_SECONDS = 1  # the shortest, since a small corpus has many epochs a second

log = logging.getLogger("w2v.pipeline")


class LiveProgress:
    def __init__(
        self, name: str, stopping: threading.Event, store: Store, run_id: str = ""
    ) -> None:
        """Without a `run_id` it only writes to the log."""
        self.name, self.stopping, self.store, self.run_id = name, stopping, store, run_id
        self._told_at, self._told_epochs, self._logged_epochs, self._step = -float("inf"), 0, 0, 0

    def __call__(self, status: Status) -> None:
        if self.stopping.is_set():
            raise KeyboardInterrupt
        silence, epochs = time.monotonic() - self._told_at, len(status.history)
        if silence < (QUIET_SECONDS if epochs == self._told_epochs else EPOCH_SECONDS):
            return
        log.info("%s: %s", self.name, status)
        if self.run_id:
            run_id, self.run_id = self.run_id, ""  # a server that fails must not slow the training
            with suppress(UserError), explained():
                self.log_epochs(run_id, status.history)
                now = {
                    "system/running_loss": status.loss,
                    "system/seconds_left": status.seconds_left,
                }
                self.store.log(run_id, now, tags={"w2v.progress": str(status)}, step=self._step)
                self.run_id = run_id
        self._told_at, self._told_epochs, self._step = time.monotonic(), epochs, self._step + 1

    def log_epochs(self, run_id: str, history: list[dict[str, float]]) -> None:
        """Those that MLflow does not have yet."""
        self._logged_epochs = min(self._logged_epochs, len(history))  # a diverged run starts again
        self.store.log_epochs(run_id, history[self._logged_epochs :])
        self._logged_epochs = len(history)

    def finish(self, run_id: str, history: list[dict[str, float]]) -> None:
        self.log_epochs(run_id, history)
        ended = {"system/running_loss": history[-1]["loss"], "system/seconds_left": 0.0}
        self.store.log(run_id, ended, tags={"w2v.progress": "finished"}, step=self._step)
