"""The values of uncertain numbers that a robust plan is built to withstand."""

from typing import NamedTuple

from optkit.algebra.data import Data, as_operand
from optkit.algebra.result import Result
from optkit.algebra.robust import Protection
from optkit.algebra.rows import group_of


class WorstCase(NamedTuple):
    where: str  # the constraint, or "the objective"
    nominal: Data
    worst: Data


def find_worst_cases(result: Result) -> list[WorstCase]:
    compiled, found = result.compiled, []
    if compiled.numbers is None:
        return []
    for block in compiled.model.draft.columns.blocks:
        if block.term is not None and isinstance(function := block.term.function, Protection):
            columns = ((compiled.numbers >= block.start) & (compiled.numbers < block.stop)).nonzero()[0]
            if len(columns):
                worst = function.worst_case(as_operand(result[block.term.argument], ()))
                nominal = function.uncertain.nominal._spread(worst.sets)
                found.append(WorstCase(_where(result, columns[0]), nominal, worst))
    return found


def _where(result: Result, column: int) -> str:
    compiled, problem = result.compiled, result.compiled.problem
    if problem.cost[column]:
        return "the objective"
    row = int(problem.A.indices[problem.A.indptr[column]])
    group = group_of(compiled.draft.groups, row)
    return group.source or (group.block.name if hasattr(group, "block") else group.name_of(row))
