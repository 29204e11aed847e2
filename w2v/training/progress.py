"""The progress bar."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as rich
from rich.console import Console

from w2v.training.loop import Progress


@contextmanager
def progress_bar(title: str, epochs: int) -> Iterator[Progress]:
    """Shown on terminals and in notebooks only."""
    console = Console(stderr=True)
    columns = (
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TimeRemainingColumn(),
        rich.TextColumn("{task.fields[status]}"),
    )
    shown = console.is_terminal or console.is_jupyter
    with rich.Progress(*columns, console=console, transient=True, disable=not shown) as bar:
        task = bar.add_task(title, total=1, status="compiling")

        def update(share: float, history: list[dict[str, float]]) -> None:
            status = f"epoch {min(len(history) + 1, epochs)}/{epochs}"
            if history:
                speed = history[-1]["words_per_second"] / 1e6
                status += f"  loss {history[-1]['loss']:.3f}  {speed:.1f} M words/s"
            bar.update(task, completed=share, status=status)

        yield update
