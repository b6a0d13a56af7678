"""The `cosim` command. Each subcommand imports what it needs only when it runs, so that --help is instant."""

import io
import logging
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from cosim.cli import catalogue, learning, report, run, solve, study
from cosim.cli.terminal import StderrHandler, guarded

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
app.command("list")(guarded(catalogue.show))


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
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a batch system's stop is handled like Ctrl-C
    app(sys.argv[1:] if arguments is None else list(arguments), prog_name="cosim")
