"""Text for a terminal. Progress and warnings all go to stderr."""

import sys
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager


def say(message: str) -> None:
    print(message, file=sys.stderr)


def warn(message: str) -> None:
    say(f"warning: {message}")


def size_text(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


def aligned(rows: Sequence[Sequence[str]], right: Container[int] = ()) -> list[str]:
    """A table's lines, in which a Chinese character is two wide. `right` are columns of numbers."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, text: str) -> str:
        space = " " * (widths[column] - cell_len(text))
        return space + text if column in right else text + space

    return ["  ".join(padded(*each) for each in enumerate(row)).rstrip() for row in rows]


@contextmanager
def progress(label: str, total: float) -> Iterator[Callable[..., None]]:
    """Show a bar. Call what this yields with the amount just done and, optionally, a note."""
    from rich import progress as rich
    from rich.console import Console

    with rich.Progress(
        rich.TextColumn("{task.description:<24}", markup=False),
        rich.BarColumn(20),
        rich.TaskProgressColumn(),
        rich.TimeRemainingColumn(elapsed_when_finished=True),
        rich.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True, force_jupyter=False),  # which would need ipywidgets
        redirect_stdout=False,
        refresh_per_second=4,
        speed_estimate_period=3600,
    ) as bars:
        bar = bars.add_task(label, total=total, note="")
        yield lambda amount=1, note="": bars.update(bar, advance=amount, note=note)
