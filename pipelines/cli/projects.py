"""Commands that train, compare and keep house."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pipelines.cli.output import complain, print_json, print_leaderboard, remark, say
from w2v.errors import UserError

if TYPE_CHECKING:
    from pipelines.project.spec import CorpusSpec
    from pipelines.run import Outcome
    from pipelines.workspace.folder import Workspace

Target = Annotated[
    str | None,
    Argument(
        help="A project file, or a file, folder, glob or URL. Default: ./w2v.yaml, or the sample."
    ),
]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any corpus or variant setting.")
]
AsJson = Annotated[bool, Option("--json", help="Print only a list of results.")]


def _workspace() -> "Workspace":
    """With the runs of dead processes ended."""
    from pipelines.recovery import recover
    from pipelines.workspace.folder import Workspace

    workspace = Workspace.current()
    recover(workspace)
    return workspace


@contextmanager
def _noting_interruption() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        remark("Stopped. The same command goes on from what was finished.")
        raise


def run(
    target: Target = None,
    assignments: Assignments = None,
    variant: Annotated[list[str] | None, Option(help="Train only this variant or sweep.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train, evaluate and compare. What is cached is not done again."""
    from pipelines.project.file import default_target, load_project, parse_overrides
    from pipelines.project.selection import for_cluster, with_variants
    from w2v.training.distributed.workers import cluster_size

    if cluster_size() > 1:
        from w2v.training.distributed.cluster import joined
    with _noting_interruption(), joined() if cluster_size() > 1 else nullcontext(True) as leads:
        if leads:
            workspace, target = _workspace(), target or default_target()
            corpora = load_project(target, workspace, parse_overrides(assignments or []))
            corpora = for_cluster(with_variants(corpora, variant or []), cluster_size())
            failed = _execute(workspace, target, corpora, as_json)
    if leads and failed:
        raise typer.Exit(1)


def search(
    target: Target = None,
    minutes: Annotated[
        float | None, Option(help="The whole budget. Default: the project's, or 10.")
    ] = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Find the best settings within a time budget. The champion stays as it is."""
    from pipelines.project.file import default_target, load_project, parse_overrides
    from pipelines.project.selection import for_search

    with _noting_interruption():
        workspace, target = _workspace(), target or default_target()
        overrides = {"search": dict[str, float]()} | parse_overrides(assignments or [])
        corpora = for_search(load_project(target, workspace, overrides), minutes)
        if _execute(workspace, target, corpora, as_json):
            raise typer.Exit(1)


def _execute(
    workspace: "Workspace", target: str, corpora: list["CorpusSpec"], as_json: bool
) -> bool:
    """Prints the results, and returns whether anything failed."""
    from pipelines.cli import summary
    from pipelines.project.file import remember
    from pipelines.repetition import noting, repeated

    def executed() -> Iterator["Outcome"]:
        from pipelines.defs.execute import execute  # takes seconds to import

        return noting(workspace, execute(workspace, corpora))

    records, failed = [], False
    for outcome in repeated(workspace, corpora) or executed():
        if outcome.run:
            remember(target, workspace)
            if as_json:
                records += summary.records(outcome.run)
            else:
                summary.show(outcome.run)
        for warning in outcome.warnings:
            complain(warning, "Warning")
        for failure in outcome.failures:
            failed = True
            complain(failure)
    if records:
        print_json(records)
    return failed


def ui(
    target: Annotated[
        str | None, Argument(help="As for run. Default: ./w2v.yaml, or what was last run.")
    ] = None,
    dagster_port: int = 3000,
    mlflow_port: int = 5000,
) -> None:
    """Start Dagster, with the schedules, and MLflow. Ctrl-C stops both."""
    from pipelines.cli.servers import HOST, serve
    from pipelines.defs.build import build_definitions
    from pipelines.defs.project import Project
    from pipelines.defs.versions import relink
    from pipelines.project.file import absolute, load_project, remembered_target
    from pipelines.tracking.environment import PORT_NOTE, ui_address
    from pipelines.tracking.runs import Runs
    from pipelines.tracking.store import Store, explained
    from pipelines.tracking.table import table_address
    from pipelines.workspace.results import Results

    workspace, named = _workspace(), absolute(target or "")
    chosen = named or remembered_target(workspace, Path.cwd())
    corpora = load_project(chosen, workspace)
    build_definitions(Project(workspace, lambda: corpora))  # mistakes show here

    def announce() -> None:
        before = ui_address(workspace)
        Results(workspace).note(PORT_NOTE, mlflow_port)
        if (address := ui_address(workspace)) != before:
            with workspace.dagster() as instance:
                relink(instance, instance.get_asset_keys(), address)
        say(f"Dagster  http://{HOST}:{dagster_port}/asset-groups")
        for corpus in corpora:
            with suppress(UserError), explained():
                address = table_address(Runs(Store(workspace), corpus.name))
            say(f"MLflow   {address}" + f"  ({corpus.name})" * (len(corpora) > 1))
        say("Ctrl-C stops both.")

    say("Starting…", "dim")
    serve(workspace, named, (dagster_port, mlflow_port), announce)
    _workspace()


def init(source: Annotated[str, Argument(help="A file, folder, glob or URL.")]) -> None:
    """Write a commented w2v.yaml for a source."""
    from evaluation.tasks.datasets import is_named
    from pipelines.project.file import PROJECT_FILE, template
    from w2v.io.files import writing
    from w2v.io.sources import find_files

    if Path(PROJECT_FILE).exists():
        raise UserError(f"{PROJECT_FILE} exists already. Edit it, or move it away first.")
    if not is_named(source):
        find_files(source)
    with writing(Path(PROJECT_FILE)) as file:
        file.write(template(source).encode())
    say(f"Wrote {PROJECT_FILE}. Next: w2v run")


def compare(
    corpus: Annotated[str | None, Argument(help="Default: every corpus.")] = None,
    everything: Annotated[
        bool, Option("--all", help="Also one for each earlier version of the data.")
    ] = False,
) -> None:
    """Show the leaderboard of all runs on the latest data, from MLflow."""
    from pipelines.promotion.references import current_champion
    from pipelines.tracking.comparison import compare_runs
    from pipelines.tracking.environment import local_database, remote_uri

    workspace = _workspace()
    if not remote_uri(workspace) and not local_database(workspace).exists():
        raise UserError(f"Nothing has been trained in {workspace.root}. Start with `w2v run`.")
    for name, boards, hidden, run_ids in compare_runs(workspace, corpus, everything):
        for data, board in boards.items():
            say(f"\n{name}{f' ({data})' * everything}, ranked by {board.metric}", "bold")
            print_leaderboard(board)
        if hidden:
            say(f"Runs on other data or with other cleaning: {hidden}. --all shows them.", "dim")
        if champion := current_champion(workspace, name):
            say(champion.beside(run_ids))


def promote(
    reference: Annotated[
        str | None, Argument(help="CORPUS/VARIANT, or CORPUS. Default: the latest run's best.")
    ] = None,
    rollback: Annotated[
        bool, Option("--rollback", help="Go back to the previous champion.")
    ] = False,
    version: Annotated[int | None, Option(min=1, help="Go to this registered version.")] = None,
) -> None:
    """Make a model the champion, or roll the champion back."""
    from pipelines.defs.versions import record_champion
    from pipelines.promotion import champion
    from pipelines.promotion.references import current_champion, variant_result
    from pipelines.tracking.registry import Registry
    from pipelines.tracking.store import Store, explained

    workspace = _workspace()
    with explained():
        if rollback or version:  # the registry alone is needed, so a teammate can do it too
            corpus = (reference or variant_result(None, workspace).corpus).partition("/")[0]
            if not re.fullmatch(r"[\w-]+", corpus):
                raise UserError(f"There is no corpus {corpus!r}. `w2v compare` lists them.")
            champion.roll_back(Registry(Store(workspace), corpus), version)
        else:
            result = variant_result(reference, workspace)
            say(f"Promoting {result}, with no checks.")
            champion.promote(Registry(Store(workspace), corpus := result.corpus), result)
    chosen = current_champion(workspace, corpus)
    assert chosen is not None
    with workspace.dagster() as instance:
        record_champion(instance, corpus, chosen.version)
    say(f"models:/{corpus}@champion is now version {chosen.version} ({chosen.variant}).")


def clean(
    keep: Annotated[int, Option(min=1, help="Logged models to keep of each variant.")] = 3,
) -> None:
    """Remove old cache entries and old models. Scores, and models with an alias, stay."""
    from pipelines import retention
    from pipelines.workspace.folder import Workspace
    from w2v.io.files import WORKSPACE_MARKER

    workspace = Workspace.current()
    if not (workspace / WORKSPACE_MARKER).exists():
        raise UserError(f"{workspace.root} is no workspace, so there is nothing to clean.")
    before = retention.disk_use(workspace.root)
    if versions := retention.clean(workspace, keep):
        say(f"Removed past champions: {', '.join(versions)}. An alias in MLflow keeps a version.")
    _workspace()
    after = retention.disk_use(workspace.root)
    say(f"Freed {max(0, before - after) / 1e6:,.1f} MB. The workspace takes {after / 1e6:,.1f} MB.")
