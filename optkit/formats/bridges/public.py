"""The public calls. Pyomo and PuLP are imported only when one of their models is at hand."""

import sys
from typing import Any

from optkit.algebra.model import Model
from optkit.algebra.result import Result
from optkit.core.errors import ModelError
from optkit.formats.modelfiles.outgoing import compiled_whole
from optkit.formats.modelfiles.parsed import unique
from optkit.solvers.builders import build_pulp, build_pyomo


def _is_from(value: Any, module: str, kind: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], kind))


def _is_pyomo(value: Any) -> bool:
    return _is_from(value, "pyomo.core.base.block", "BlockData")


def _is_pulp(value: Any) -> bool:
    return _is_from(value, "pulp", "LpProblem")


def from_pyomo(model: Any) -> Model:
    """A Model from a concrete Pyomo model as it stands now, under its own names and indices.

    Linear and quadratic expressions and ordered sets carry over. Anything else is refused by name.
    """
    if not _is_pyomo(model):
        raise ModelError(f"ok.from_pyomo takes a pyomo.environ.ConcreteModel, not a {type(model).__name__}.")
    from optkit.formats.bridges import pyomo_models

    return pyomo_models.model_of(model)


def from_pulp(problem: Any) -> Model:
    """A Model from a PuLP problem as it stands now, under its own names."""
    if not _is_pulp(problem):
        raise ModelError(f"ok.from_pulp takes a pulp.LpProblem, not a {type(problem).__name__}.")
    from optkit.formats.bridges import pulp_models

    return pulp_models.model_of(problem)


def load_solution(result: Result, original: Any) -> None:
    """Put a result's values, and any duals, on the Pyomo model or PuLP problem that it came from."""
    if not isinstance(result, Result) or not (_is_pyomo(original) or _is_pulp(original)):
        raise ModelError(
            "ok.load_solution takes a Result, and then the Pyomo model or PuLP problem that it is for."
        )
    if _is_pyomo(original):
        from optkit.formats.bridges import pyomo_models

        pyomo_models.load(result, original)
    else:
        from optkit.formats.bridges import pulp_models

        pulp_models.load(result, original)


def to_pyomo(model: Model) -> Any:
    """A Pyomo ConcreteModel with `x`, `rows` and `objective`, indexed by names such as "buy[milk]"."""
    compiled = compiled_whole(model, "A Pyomo model")
    built = build_pyomo(compiled.problem, unique(compiled.column_names()), unique(compiled.row_names()))
    built.name = model.name
    return built


def to_pulp(model: Model) -> Any:
    """A PuLP LpProblem, in which `buy[milk]` is named `buy_milk`. It holds linear rows and integers only."""
    compiled = compiled_whole(model, "A PuLP problem")
    built, _ = build_pulp(compiled.problem, compiled.column_names(), compiled.row_names())
    built.name = "_".join(model.name.split())
    return built
