"""Leaderboards over all of a corpus's MLflow runs."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from evaluation.leaderboard import Leaderboard, leaderboard
from pipelines.tracking.runs import HELDOUT, METRIC, Runs
from pipelines.tracking.store import Store, explained
from pipelines.workspace.folder import Workspace
from pipelines.workspace.results import Results
from w2v.errors import UserError
from w2v.settings import unknown_name

MOST_RUNS = 200


def compare_runs(
    workspace: Workspace, only: str | None, everything: bool
) -> Iterator[tuple[str, Leaderboard, int]]:
    """For each corpus: its name, its leaderboard, and how many runs that leaves out."""
    results = Results(workspace)
    corpora = dict.fromkeys(reference.partition("/")[0] for reference in results.references())
    if only and only not in corpora:
        raise UserError(unknown_name("corpus", only, corpora))
    with explained():
        store = Store(workspace)
        for corpus in [only] if only else corpora:
            runs = Runs(store, corpus)
            if not (found := runs.finished(f"tags.`{METRIC}` != ''")):
                continue
            best = results.variant(results.noted(f"best/{corpus}") or "")
            latest = next(
                (r for r in found if best and r.info.run_id == best.run_id), found[0]
            ).data.tags
            shown = [r for r in found if everything or r.data.tags[HELDOUT] == latest[HELDOUT]][
                :MOST_RUNS
            ]
            candidates = [
                runs.candidate(run, name) for run, name in zip(shown, _names(shown), strict=True)
            ]
            comparable = len({run.data.tags[HELDOUT] for run in shown}) == 1
            yield (
                corpus,
                leaderboard(candidates, latest[METRIC], comparable),
                len(found) - len(shown),
            )


def _names(runs: list[Any]) -> list[str]:
    """Runs of one variant are told apart by the settings in which they differ, or else by id."""
    names = []
    for run in runs:
        namesakes = [
            other.data.params for other in runs if other.info.run_name == run.info.run_name
        ]
        own = run.data.params.items()
        differences = [f"{k}={v}" for k, v in own if any(other.get(k) != v for other in namesakes)]
        names.append(" ".join([run.info.run_name, *differences]))
    uses = Counter(names)
    return [
        f"{n} {r.info.run_id[:6]}" if uses[n] > 1 else n for n, r in zip(names, runs, strict=True)
    ]
