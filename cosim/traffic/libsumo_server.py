"""A script that holds one libsumo simulation for its parent, and answers pickled calls from stdin on stdout.

A call is a function's name in libsumo and a list of argument tuples. The answer is a pair: the list of results, and
the text of an error. It imports nothing of this package, so that it starts quickly.
"""

import os
import pickle
import sys
from contextlib import suppress
from operator import attrgetter


def serve() -> None:
    """Answer until stdin ends."""
    with os.fdopen(os.dup(1), "wb") as answers, suppress(EOFError):
        os.dup2(2, 1)  # what libsumo prints goes to the log
        import libsumo

        while True:
            name, calls = pickle.load(sys.stdin.buffer)
            try:
                function = attrgetter(name)(libsumo)
                answer = pickle.dumps(([function(*arguments) for arguments in calls], None))
            except Exception as error:
                is_sumos = isinstance(error, libsumo.TraCIException | libsumo.FatalTraCIError)
                answer = pickle.dumps((None, str(error) if is_sumos else repr(error)))
            answers.write(answer)
            answers.flush()


if __name__ == "__main__":
    serve()
