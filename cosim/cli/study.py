"""`cosim study`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cosim.cli.terminal import Settings, progress_bar, show

Workers = Annotated[int | None, Option(metavar="N", help="Runs at once on this machine; by default one per core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run on instead.")]

MOST_LISTED = 20


def study(
    file: Annotated[str, Argument(help="A study file, or a shipped name (see cosim list).")],
    workers: Workers = None,
    scheduler: Scheduler = None,
    settings: Settings = None,
    seeds: Annotated[int | None, Option(metavar="N", help="The number of seeds, in place of the file's.")] = None,
    plot: Annotated[
        list[str] | None, Option(metavar="METRIC", help="A further column of runs.csv to plot. May be repeated.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default results/ and the file's stem.")] = None,
) -> None:
    """Run a grid of scenarios, settings and seeds, or resume it, and write its tables and plots."""
    from cosim.studies.run import run_study
    from cosim.studies.store import INDEX
    from scenarios.load import parse_setting

    overrides = dict(map(parse_setting, settings or ()))
    with progress_bar("runs") as progress:
        result = run_study(
            file,
            overrides,
            seeds=seeds,
            out=out,
            workers=workers,
            scheduler=scheduler,
            plots=plot or (),
            progress=progress,
        )
    show(result)
    for failure in result.failures[:MOST_LISTED]:
        show(f"Failed: {failure['run']} ({', '.join(failure['agents'])}): {failure['error'].splitlines()[-1]}")
    show(f"Results are in {result.folder}")
    if not result.ok:
        show(f"All {len(result.failures)} failures are in {result.folder / INDEX}; the same command tries them again")
        raise typer.Exit(1)
