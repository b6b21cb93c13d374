"""The network simplex method of LEMON, through pylmcf."""

from __future__ import annotations

import math
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from subprocess import PIPE, Popen

import numpy as np

from optkit.solvers.contract import Options
from optkit.solvers.graphs.graph import Graph, Inexact

# LEMON cannot be interrupted. From these numbers of arcs it runs in a process of its own, which can be ended.
APART_WITH_TIME_LIMIT = 100_000
APART = 1_000_000
CHILD = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); "
    f"from {__name__} import _solve; pickle.dump(_solve(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)"
)


class Stopped(Exception):
    """The time limit was reached, or the user interrupted."""


def network_simplex(graph: Graph, options: Options) -> np.ndarray | None:
    """The best flow for whole numbers, or None if there is no flow."""
    tail, head, cost, capacity, supply = graph
    # pylmcf takes no negative cost, so such an arc starts full, and its flow is counted back from there.
    turned = cost < 0
    if capacity[turned].sum(dtype=float) > 2.0**62:
        raise Inexact("the capacities add up to too much")
    supply = supply.copy()
    np.subtract.at(supply, tail[turned], capacity[turned])
    np.add.at(supply, head[turned], capacity[turned])
    tail, head = np.where(turned, [head, tail], [tail, head]).astype(np.int64)
    arrays = supply, tail, head, capacity, np.abs(cost)
    is_long = len(cost) > (APART_WITH_TIME_LIMIT if math.isfinite(options.deadline) else APART)
    flow = _solve_apart(arrays, options) if is_long else _solve(*arrays)
    return None if flow is None else np.where(turned, capacity - flow, flow)


def _solve(*arrays: np.ndarray) -> np.ndarray | None:
    from pylmcf.pylmcf_cpp import lmcf

    try:
        return lmcf(*arrays)
    except RuntimeError as error:
        if "INFEASIBLE" not in str(error):
            raise
        return None


def _solve_apart(arrays: tuple[np.ndarray, ...], options: Options) -> np.ndarray | None:
    child = Popen([sys.executable, "-P", "-c", CHILD], stdin=PIPE, stdout=PIPE, stderr=PIPE)
    with child, ThreadPoolExecutor(1) as pool:
        exchange = pool.submit(child.communicate, pickle.dumps(sys.path) + pickle.dumps(arrays))
        try:
            while not wait([exchange], 0.02).done:
                if limit := options.limit_reached:
                    raise Stopped(limit)
        finally:
            child.kill()
    answer, complaint = exchange.result()
    if child.returncode:
        raise RuntimeError(complaint.decode(errors="replace").strip()[-200:] or "its process was ended")
    return pickle.loads(answer)
