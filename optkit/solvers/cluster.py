"""The one place that knows Dask. A `scheduler` is an address, or a client that the caller keeps open."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from optkit.core.errors import InputError, UnsupportedError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

CONNECT_SECONDS = 5.0  # to reach the scheduler
WORKER_SECONDS = 30.0  # for a cluster with no workers to get one
POLL_SECONDS = 0.2


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client of the cluster. One that is opened here is closed here."""
    try:
        from distributed import Client
    except ImportError:
        raise UnsupportedError(
            "A scheduler needs Dask, which is not installed. Run: pip install distributed"
        ) from None
    if isinstance(scheduler, Client):
        if scheduler.status != "running":
            raise InputError("The Dask client is closed. Open a new one, or give the scheduler's address.")
        yield scheduler
        return
    address = getattr(scheduler, "scheduler_address", scheduler)
    advice = "Give the address that `dask scheduler` prints, such as tcp://HOST:8786, or a Dask client."
    if not isinstance(address, str) or not address.strip():
        raise InputError(f"{scheduler!r} is not a Dask scheduler. {advice}")
    try:
        client = Client(address.strip(), timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}. {advice}") from None
    with client:
        yield client


def map_unordered(
    function: Callable[[Item], Outcome], items: Iterable[Item], scheduler: Any
) -> Iterator[tuple[int, Outcome]]:
    """(position, function(item)) for each item, as each is done. A lost worker's items run again elsewhere.

    The function's own exceptions are raised here. Closing the iterator cancels what has not run.
    """
    with connected(scheduler) as client:
        # Sent once, however many items there are.
        (shared,) = place(client, [function])
        futures = [client.submit(_apply, shared, partial(_same, item), pure=False) for item in items]
        try:
            yield from _as_done(client, futures)
        finally:
            client.cancel(futures)


def place(client: Any, objects: Sequence[Any]) -> list[Any]:
    """Handles to objects that stay on the workers for as long as the handles live.

    Each is the outcome of a task, not scattered data, so the scheduler can make it again if its worker is lost.
    """
    import warnings

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return [client.submit(partial(_same, thing), pure=False) for thing in objects]


def call_placed(
    client: Any, handles: Sequence[Any], function: Callable[[Any], Outcome], halted: Callable[[], object]
) -> list[Outcome] | None:
    """function(object) beside each placed object, in order; or None as soon as `halted()` is true."""
    futures = [client.submit(function, handle, pure=False) for handle in handles]
    done = dict(_as_done(client, futures, halted))
    return [done[position] for position in range(len(futures))] if len(done) == len(futures) else None


def slots(client: Any) -> int:
    """How many tasks the cluster runs at once."""
    return max(sum(client.nthreads().values()), 1)


def _same(thing: Item) -> Item:
    """Bound with `partial`, this hides a list or tuple from Dask, which would look inside it for tasks."""
    return thing


def _apply(function: Callable[[Item], Outcome], item: Callable[[], Item]) -> Outcome:
    return function(item())


def _as_done(
    client: Any, futures: list[Any], halted: Callable[[], object] = bool
) -> Iterator[tuple[int, Any]]:
    from concurrent.futures import CancelledError
    from queue import Empty, SimpleQueue

    from distributed import KilledWorker

    finished: SimpleQueue[int] = SimpleQueue()
    for position, future in enumerate(futures):
        future.add_done_callback(lambda _, position=position: finished.put(position))
    waiting, deserted = len(futures), 0.0
    try:
        while waiting and not halted():
            try:
                position = finished.get(timeout=POLL_SECONDS)
            except Empty:
                if client.status != "running":
                    raise CancelledError from None
                deserted = 0.0 if client.nthreads() else deserted + POLL_SECONDS
                if deserted > WORKER_SECONDS:
                    raise InputError(
                        "The Dask cluster has no workers. Start some with `dask worker ADDRESS`."
                    ) from None
                continue
            waiting -= 1
            yield position, futures[position].result()
    except KilledWorker:
        raise InputError(
            "One task ended every Dask worker that ran it. Give the workers more memory, and see their logs."
        ) from None
    except CancelledError:
        raise InputError("The Dask scheduler was lost. Start it again, and repeat the run.") from None
