import numpy as np
import pytest
from decomposition.two_stage import newsvendor
from scipy import stats

import optkit as ok
from optkit.analysis.simulation import Estimate


def test_the_interval_holds_the_true_optimum():
    found = ok.saa(newsvendor, 200, replications=8, confidence=0.99)
    low, high = found.interval
    order = found.plan["order"]
    worth = 5 * (order - (order - 10) ** 2 / 80) - 2 * order
    assert list(found.plan) == ["order"]
    assert found.objective.low <= worth <= found.objective.high
    assert low <= 66 <= high and 66 - worth <= found.gap < 10
    assert "99% confidence" in repr(found)


def test_a_plan_that_fails_out_of_sample_has_no_finite_gap():
    def must_meet_demand(seed, size):
        model = newsvendor(seed, size)
        model.set_bounds("sell", lb=model.compile().problem.upper[1:])
        return model

    found = ok.saa(must_meet_demand, 5, replications=3, evaluation_size=200)
    assert found.objective.mean == -np.inf and found.gap == np.inf
    assert "infeasible" in repr(found)


def test_estimates_use_students_t():
    values = np.array([3.0, 5, 4, 9])
    estimate = Estimate.of(values, 0.9)
    assert (estimate.low, estimate.high) == pytest.approx(
        stats.t.interval(0.9, 3, values.mean(), stats.sem(values))
    )


@pytest.mark.parametrize("given", [{"replications": 1}, {"size": 0.5}, {"confidence": 95}])
def test_bad_arguments(given):
    with pytest.raises(ok.OptkitError, match=next(iter(given))):
        ok.saa(newsvendor, **given)
