"""A run's process. It takes pickled tasks on standard input, and answers on standard output."""

import os
import pickle
import signal
import sys
import threading
import traceback
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, BinaryIO

from optkit.algebra.model import Model
from optkit.comparison.measuring import described
from optkit.comparison.processes import kill_tree, relay
from optkit.core.errors import OptkitError
from optkit.core.files import read_text
from optkit.solvers.registry import specialists


def serve() -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the parent, which then ends this process
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever a model or a solver prints must not get among the replies
    tasks: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, tasks), daemon=True).start()
    _warm_up()
    while task := tasks.get():
        folder, search_path, payload = task
        _reply(replies, {"stage": "build"})
        try:
            with suppress(OSError):  # a cluster's machine may not have the folder
                os.chdir(folder)
            sys.path += [entry for entry in search_path if entry not in sys.path]
            for findings in pickle.loads(payload)():
                _reply(replies, findings)
        except (Exception, SystemExit) as error:
            _reply(replies, {"failure": _located(error), "is_bad_input": isinstance(error, OptkitError)})
        # A solver that ignored its stop would take a core from the next run.
        is_spent = any(thread.name == "optkit-solve" and _lingers(thread) for thread in threading.enumerate())
        _reply(replies, {"stage": "spent" if is_spent else "done"})


def _listen(requests: BinaryIO, tasks: SimpleQueue[Any]) -> None:
    relay(requests, tasks)
    kill_tree(os.getpid())  # the parent is gone


def _lingers(thread: threading.Thread) -> bool:
    thread.join(0.5)
    return thread.is_alive()


def _reply(replies: BinaryIO, findings: dict[str, Any]) -> None:
    replies.write(pickle.dumps(findings))
    replies.flush()


def _warm_up() -> None:
    """Pay the costs of a first solve and a first file now, so that the first run is not the slowest."""
    specialists()
    model = Model()
    x, y = model.integer("x", lb=0), model.var("y", lb=0)
    model.add(2 * x + y >= 3)
    model.minimize(x + y)
    model.solve(progress=False)
    model.solve(relax=True, progress=False)
    read_text(__file__)


def _located(error: BaseException) -> str:
    """The error, after the last line of the user's own code that it passed through."""
    ours = os.path.dirname(os.path.dirname(__file__)), sys.prefix, sys.base_prefix, "<frozen"
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)
    ]
    return "".join(f"{frame.filename}, line {frame.lineno}: " for frame in frames[-1:]) + described(error)
