"""What every subcommand shares: messages, progress and exit statuses."""

import functools
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from cosim.stopping import is_interrupt, one_interrupt
from scenarios.errors import InputError
from scenarios.files import from_home

Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set a scenario key, dotted, to a TOML value. May be repeated."),
]

_results: TextIO | None = None  # the real stdout, while a command runs


class StderrHandler(logging.Handler):
    """Writes to whatever stderr is at the time, which a progress bar replaces while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # the terminal is closed, and there may be results to write yet
            print(self.format(record), file=sys.stderr)


def show(text: object) -> None:
    """Print a result. Nothing else reaches stdout."""
    print(text, file=_results, flush=True)


@contextmanager
def _stdout_reserved() -> Iterator[None]:
    """Keep stdout for `show`, and lead its descriptor to stderr for good: plug-ins' threads and children write on."""
    global _results
    _results = sys.stdout
    if _results is sys.__stdout__ and _results and sys.stderr:
        _results.flush()
        _results = os.fdopen(os.dup(1), "w", encoding=_results.encoding, errors=_results.errors)
        os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    except BrokenPipeError:  # as in `cosim solve … | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), _results.fileno())
    finally:
        _results = None


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """End with one message and status 2 for bad input, or status 1 for a failure from outside the program."""

    @functools.wraps(command)
    def guard(**options: Any) -> None:
        # A shell leaves the tilde of --out=~/runs alone.
        options |= {name: from_home(value) for name, value in options.items() if isinstance(value, Path)}
        try:
            with one_interrupt(), _stdout_reserved():
                command(**options)
        except (InputError, OSError) as error:
            print(f"Error: {error}", file=sys.stderr)
            raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
        except (KeyboardInterrupt, SystemError) as error:
            if not is_interrupt(error):
                raise
            print("Stopped.", file=sys.stderr)
            raise typer.Exit(1) from None

    return guard


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes the count done and the total, and shows them on stderr.

    It draws only when called, never from a thread: that would run while an agent is being timed.
    """
    with ExitStack() as stack:
        draw, every_s = (_bar(stack, unit), 0.1) if sys.stderr.isatty() else (functools.partial(_line, unit), 5.0)
        due_s = 0.0

        def update(done: int, total: int) -> None:
            nonlocal due_s
            if time.monotonic() >= due_s or done == total:
                draw(done, total)
                due_s = time.monotonic() + every_s

        yield update


def _line(unit: str, done: int, total: int) -> None:
    print(f"{done}/{total} {unit} ({done / max(total, 1):.0%})", file=sys.stderr)


def _bar(stack: ExitStack, unit: str) -> Callable[[int, int], None]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (BarColumn(), MofNCompleteColumn(), unit, TimeRemainingColumn(elapsed_when_finished=True))
    bar = Progress(*columns, console=Console(stderr=True), auto_refresh=False, redirect_stdout=False)
    task = bar.add_task(unit)

    def draw(done: int, total: int) -> None:
        if not bar.live.is_started:
            stack.enter_context(bar)
        bar.update(task, completed=done, total=total, refresh=True)

    return draw
