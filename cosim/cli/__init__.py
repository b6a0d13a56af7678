"""The `cosim` command. Each subcommand imports what it needs only when it runs, so that --help is instant."""

import io
import logging
import os
import sys
import threading
from collections.abc import Sequence
from typing import Annotated

import typer

from cosim.cli import catalogue, learning, report, run, solve, study
from cosim.cli.terminal import StderrHandler, guarded
from cosim.stopping import stop_on_signals

_EXIT_PATIENCE_S = 2.0

app = typer.Typer(
    help="Compare NR-V2X relay-selection agents in closed loop, on SUMO traffic and a geometric radio channel.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (run.run, solve.solve, study.study, learning.dataset, learning.train, learning.evaluate, report.report):
    app.command()(guarded(command))
app.command("list")(guarded(catalogue.catalogue))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"v2x-cosim {version('v2x-cosim')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> None:
    log = logging.getLogger("cosim")
    log.handlers, log.propagate = [StderrHandler()], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr has it
    stop_on_signals()
    try:
        app(sys.argv[1:] if arguments is None else list(arguments), prog_name="cosim")
    except SystemExit as end:
        _limit_exit(end.code if isinstance(end.code, int) else 0)
        raise
    except Exception:
        _limit_exit(1)
        raise


def _limit_exit(status: int) -> None:
    """Python would wait for ever for a thread or a `multiprocessing` child that a plug-in has left running."""
    if multiprocessing := sys.modules.get("multiprocessing"):
        for child in multiprocessing.active_children():
            child.kill()
    if any(not thread.daemon for thread in threading.enumerate() if thread is not threading.current_thread()):
        timer = threading.Timer(_EXIT_PATIENCE_S, os._exit, [status])
        timer.daemon = True
        timer.start()
