"""Running tasks in processes of their own, here or on a cluster, so that a crash or a hang costs one task.

A task is a function that yields dicts. The processes are plain commands: `multiprocessing` would run
the user's main module again in each, and cannot start from a Dask worker.
"""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from typing import IO, Any

import psutil

TICK = 0.25  # seconds. Waiting is counted in ticks, so a suspended machine does not time a run out
STARTUP_SECONDS = 120.0
IDLE_SECONDS = 10.0  # how long a cluster's worker keeps a process for its next task
COMMAND = "from optkit.comparison.child import serve; serve()"
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
Findings = dict[str, Any]
Task = Callable[[], Iterator[Findings]]


@dataclass(frozen=True)
class Terms:
    """What every task of a comparison runs under."""

    patience: float  # seconds for each stage
    threads: int | None = None
    folder: str = field(default_factory=os.getcwd)
    search_path: Sequence[str] = ()  # for the modules beside a user's script


def relay(stream: IO[bytes], queue: SimpleQueue[Any]) -> None:
    """Put each pickle of a stream on a queue, until the stream ends."""
    with stream, suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            queue.put(pickle.load(stream))


def kill_tree(pid: int) -> None:
    """End a process and those that it started, such as a solver's executable."""
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        if pid != os.getpid():
            root.suspend()  # so that it starts no more
        for process in [*root.children(recursive=True), root]:
            with suppress(psutil.Error):
                process.kill()


class Child:
    """A process that runs one task after another."""

    def __init__(self, terms: Terms) -> None:
        self.terms, self.is_usable = terms, True
        self.replies: SimpleQueue[Findings | None] = SimpleQueue()
        self.log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        limits = dict.fromkeys(THREAD_VARIABLES, str(terms.threads)) if terms.threads else {}
        search_path = os.pathsep.join(map(os.path.abspath, sys.path))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", COMMAND],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env={**os.environ, **limits, "PYTHONPATH": search_path, "MPLBACKEND": "agg"},
        )
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        try:
            relay(self.process.stdout, self.replies)  # type: ignore[arg-type]
        finally:
            self.replies.put(None)

    def run(self, task: Task) -> Findings:
        """All that the task yields, merged. If it fails, `failure` says how, and `stage` says where."""
        assert self.process.stdin is not None
        with suppress(OSError, ValueError):  # a dead process is noticed below
            self.log.truncate(0)
            pickle.dump((self.terms.folder, self.terms.search_path, pickle.dumps(task)), self.process.stdin)
            self.process.stdin.flush()
        found: Findings = {"stage": "start"}
        waited = 0.0
        while waited < (STARTUP_SECONDS if found["stage"] == "start" else self.terms.patience):
            try:
                reply = self.replies.get(timeout=TICK)
            except Empty:
                waited += TICK
                if self.process.poll() is None or not self.replies.empty():
                    continue
                reply = None
            if reply is None:
                return {**found, "failure": self._last_words()}
            if reply.get("stage") in ("done", "spent"):
                self.is_usable = reply["stage"] == "done"
                return found
            found, waited = found | reply, 0.0 if "stage" in reply else waited
        self.is_usable = False
        return {**found, "failure": f"It was stopped after {waited:.0f} s.", "waited": waited}

    def _last_words(self) -> str:
        self.is_usable, code, printed = False, 0, []
        with suppress(subprocess.TimeoutExpired, ValueError):
            code = self.process.wait(2)
            self.log.seek(max(self.log.seek(0, os.SEEK_END) - 300, 0))
            printed = self.log.read().decode(errors="replace").strip().splitlines()
        how = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        return f"Its process crashed ({how})." + "".join(f" It last printed: {line}" for line in printed[-1:])

    def close(self) -> None:
        self.is_usable = False
        if self.process.poll() is None:
            kill_tree(self.process.pid)
        self.process.wait()
        with suppress(OSError):
            self.process.stdin.close()  # type: ignore[union-attr]
        self.log.close()


class Pool:
    """Children that are kept between tasks, since starting one takes far longer than a small run."""

    def __init__(self, terms: Terms, jobs: int = 1, scheduler: Any = None) -> None:
        self.terms, self.jobs, self.scheduler = terms, jobs, scheduler
        self._lock, self._is_closed = threading.Lock(), False
        self._idle: list[Child] = []
        self._busy: set[Child] = set()

    def map(self, tasks: Sequence[Task]) -> Generator[tuple[int, Findings]]:
        """Each task's position and findings, as it ends."""
        if self.scheduler is not None:
            from optkit.solvers.cluster import map_unordered

            yield from map_unordered(partial(_on_worker, self.terms), tasks, self.scheduler)
            return
        threads = ThreadPoolExecutor(self.jobs)
        try:
            positions = {threads.submit(self.run, task): position for position, task in enumerate(tasks)}
            for future in as_completed(positions):
                yield positions[future], future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def run(self, task: Task) -> Findings:
        with self._lock:
            if self._is_closed:
                return {}
            child = self._idle.pop() if self._idle else Child(self.terms)
            self._busy.add(child)
        found = child.run(task)
        with self._lock:
            self._busy.discard(child)
            self._idle.append(child) if child.is_usable else child.close()
        return found

    def close(self, only_idle: bool = False) -> None:
        with self._lock:
            self._is_closed = not only_idle
            for child in self._idle if only_idle else [*self._idle, *self._busy]:
                child.close()
            self._idle = []


_worker_pools: dict[str, Pool] = {}


def _on_worker(terms: Terms, task: Task) -> Findings:
    """Run a task from a Dask worker, which a crash then leaves standing."""
    pool = _worker_pools.setdefault(repr(terms), Pool(terms))
    found = pool.run(task)
    timer = threading.Timer(IDLE_SECONDS, pool.close, [True])
    timer.daemon = True
    timer.start()
    return found
