"""What is said of runs that are made up here, so that no time is measured."""

import math

import pytest

import optkit as ok
from optkit.comparison.runs import Run


def run(name, status="optimal", objective=10.0, instance="", **more):
    more = {"bound": objective if status == "optimal" else None, "maximize": False, "seconds": 1.0, **more}
    return Run(instance, name, "highs", "auto", status=status, objective=objective, contestant=name, **more)


def comparison(*runs):
    return ok.Comparison("test", runs, time_limit=30)


def verdict(*runs):
    return " ".join(comparison(*runs).verdict)


@pytest.mark.parametrize(
    ("other", "agree"),
    [
        (run("b", objective=10.000001), True),
        (run("b", objective=10.01), False),
        (run("b", objective=10.05, bound=9.95), True),  # optimal within a wide gap
        (run("b", objective=12, exact=False), True),
        (run("b", objective=12, instance="another"), True),
        (run("b", "feasible", 12, bound=9), True),
        (run("b", "feasible", 9), False),  # better than the optimum
        (run("b", "no_solution", None, bound=11), False),
        (run("b", "feasible", 12, maximize=None), True),
        (run("b", objective=12, maximize=None), False),
        (run("b", "infeasible", None), False),
        (run("b", "unbounded", None), False),
        (run("b", "error", None), True),
        (run("b", objective=20, maximize=True), False),
    ],
)
def test_the_alarm(other, agree):
    assert comparison(run("a"), other).agree == comparison(other, run("a")).agree == agree
    assert ("WARNING" in repr(comparison(run("a"), other))) != agree


def test_runs_without_an_optimum_can_agree():
    for status in ("infeasible", "unbounded"):
        assert f"agree: it is {status}" in verdict(run("a", status, None), run("b", status, None))


def test_an_inexact_formulation_must_still_agree_with_itself():
    assert not comparison(run("a", exact=False), run("a", objective=11, exact=False)).agree


def test_tighter_depends_on_the_sense():
    for maximize, bounds in ((False, (8, 9)), (True, (12, 11))):
        runs = [run(name, lp_bound=b, rows=1, integers=1, maximize=maximize) for name, b in zip("ab", bounds)]
        assert "b is tighter than a" in verdict(*runs)


def seeds(**times):
    return [run(name, seconds=each, seed=n) for name, own in times.items() for n, each in enumerate(own)]


def instances(**times):
    return [
        run(name, seconds=each, instance=str(n)) for name, own in times.items() for n, each in enumerate(own)
    ]


def test_noise_is_not_called_a_win():
    assert "faster" not in verdict(*seeds(a=[1], b=[9]))
    assert "No clear winner" in verdict(*seeds(a=[1, 2, 3, 8, 9], b=[1.5, 2.5, 6, 7, 10]))
    assert "about the same" in verdict(*seeds(a=[1.00, 1.01, 1.02, 1.03], b=[1.04, 1.05, 1.06, 1.07]))
    assert "No clear winner" in verdict(*instances(a=[1, 2, 3], b=[5, 9, 20]))


def test_a_steady_win_over_seeds():
    found = comparison(*seeds(a=[5, 6, 7, 8, 9], b=[1, 1.5, 2, 3, 4]))
    assert "b is faster than a, 3.5 times" in " ".join(found.verdict) and "5 to 9" in repr(found)
    assert found.to_dict()["summary"][1]["p_value"] == pytest.approx(2 / math.comb(10, 5))


def test_a_steady_win_over_instances():
    found = comparison(*instances(a=[1, 3, 7, 1, 3, 7], b=[3, 7, 15, 7, 15, 31]))
    first, second = found.to_dict()["summary"]
    assert first["seconds"] == pytest.approx(4 - 1) and second["seconds"] == pytest.approx(128**0.5 - 1)
    assert second["p_value"] == pytest.approx(2 / 2**6) and "a is faster than b" in " ".join(found.verdict)


def test_failing_quickly_is_not_fast():
    runs = [*instances(a=[2, 2]), run("b", instance="0"), run("b", "error", None, instance="1", seconds=0.01)]
    assert [each["contestant"] for each in comparison(*runs).to_dict()["summary"]] == ["a", "b"]
    assert "b did not finish" in verdict(run("a"), run("b", "feasible", 11, limit="time limit"))


def test_no_runs_at_all_can_be_shown(tmp_path):
    comparison().save(tmp_path / "none.html")
    assert "0 runs" in repr(comparison()) and comparison().to_pandas().empty


def test_formulations_of_different_questions_are_compared_by_their_scores():
    found = verdict(run("a", scores={"pay": 1}), run("b", objective=12, exact=False, scores={"pay": 2}))
    assert "not expected to have the same optimum. Compare them by pay." in found
    assert "Compare them" not in verdict(run("a", scores={"pay": 1}), run("b"), run("c", exact=False))


def test_an_unproved_solution_is_set_against_the_optimum():
    assert "b ends 20.00% worse than the optimum of 10" in verdict(run("a"), run("b", "feasible", 12))


def test_single_runs_of_many_rivals_take_one_sentence():
    assert "the solve times were: b 1 s, c 2 s and a 3 s." in verdict(*seeds(a=[3], b=[1], c=[2]))
