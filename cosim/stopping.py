"""Ctrl-C and the signals that stand for it: the first stops the work, and none may cut short what keeps its results."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def is_interrupt(error: BaseException | None) -> bool:
    """Compiled code wraps a Ctrl-C in one or more SystemErrors."""
    return isinstance(error, KeyboardInterrupt) or (isinstance(error, SystemError) and is_interrupt(error.__cause__))


def stop_on_signals() -> None:
    """Treat a batch system's stop and a closed terminal like Ctrl-C, unless they are ignored, as under nohup."""
    for number in _SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


@contextmanager
def one_interrupt() -> Iterator[None]:
    """Let no further Ctrl-C into the block's `except` and `finally` clauses while they deal with one."""
    with _handled_by(_interrupt):
        yield


@contextmanager
def uninterrupted() -> Iterator[list[KeyboardInterrupt]]:
    """Yield a list that takes each Ctrl-C in the block, for the caller to raise when it is ready."""
    interrupts: list[KeyboardInterrupt] = []
    with _handled_by(lambda *_: interrupts.append(KeyboardInterrupt())):
        yield interrupts


def _interrupt(*_: object) -> None:
    error = sys.exception()
    while error and not is_interrupt(error):
        error = error.__context__
    if not error:
        raise KeyboardInterrupt


@contextmanager
def _handled_by(handler: Any) -> Iterator[None]:
    """A handler that the user's script has set stays."""
    with ExitStack() as stack:
        for number in _SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) in (signal.default_int_handler, _interrupt):
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
