"""Run a scenario; the same as `cosim run`."""

import sys

from cosim.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
