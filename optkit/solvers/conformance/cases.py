"""Small problems whose answers can be worked out by hand."""

from __future__ import annotations

from collections.abc import Sequence
from math import e, inf, log, sqrt
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from optkit.core.problem import Cones, OrderedSet, Problem, Products

Row = tuple[float, Sequence[float], float]


class Case(NamedTuple):
    name: str
    problem: Problem
    answer: float | str  # the optimum, or the status
    duals: Sequence[float] | None = None
    may_decline: bool = False  # it is so extreme that a refusal is also right


def small(
    cost: Sequence[float], *rows: Row, lb: Any = 0, ub: Any = inf, integer: Any = False, **rest: Any
) -> Problem:
    """A Problem from its costs and its rows, each written (lower, coefficients, upper)."""
    size = len(cost)
    if "Q" in rest:
        rest["Q"] = sp.csc_array(np.array(rest["Q"], dtype=float))
    return Problem(
        np.array(cost, dtype=float),
        sp.csc_array(np.array([row[1] for row in rows], dtype=float).reshape(len(rows), size)),
        np.array([row[0] for row in rows], dtype=float),
        np.array([row[2] for row in rows], dtype=float),
        np.full(size, lb, dtype=float),
        np.full(size, ub, dtype=float),
        np.full(size, integer, dtype=bool),
        **rest,
    )


def cone(kind: Any, *columns: int) -> tuple[Cones, ...]:
    return (Cones(kind, np.array([0, len(columns)]), np.array(columns)),)


def big_m(size: float) -> Problem:
    """Buy one unit at 1 with a fixed charge of 50, or at 2 with a fixed charge of 30."""
    rows = (1, [1, 1, 0, 0], inf), (-inf, [1, 0, -size, 0], 0), (-inf, [0, 1, 0, -size], 0)
    return small([1, 2, 50, 30], *rows, ub=[inf, inf, 1, 1], integer=[0, 0, 1, 1])


PLANT = small([3, 5], (-inf, [1, 0], 4), (-inf, [0, 2], 12), (-inf, [3, 2], 18), offset=100.0, maximize=True)
KNAPSACK = small([10, 13, 7, 8], (-inf, [5, 7, 4, 4], 12), ub=1, integer=True, offset=2.0, maximize=True)
# Two units from the first node to the third: directly at 5, or by way of the second at 1 + 2 for one of them.
FLOW = (2, [1, 1, 0], 2), (0, [0, -1, 1], 0), (-2, [-1, 0, -1], -2)

LINEAR = [
    Case("maximize, with a constant", PLANT, 136, [0, 1.5, 1]),
    Case("minimize", small([2, 3], (4, [1, 1], inf), (6, [1, 3], inf), offset=-1.0), 8, [1.5, 0.5]),
    Case("dual of <= when maximizing", small([3], (-inf, [1], 4), maximize=True), 12, [3]),
    Case("dual of >= when maximizing", small([-3], (4, [1], inf), maximize=True), -12, [-3]),
    Case("dual of == when minimizing", small([3], (2, [1], 2), lb=-inf), 6, [3]),
    Case("dual of == when maximizing", small([3], (4, [2], 4), lb=-inf, maximize=True), 6, [1.5]),
    Case("two rows on one variable", small([1], (1, [1], inf), (6, [2], inf)), 3, [0, 0.5]),
    Case("ranged rows", small([1, -2], (1, [1, 1], 5), (-3, [1, -1], 2), lb=-inf), -7, [-0.5, 1.5]),
    Case("free and empty rows", small([1], (-inf, [1], inf), (-1, [0], 1), (2, [1], inf)), 2, [0, 0, 1]),
    Case("bounds alone", small([1, -1, 2, 0], lb=[-3, -inf, 4, 1], ub=[1, -2, 4, 2]), 7),
    Case("no objective", small([0, 0], (1, [1, 1], 1), (0, [1, -1], 0), offset=5.0), 5),
    Case("no variables", small([], offset=3.0), 3),
    Case("no variables, and a broken row", small([], (1, [], 2)), "infeasible"),
    Case("all digits kept", small([1], (1e6, [3], inf), offset=-333333.0), 1 / 3, [1 / 3]),
    Case("degenerate", small([-1, -1], (-inf, [1, 0], 1), (-inf, [0, 1], 1), (-inf, [1, 1], 2)), -2),
    Case("flow", small([5, 1, 2], *FLOW, ub=[inf, 1, inf]), 8),
    Case("flow, infeasible", small([5, 1, 2], *FLOW, ub=[0, 1, inf]), "infeasible"),
    Case("infeasible", small([1, 1], (3, [1, 1], inf), (-inf, [1, 2], 2)), "infeasible"),
    Case("crossed bounds", small([1], lb=2, ub=1), "infeasible"),
    Case("infeasible, with a ray", small([-1, -1], (1, [1, -1], inf), (1, [-1, 1], inf)), "infeasible"),
    Case("unbounded", small([2], (1, [1], inf), maximize=True), "unbounded"),
    Case("unbounded, with no rows", small([1], lb=-inf), "unbounded"),
]
INTEGER = [
    Case("knapsack", KNAPSACK, 25),
    Case("flow in whole units", small([5, 1, 2], *FLOW, ub=[2, 1, 2], integer=True), 8),
    Case("integers with no upper bound", small([3, 5], (7, [2, 3], inf), integer=True), 11),
    Case("free integers", small([1, 0], (-7, [2, -1], inf), (-2, [0, 1], 5), lb=-inf, integer=True), -4),
    Case("fractional data", small([-1.5, -1], (-inf, [0.1, 1 / 3], 0.7), ub=[3.5, 9], integer=True), -5.5),
    Case("a binary held at zero", small([7], ub=0, integer=True, maximize=True), 0),
    Case("large integers", small([1, 1], (0, [1, -1], 0), ub=1e8, integer=True, maximize=True), 2e8),
    Case("mixed", small([-1, -1], (-inf, [3, 1], 4.5), (-inf, [0, 3], 4), integer=[1, 0]), -7 / 3),
    Case("a fraction at a bound", small([3, -4], (-inf, [2, 1], 3), lb=-2, ub=3.5, integer=[1, 0]), -20),
    Case("no whole solution", small([1, 1], (1, [2, -2], 1), ub=10, integer=True), "infeasible"),
    Case(
        "no whole solution, with a ray",
        small([0, -1], (1, [2, 0], 1), integer=True),
        "infeasible",
        may_decline=True,
    ),
    Case("infeasible integers", small([1, 1], (3, [1, 1], inf), ub=1, integer=True), "infeasible"),
    Case("unbounded integers", small([2], (1, [1], inf), integer=True, maximize=True), "unbounded"),
    Case("big-M of 1e7", big_m(1e7), 32),
    Case("big-M of 1e9", big_m(1e9), 32),
]
EXTREME = [
    Case(f"{name}{', in integers' if whole else ''}", problem, answer, may_decline=True)
    for whole in (False, True)
    for name, problem, answer in [
        ("a coefficient of 1e-10", small([1], (1, [1e-10], inf), integer=whole), 1e10),
        ("a row in units of 1e-10", small([1], (3e-10, [1e-10], inf), integer=whole), 3),
        ("a cap through 1e-10", small([-1e-4], (-inf, [1e-10], 1e-4), integer=whole), -100),
        ("1e-10 beside 1", small([0, 1], (1, [1e-10, 1], inf), ub=[inf, 5], integer=[0, whole]), 0),
        ("a coefficient of 1e16", small([1, 1], (2e16, [1e16, 1], inf), ub=9, integer=whole), 2),
        ("a coefficient of 1e21", small([1, 1], (2e21, [1e21, 1], inf), ub=9, integer=whole), 2),
        ("a cost of 1e21", small([1e21, 1], (2, [1, 0], inf), ub=9, integer=whole), 2e21),
        ("a cost of 1e-9", small([-1e-9, 1], (-inf, [1, -1], 1e9), integer=[0, whole]), -1),
        ("a bound of 1e21", small([-1, 1], ub=[1e21, 1], integer=[0, whole]), -1e21),
        ("1e30 for no bound", small([1, 2], (2.5, [1, 1], 1e30), ub=1e30, integer=[0, whole]), 2.5),
    ]
]
CURVED = [
    Case("quadratic", small([0, 0], (2, [1, 1], inf), Q=[[2, 0], [0, 2]], offset=1.0), 3, [2]),
    Case(
        "quadratic, maximized",
        small([3, 3], (-inf, [1, 1], 1), Q=[[-2, -1], [-1, -2]], maximize=True),
        2.25,
        [1.5],
    ),
    Case("quadratic, infeasible", small([0], (-inf, [1], -1), Q=[[2]]), "infeasible"),
    Case("quadratic, unbounded", small([0, -1], (0, [1, 1], inf), Q=[[2, 0], [0, 0]]), "unbounded"),
    Case(
        "quadratic in integers",
        small([-2.8, 0], (3, [1, 1], inf), ub=9, Q=[[2, 0], [0, 2]], integer=True),
        -0.6,
    ),
    Case(
        "second-order cone",
        small([1, 0, 0], (2, [0, 1, 1], 2), cones=cone("second-order", 0, 1, 2)),
        sqrt(2),
        [sqrt(0.5)],
    ),
    Case(
        "rotated cone",
        small([0, 0, 1], (-inf, [1, 1, 0], 2), cones=cone("rotated", 0, 1, 2), maximize=True),
        sqrt(2),
        [sqrt(0.5)],
    ),
    Case(
        "cone, infeasible", small([1, 0], (1, [-1, 1], inf), cones=cone("second-order", 0, 1)), "infeasible"
    ),
    Case("cone, unbounded", small([-1, 0], (1, [0, 1], inf), cones=cone("second-order", 0, 1)), "unbounded"),
    Case(
        "cone in integers",
        small([1, 0, 0], (3, [0, 1, 1], 3), integer=[0, 1, 1], cones=cone("second-order", 0, 1, 2)),
        sqrt(5),
    ),
    Case(
        "exponential cone",
        small(
            [0, 0, 1], (1, [1, 0, 0], inf), lb=[0, 1, 0], ub=[inf, 1, inf], cones=cone("exponential", 0, 1, 2)
        ),
        e,
        [e],
    ),
    Case(
        "exponential cone, open",
        small([-1, 0, 0], (2, [0, 1, 0], inf), ub=[inf, inf, 4], cones=cone("exponential", 0, 1, 2)),
        -2 * log(2),
        [1 - log(2)],
    ),
    Case("ordered set of type 1", small([-2, -1, -3], ub=1, ordered_sets=(OrderedSet(1, np.arange(3)),)), -3),
    Case("ordered set of type 2", small([-2, -1, -3], ub=1, ordered_sets=(OrderedSet(2, np.arange(3)),)), -4),
    Case("concave objective", small([0], lb=-1, ub=1, Q=[[-2]]), -1),
    Case("saddle", small([0, 0], lb=-5, ub=5, Q=[[2, 4], [4, 2]]), -50),
    Case(
        "product in a row",
        small([1, 1], (4, [0, 0], inf), ub=9, products=Products(*map(np.array, ([0], [0], [1], [1.0])))),
        4,
    ),
]

CASES = LINEAR + INTEGER + EXTREME + CURVED


def market_split(rows: int = 5, columns: int = 40) -> Problem:
    """Equality knapsacks with the shortfall minimized: easy to satisfy, and far too slow to prove."""
    weights = np.random.default_rng(0).integers(0, 100, (rows, columns))
    matrix, halves = np.hstack([weights, np.eye(rows)]), weights.sum(axis=1) // 2
    return small(
        [0] * columns + [1] * rows,
        *zip(halves, matrix, halves),
        ub=[1] * columns + [1e4] * rows,
        integer=True,
    )
