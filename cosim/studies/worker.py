"""What a Dask worker does with a run: it waits for a free core, and hands the run to a process of its own.

In the worker's own process, Dask's event loop and profiler would take the GIL from an agent while it is being timed.
"""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing import Pipe

from dask.system import CPU_COUNT
from distributed import Status, get_worker
from filelock import FileLock, Timeout

from scenarios.files import cache_dir

_THREAD_CAPS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("NUMBA_NUM_THREADS", "NUMEXPR_NUM_THREADS"),
)
_SERVE = "import sys; from cosim.studies.runner import serve; serve(int(sys.argv[1]))"
_LOOK_UP_S = 0.25
_IDLE_S = 60.0  # a study that was killed cannot dismiss its runners


class RunnerDied(Exception):
    """The process ended before it had answered."""


class Runner:
    """A process for runs, with a guard that kills it and all that it started as soon as this process is gone."""

    def __init__(self, study: str) -> None:
        self.study = study
        self._guard = subprocess.Popen(["/bin/sh", "-c", "read _; kill -9 0"], stdin=subprocess.PIPE, process_group=0)
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-c", _SERVE, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=2,  # an agent's prints are not results
                env=os.environ | dict.fromkeys(_THREAD_CAPS, "1") | {"PYTHONPATH": os.pathsep.join(sys.path)},
                pass_fds=[theirs.fileno()],
                process_group=self._guard.pid,
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, order: bytes, wanted: Callable[[], bool]) -> bytes:
        with suppress(EOFError, OSError):
            self._connection.send_bytes(order)
            while wanted() and self.alive:
                if self._connection.poll(_LOOK_UP_S):
                    return self._connection.recv_bytes()
        self.close()
        status = self._process.returncode
        how = f"was ended by signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"quit, status {status}"
        raise RunnerDied(f"the run's process {how}")

    def close(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._guard.pid, signal.SIGKILL)
        self._guard.communicate()
        self._process.wait()
        self._connection.close()


_idle: dict[Runner, threading.Timer] = {}
_idle_lock = threading.Lock()


def perform(study: str, order: bytes) -> bytes | RunnerDied:
    """The Dask task. Order and reply stay pickled, so that neither scheduler nor worker loads the simulator."""
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def wanted() -> bool:
        return task.state != "cancelled" and worker.status in (Status.running, Status.paused, Status.closing_gracefully)

    try:
        with _free_core(wanted):
            runner = _take(lambda idle: idle.study == study and idle.alive) or Runner(study)
            reply = runner.ask(order, wanted)
            _rest(runner)
            return reply
    except RunnerDied as death:
        return death


def dismiss(study: str) -> None:
    """End a study's idle runners."""
    while runner := _take(lambda idle: idle.study == study):
        runner.close()


def _take(suits: Callable[[Runner], bool]) -> Runner | None:
    with _idle_lock:
        if runner := next(filter(suits, _idle), None):
            _idle.pop(runner).cancel()
        return runner


def _rest(runner: Runner) -> None:
    def expire() -> None:
        if _take(lambda idle: idle is runner):
            runner.close()

    with _idle_lock:
        timer = _idle[runner] = threading.Timer(_IDLE_S, expire)
        timer.daemon = True
        timer.start()


@contextmanager
def _free_core(wanted: Callable[[], bool]) -> Iterator[None]:
    """Hold one of the machine's cores against this user's other runs, of whichever worker or study."""
    allowed = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else range(CPU_COUNT)
    locks = [FileLock(cache_dir() / "cores" / f"{socket.gethostname()}-{core}.lock") for core in allowed]
    while wanted():
        for lock in locks:
            try:
                held = lock.acquire(blocking=False)
            except Timeout:
                continue
            with held:
                yield
            return
        _tell_of_waiting()
        time.sleep(_LOOK_UP_S)
    raise RunnerDied("the run was cancelled")


@cache
def _tell_of_waiting() -> None:
    logging.getLogger("cosim").warning("Other runs hold every core of this machine; waiting for one to end")
