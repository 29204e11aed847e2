import atexit
import gc
import io
import os
import sys

import typer

from pipelines.cli import predictions, projects, queries
from pipelines.cli.output import complain, library_warnings
from pipelines.messages import explanation

app = typer.Typer(
    help="word2vec as a production pipeline. Start with `w2v run`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    projects.run,
    projects.search,
    projects.ui,
    projects.init,
    projects.compare,
    projects.promote,
    projects.clean,
):
    app.command(rich_help_panel="Train")(command)
for query in (
    queries.similar,
    queries.analogy,
    predictions.predict,
    predictions.recommend,
    queries.neighbours,
    queries.shift,
    queries.evaluate,
    queries.export,
    queries.recalibrate,
):
    app.command(rich_help_panel="Use")(query)


def _skip_last_collection() -> None:
    """It would take a second after a run. Triton, though, reports its objects as leaks without."""
    if "triton" not in sys.modules:
        gc.freeze()


def main() -> None:
    gc.set_threshold(100_000)  # importing Dagster and MLflow makes a million objects that all stay
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "true")  # or it scans every installed package
    atexit.register(_skip_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # words that the terminal cannot show
    try:
        with library_warnings():
            app()
    except Exception as error:
        if (message := explanation(error)) is None:
            raise
        complain(message)
        sys.exit(1)
