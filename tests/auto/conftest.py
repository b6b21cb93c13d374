import pytest

from optkit.solvers import mip_race, race
from optkit.solvers.contract import Options


@pytest.fixture
def eager(monkeypatch):
    """Races with no head start, on three cores unless `threads` says fewer, whatever the machine has."""
    monkeypatch.setattr(Options, "cores", property(lambda options: options.threads or 3))
    monkeypatch.setattr(race, "POLL_SECONDS", 1e-4)
    monkeypatch.setattr(race, "HEAD_START", 0)
    monkeypatch.setattr(mip_race, "HEAD_START", 0)
    monkeypatch.setattr(mip_race, "SMALL_HEAD_START", 0)


@pytest.fixture
def stand_in(monkeypatch):
    """Replace a built-in solver's `solve`. The replacement is also given the real one."""
    from optkit.solvers.registry import find_solver

    def install(name, solve):
        solver = find_solver(name)
        real = solver.solve
        monkeypatch.setitem(vars(solver), "solve", lambda problem, options: solve(real, problem, options))

    return install
