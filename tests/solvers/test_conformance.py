import os
from dataclasses import replace

import pytest

import optkit as ok
from optkit.solvers.conformance import assert_conforms, run_checks
from optkit.solvers.conformance.__main__ import main
from optkit.solvers.registry import find_solver, solver_names

HIGHS = find_solver("highs")
LP_ONLY = replace(HIGHS, name="mine", accepts=frozenset({"continuous"}))


@pytest.mark.parametrize("name", solver_names())
def test_every_solver_conforms(name):
    assert_conforms(name, specialised=name == "networkx")


def with_answers_changed(change):
    return replace(LP_ONLY, solve=lambda problem, options: change(HIGHS.solve(problem, options)))


def ignoring_integrality(problem, options):
    return HIGHS.solve(problem.relaxed(), options)


def writing_to_its_input(problem, options):
    solution = HIGHS.solve(problem, options)
    problem.upper[:] = 1e6
    return solution


def printing(problem, options):
    os.write(1, b"Welcome")
    return HIGHS.solve(problem, options)


def declining(problem, options):
    raise ok.UnsupportedError("not today")


@pytest.mark.parametrize(
    ("solver", "complaint"),
    [
        (with_answers_changed(lambda s: s if s.duals is None else replace(s, duals=-s.duals)), "not proved"),
        (with_answers_changed(lambda s: replace(s, duals=None)), "declares duals"),
        (replace(HIGHS, solve=ignoring_integrality), "knapsack"),
        (replace(LP_ONLY, solve=writing_to_its_input), "wrote to"),
        (replace(LP_ONLY, solve=printing), "printed"),
        (replace(LP_ONLY, solve=declining), "not today"),
        (replace(LP_ONLY, solve=lambda p, o: HIGHS.solve(p, replace(o, native={}))), "option native"),
    ],
)
def test_a_faulty_solver_fails(solver, complaint):
    assert complaint in str(next(each for each in run_checks(solver) if each.verdict == "failed"))


def test_the_command(capfd):
    assert main(["glop"]) == 0
    assert "0 failed" in capfd.readouterr().out
    with pytest.raises(SystemExit):
        main(["hihgs"])
    assert "Did you mean 'highs'" in capfd.readouterr().err
