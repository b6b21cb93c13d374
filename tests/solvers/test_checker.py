"""The checker, shown answers that are wrong on purpose."""

from math import e, inf, sqrt

import numpy as np
import pytest

from optkit.core.checker import dual_fault, primal_fault, proves_infeasible, proves_unbounded
from optkit.core.problem import OrderedSet, Products
from optkit.solvers.conformance.cases import KNAPSACK, PLANT, big_m, cone, small

QP = small([0, 0], (2, [1, 1], inf), Q=[[2, 0], [0, 2]])
NORM = small([1, 0, 0], (2, [0, 1, 1], 2), lb=-inf, cones=cone("second-order", 0, 1, 2))
ROTATED = small([0, 0, -1], (-inf, [1, 1, 0], 2), lb=-inf, cones=cone("rotated", 0, 1, 2))
EXPONENTIAL = small(
    [0, 0, 1], (1, [1, 0, 0], inf), (1, [0, 1, 0], 1), lb=-inf, cones=cone("exponential", 0, 1, 2)
)
NEIGHBOURS = small([0, 0, 0], ordered_sets=(OrderedSet(2, np.arange(3)),))
PRODUCT = small([0, 0], (4, [0, 0], inf), products=Products(*map(np.array, ([0], [0], [1], [1.0]))))
HALF = sqrt(0.5)


def floats(values):
    return np.array(values, dtype=float)


@pytest.mark.parametrize(
    ("problem", "good", "bad", "kind"),
    [
        (PLANT, [2, 6], [2.001, 6], "row 2"),
        (PLANT, [0, 0], [-1e-5, 0], "bound of column 0"),
        (PLANT, [0, 0], [np.nan, 0], "list of values"),
        (PLANT, [0, 0], [0, 0, 0], "list of values"),
        (KNAPSACK, [1, 1, 0, 0], [1, 0.5, 0, 0], "integer column 1"),
        (big_m(1e9), [1, 0, 1, 0], [1, 0, 0, 0], "row 1"),
        (small([1], (3e-10, [1e-10], inf)), [3], [2.9], "row 0"),
        (NORM, [sqrt(2), 1, 1], [1.414, 1, 1], "second-order cone"),
        (NORM, [2, 1, 1], [-2, 1, 1], "second-order cone"),
        (ROTATED, [1, 1, sqrt(2)], [1, 1, 1.415], "rotated cone"),
        (ROTATED, [1, 1, 0], [-1, -1, 0], "rotated cone"),
        (EXPONENTIAL, [1, 1, e], [1, 1, 2.718], "exponential cone"),
        (EXPONENTIAL, [30, 1, 2e13], [30, 1, 1e6], "exponential cone"),
        (NEIGHBOURS, [0, 1, 1], [1, 0, 1], "ordered set"),
        (PRODUCT, [2, 2], [2, 1.99], "row 0"),
    ],
)
def test_points(problem, good, bad, kind):
    assert primal_fault(problem, floats(good)) is None
    assert kind in str(primal_fault(problem, floats(bad)))


PROOFS = [
    (PLANT, [2, 6], [0, 1.5, 1], [], [4, 3]),
    (QP, [1, 1], [2], [], [1.01, 0.99]),
    (NORM, [sqrt(2), 1, 1], [HALF], [[1, -HALF, -HALF]], [2, 2, 0]),
    (ROTATED, [1, 1, sqrt(2)], [-HALF], [[HALF, HALF, -1]], [1, 1, 1.4]),
    (EXPONENTIAL, [1, 1, e], [e, 0], [[-e, 0, 1]], [1, 1, 2.72]),
    (small([1e-9], (1, [1], inf)), [1], [1e-9], [], [2]),
    (small([1], (1, [1], 1e30), ub=1e30), [1], [1], [], [2]),
]


@pytest.mark.parametrize(("problem", "x", "duals", "cone_duals", "worse"), PROOFS)
def test_only_true_duals_prove_only_the_optimum(problem, x, duals, cone_duals, worse):
    x, duals, cone_duals = floats(x), floats(duals), tuple(map(floats, cone_duals))
    assert dual_fault(problem, x, duals, cone_duals) is None
    assert primal_fault(problem, floats(worse)) is None
    assert dual_fault(problem, floats(worse), duals, cone_duals)
    for wrong in (-duals, 0 * duals, 1.001 * duals, duals * np.nan, np.append(duals, 0)):
        assert dual_fault(problem, x, wrong, cone_duals)
    if cone_duals:
        assert dual_fault(problem, x, duals)


def test_cone_duals_must_lie_in_the_dual_cone():
    # These balance every column and close the gap at a point that is not optimal.
    assert "dual of cone" in str(dual_fault(NORM, floats([2, 2, 0]), floats([1]), (floats([1, -1, -1]),)))


@pytest.mark.parametrize(
    ("problem", "x", "duals"),
    [
        (small([-1e-9, 1], (-inf, [1, -1], 1e9)), [0, 0], [0]),
        (small([0, 1], (1, [1e-10, 1], inf)), [0, 1], [1]),
    ],
)
def test_a_tiny_number_that_was_ignored_is_noticed(problem, x, duals):
    assert "reduced cost of column 0" in str(dual_fault(problem, floats(x), floats(duals)))


def test_rays():
    clash = small([0, 0], (3, [1, 1], inf), (-inf, [1, 2], 2))
    assert proves_infeasible(clash, floats([1, -1]))
    for wrong in ([-1, 1], [0, 0], [1, 0], [1, -0.9], [np.nan, 1], [1]):
        assert not proves_infeasible(clash, floats(wrong))
    assert not proves_infeasible(small([0], (1, [1e-10], inf)), floats([1]))


def test_directions():
    open_ended = small([-1, 0], (-inf, [1, -1], 1))
    assert proves_unbounded(open_ended, floats([1, 1]))
    for wrong in ([1, 0], [0, 1], [-1, -1], [0, 0], [np.nan, 1]):
        assert not proves_unbounded(open_ended, floats(wrong))
    assert not proves_unbounded(small([-1], (-inf, [1e-10], 1)), floats([1]))
    assert not proves_unbounded(small([-1, 0], (-inf, [1, -1], 0), (-inf, [1e-10 - 1, 1], 1)), floats([1, 1]))
    assert not proves_unbounded(small([-1], ub=1e21), floats([1]))
    assert not proves_unbounded(small([-1], Q=[[1e-9]]), floats([1]))
    assert not proves_unbounded(small([0, -1], cones=cone("second-order", 0, 1)), floats([0, 1]))


def test_a_row_of_small_coefficients_is_not_met_by_the_tolerance():
    problem = small([1] * 12, (6e-4 + 4e-7, [2e-4] * 12, inf), ub=1, integer=True)
    assert primal_fault(problem, floats([1] * 3 + [0] * 9)).kind == "row"
    assert primal_fault(problem, floats([1] * 4 + [0] * 8)) is None
