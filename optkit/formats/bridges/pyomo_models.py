"""Pyomo: its concrete models as Models, and solutions put back."""

from collections.abc import Iterator
from typing import Any

import pyomo.environ as pyo
from pyomo.core.expr import numeric_expr as nodes
from pyomo.repn import generate_standard_repn

from optkit.algebra.model import Model
from optkit.algebra.result import Result
from optkit.core.errors import ModelError, OptkitError, UnsupportedError, listing
from optkit.formats.bridges.entries import Entries
from optkit.formats.bridges.pyomo_labels import Axes
from optkit.formats.imported import Part, model_from_parts

# Every other kind of component restricts the model in a way that rows do not show.
UNDERSTOOD = {
    *(
        "Block",
        "Var",
        "Constraint",
        "Objective",
        "SOSConstraint",
        "Piecewise",
        "Expression",
        "Param",
        "Suffix",
    ),
    *(
        "Set",
        "SetOf",
        "RangeSet",
        "ContinuousSet",
        "BooleanVar",
        "Port",
        "ExternalFunction",
        "BuildAction",
        "BuildCheck",
    ),
}
NUMBERS = (int, float)
SUMS = (nodes.LinearExpression, nodes.SumExpression)
PRODUCTS = (nodes.MonomialTermExpression, nodes.ProductExpression)
Cells = tuple[Part, list[Any]]


def model_of(model: Any) -> Model:
    _check(model)
    axes = Axes()
    columns = list(_cells(model, pyo.Var, axes))
    rows = list(_cells(model, pyo.Constraint, axes))
    variables = [variable for _, cells in columns for variable in cells]
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) > 1:
        raise UnsupportedError(
            f"The Pyomo model has several active objectives ({listing(each.name for each in objectives)}). "
            "Deactivate all but one."
        )
    walk, item = _Walk(variables), model
    try:
        for item in objectives:
            walk.close(None, None, walk.add(item.expr, 1))
        if not objectives:
            walk.close(None, None, 0)
        for item in (constraint for _, cells in rows for constraint in cells):
            lower, body, upper = item.to_bounded_expression(True)
            walk.close(lower, upper, walk.add(body, 1))
        for item in model.component_data_objects(pyo.SOSConstraint, active=True):
            if item.level > 2:
                raise UnsupportedError(
                    f"is an ordered set of level {item.level}. Only 1 and 2 are supported."
                )
            members = list(item.get_items())
            walk.add_ordered_set(
                item.level, [walk.position[id(v)] for v, _ in members], [w for _, w in members]
            )
        bounds, integer = [], []
        for item in variables:
            integer.append(not item.is_continuous())
            if integer[-1] and not item.is_integer():
                raise UnsupportedError(
                    f"has the domain {item.domain}, which is neither continuous nor integer."
                )
            if item.fixed and item.value is None:
                raise ModelError("is fixed, but has no value.")
            bounds.append((item.value, item.value) if item.fixed else item.bounds)
            integer[-1] &= not item.fixed
    except OptkitError as error:
        raise type(error)(f"In the Pyomo model, {item.name} {error}") from None
    except KeyError:
        raise ModelError(f"{item.name} uses a variable that is not part of this Pyomo model.") from None
    except (ValueError, ArithmeticError) as error:
        raise ModelError(f"In the Pyomo model, {item.name} cannot be evaluated: {error}") from None
    problem = walk.problem(bounds, integer, any(each.sense == pyo.maximize for each in objectives))
    name = "model" if model.name == "unknown" else model.name.strip("'")
    return model_from_parts(problem, name, [part for part, _ in columns], [part for part, _ in rows])


def _check(model: Any) -> None:
    if not model.is_constructed():
        raise ModelError("This Pyomo model is abstract. Pass model.create_instance(data) instead.")
    for kind in model.collect_ctypes(active=True):
        if kind.__name__ not in UNDERSTOOD:
            for component in model.component_data_objects(kind, active=True):
                raise UnsupportedError(
                    f"In the Pyomo model, {component.name} is a {kind.__name__}, which optkit cannot take. "
                    "Turn it into constraints first, with one of Pyomo's transformations."
                )


def _cells(model: Any, kind: Any, axes: Axes) -> Iterator[Cells]:
    """Each variable, or each active constraint, with its cells. An inactive block's variables may be in use."""
    is_variable = kind is pyo.Var
    seen: set[int] = set()
    components = list(model.component_objects(kind, active=None if is_variable else True))
    for component in sorted(components, key=lambda each: each.is_reference()):
        cells = {
            key: cell
            for key, cell in component.items()
            if (is_variable or cell.active) and id(cell) not in seen
        }
        seen.update(map(id, cells.values()))
        if cells:
            name = component.getname(fully_qualified=True, relative_to=model)
            yield Part(name, axes.of(component, list(cells))), list(cells.values())


class _Walk(Entries):
    """Reads plain linear expressions itself, several times faster than Pyomo's general walk."""

    def __init__(self, variables: list[Any]) -> None:
        super().__init__()
        self.position = dict(zip(map(id, variables), range(len(variables))))

    def add(self, expression: Any, scale: float) -> float:
        """Add the terms of scale * expression to the row in hand, and return its constant."""
        constant, position, columns, values = 0.0, self.position, self.columns, self.values
        waiting = [(expression, scale)]
        while waiting:
            expression, scale = waiting.pop()
            for node in expression.args if type(expression) in SUMS else (expression,):
                kind, factor = type(node), scale
                if kind in PRODUCTS:
                    left, right = node.args
                    if type(left) in NUMBERS:
                        node, kind, factor = right, type(right), scale * left
                    elif _is_constant(left):
                        node, kind, factor = right, type(right), scale * pyo.value(left)
                column = position.get(id(node))
                if column is not None:
                    columns.append(column)
                    values.append(factor)
                elif kind in SUMS or kind is nodes.MonomialTermExpression:
                    waiting.append((node, factor))
                elif kind is nodes.NegationExpression:
                    waiting.append((node.args[0], -factor))
                elif _is_constant(node):
                    constant += factor * pyo.value(node)
                elif node.is_named_expression_type():
                    waiting.append((node.expr, factor))
                else:
                    constant += self._add_general(node, factor)
        return constant

    def _add_general(self, expression: Any, scale: float) -> float:
        found = generate_standard_repn(expression, quadratic=True)
        if found.nonlinear_expr is not None:
            raise UnsupportedError(
                f"has the term {str(found.nonlinear_expr)[:80]}, which is neither linear nor quadratic."
            )
        self.columns += [self.position[id(variable)] for variable in found.linear_vars]
        self.values += [scale * value for value in found.linear_coefs]
        for (first, second), value in zip(found.quadratic_vars, found.quadratic_coefs):
            self.products.append(
                (self.row, self.position[id(first)], self.position[id(second)], scale * value)
            )
        return scale * found.constant


def _is_constant(node: Any) -> bool:
    return type(node) in NUMBERS or not pyo.is_potentially_variable(node)


def load(result: Result, model: Any) -> None:
    axes = Axes()
    columns = list(_cells(model, pyo.Var, axes))
    values = [_values(result.__getitem__, part) for part, _ in columns]
    for (_, cells), numbers in zip(columns, values):
        for variable, value in zip(cells, numbers):
            variable.set_value(value, skip_validation=True)
    for name, read, parts in (
        ("rc", result.reduced_cost, columns),
        ("dual", result.dual, _cells(model, pyo.Constraint, axes)),
    ):
        suffix = model.component(name)
        if isinstance(suffix, pyo.Suffix) and suffix.import_enabled():
            suffix.clear()
            for part, cells in parts if result.solution.duals is not None else ():
                suffix.update(zip(cells, _values(read, part)))


def _values(read: Any, part: Part) -> list[float]:
    found = read(part.name)
    if [tuple(axis) for axis in getattr(found, "sets", ())] != [tuple(axis) for axis in part.sets]:
        raise ModelError(f"{part.name} has other indices in the result. Solve ok.from_pyomo(model) again.")
    return found.values.ravel().tolist() if part.sets else [found]
