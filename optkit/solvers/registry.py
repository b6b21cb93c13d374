"""Finding solvers by name: the files in backends/, then other packages' entry points."""

import pkgutil
from functools import cache
from importlib import import_module

from optkit.core.errors import UnsupportedError, suggestion
from optkit.solvers import backends
from optkit.solvers.contract import Solver

ENTRY_POINTS = "optkit.solvers"


@cache
def _built_in() -> tuple[str, ...]:
    return tuple(module.name for module in pkgutil.iter_modules(backends.__path__))


def solver_names() -> list[str]:
    from importlib.metadata import entry_points

    return list(dict.fromkeys([*_built_in(), *sorted(entry_points(group=ENTRY_POINTS).names)]))


@cache
def specialists() -> tuple[Solver, ...]:
    """The built-in solvers that `auto` tries first where they suit."""
    return tuple(solver for solver in map(find_solver, _built_in()) if solver.suits is not None)


@cache
def find_solver(name: str) -> Solver:
    """The solver of that name. `pyomo:glpk` asks the file `pyomo` for its `variant("glpk")`."""
    base, _, variant = name.partition(":")
    if base.lower() in _built_in():
        module = import_module(f"{backends.__name__}.{base.lower()}")
        if not variant:
            return module.SOLVER
        if hasattr(module, "variant"):
            return module.variant(variant)
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS, name=name):
        return entry.load()
    raise UnsupportedError(f"There is no solver {name!r}. {suggestion(name, ['auto', *solver_names()])}")
