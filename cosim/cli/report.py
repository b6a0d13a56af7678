"""`cosim report`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument


def report(folder: Annotated[Path, Argument(metavar="DIR", help="The results of a run or of a study.")]) -> None:
    """Write a folder's report.html anew, from the results stored there, and print its path."""
    from cosim.report.run import write_run_report
    from cosim.results import replay
    from cosim.results.stored import load_result

    result = load_result(folder)
    if not result.frames:
        logging.getLogger("cosim").info("%s holds no %s, so the report has no replay", folder, replay.FILE)
    write_run_report(result, (folder / replay.FILE).read_bytes() if result.frames else None, folder / "report.html")
    print(folder / "report.html")
