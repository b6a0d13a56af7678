"""Finding and running the programs of SUMO's wheel, whatever SUMO_HOME says."""

import os
import subprocess
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryFile

from scenarios.errors import InputError

SYSTEM_LIBRARIES = (
    "SUMO needs these system libraries, even without a window: on Debian or Ubuntu, run "
    "`apt-get install libgl1 libx11-6 libxext6 libxrender1 libatomic1 libexpat1`"
)


def _home() -> Path:
    return Path(str(distribution("eclipse-sumo").locate_file("sumo")))


def command(program: str, *arguments: str | Path) -> list[str]:
    """Return the command line of `sumo`, `sumo-gui` or `netconvert`."""
    return [str(_home() / "bin" / program), *map(str, arguments)]


def environment() -> dict[str, str]:
    """Return the environment in which those programs find their own data."""
    proj = str(_home() / "data" / "proj")
    return {**os.environ, "SUMO_HOME": str(_home()), "PROJ_DATA": proj, "PROJ_LIB": proj}


def complaint(log: str) -> str:
    """Return the cause of a failure, on one line, from what a SUMO program wrote."""
    if "error while loading shared libraries" in log:
        return f"{log.strip()}. {SYSTEM_LIBRARIES}"
    lines = [line.strip() for line in log[max(log.find("Error:"), 0) :].splitlines()]
    told = [line.removeprefix("Error: ") for line in lines if line and not line.startswith(("Quitting", "Warning"))]
    return " ".join(dict.fromkeys(told))[:600]


def run_program(program: str, *arguments: str | Path, folder: Path, subject: str) -> None:
    """Run a program in `folder`. `subject` names the user's file in the message if it fails."""
    line = command(program, *arguments)
    done = subprocess.run(line, cwd=folder, env=environment(), capture_output=True, text=True, errors="replace")
    with TemporaryFile(dir=folder) as probe:  # on a full disk, SUMO cuts its output short and reports success
        probe.write(bytes(2**16))
    if done.returncode == 1:
        raise InputError(f"{subject}: SUMO's {program} refused it: {complaint(done.stderr)}")
    if done.returncode:
        raise OSError(f"SUMO's {program} stopped with status {done.returncode}: {complaint(done.stderr)}")
