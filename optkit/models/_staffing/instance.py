"""A staffing instance: the demand, the patterns that can cover it, and the limits on hiring."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

import optkit as ok
from optkit.models._calendar import FIRST_DAY
from optkit.models._staffing.demand import CALL_SETTINGS, DEMAND, Calls, Timeline, read_demand, share_setting
from optkit.models._staffing.patterns import (
    PATTERN_SETTINGS,
    PATTERNS,
    Pattern,
    Rota,
    listed_patterns,
    made_patterns,
    read_rota,
)
from optkit.models._staffing.uncertain import UNCERTAIN_SETTINGS, Uncertainty, read_uncertainty

TABLES = DEMAND, PATTERNS
SETTINGS = (
    *PATTERN_SETTINGS,
    ok.Setting("max_staff", int, None, "The most people in all"),
    ok.Setting("max_part_time", int, None, "The most part-timers"),
    ok.Setting("part_time_share", float, 1.0, "The largest share of the people that may be part-timers"),
    FIRST_DAY,
    *CALL_SETTINGS,
    *UNCERTAIN_SETTINGS,
)


@dataclass(frozen=True)
class Staffing:
    periods: ok.Set
    patterns: ok.Set
    demand: ok.Data  # by period; its mean, if it is uncertain
    uncertainty: Uncertainty | None
    covers: ok.Data  # by pattern and period
    cost: ok.Data  # of one person on each pattern
    most: ok.Data
    part_time: ok.Data
    max_staff: float
    max_part_time: float
    part_time_share: float
    is_priced: bool  # otherwise the cost counts full-timers
    timeline: Timeline
    details: list[Pattern]
    rota: Rota | None  # the rule that made the patterns, unless they were listed
    calls: Calls | None
    cells: dict[tuple[str, str], str]  # where each limit is written, by row or column name and side


def read(source: ok.Source) -> Staffing:
    table = source.optional(PATTERNS) if len(source.remaining) > 1 else None
    demand = read_demand(source)
    timeline, periods = demand.timeline, demand.timeline.periods
    rota = read_rota(source, timeline)
    cells = {(f"cover[{period}]", "lower"): cell for period, cell in zip(periods, demand.cells)}
    cells |= {
        ("headcount", "upper"): "the setting max_staff",
        ("part-timers", "upper"): "the setting max_part_time",
    }
    if table is None or not len(table):
        table, details = None, made_patterns(source, timeline, rota)
    else:
        details = listed_patterns(source, table, timeline, rota)
        if "at most" in table:
            cells |= {(f"staff[{p.name}]", "upper"): table.cell(n, "at most") for n, p in enumerate(details)}
    patterns = ok.Set("pattern", [pattern.name for pattern in details])
    max_staff, max_part_time = (source.setting(name) for name in ("max_staff", "max_part_time"))
    covers = np.array([p.covers for p in details])
    cost = np.array([p.cost for p in details])
    return Staffing(
        periods=periods,
        patterns=patterns,
        demand=demand.people,
        uncertainty=read_uncertainty(source, demand, covers, cost),
        covers=ok.data(covers, patterns, periods),
        cost=ok.data(cost, patterns),
        most=ok.data([pattern.most for pattern in details], patterns),
        part_time=ok.data([float(pattern.part_time) for pattern in details], patterns),
        max_staff=math.inf if max_staff is None else max_staff,
        max_part_time=math.inf if max_part_time is None else max_part_time,
        part_time_share=share_setting(source, "part_time_share"),
        is_priced=source.setting("pay") is not None or (table is not None and "cost" in table),
        timeline=timeline,
        details=details,
        rota=rota if table is None else None,
        calls=demand.calls,
        cells=cells,
    )


def most_needed(staffing: Staffing, among: np.ndarray) -> int:
    """A number of people on some patterns that a cheapest schedule need not exceed."""
    covers, cost = staffing.covers.to_numpy(), staffing.cost.to_numpy()
    room = np.where(staffing.part_time.to_numpy(), 0, np.floor(staffing.most.to_numpy()))
    short, hired = staffing.demand.to_numpy(), np.zeros(len(cost))
    # In a schedule with nobody to spare, everyone is needed in some period.
    most = min(np.ceil(short / covers[covers > 0].min(initial=1)).sum(), staffing.max_staff)
    # A greedy schedule of full-timers bounds the cost, and so the people.
    while (gain := (covers @ short) * (hired < room)).any():
        best = int((gain / (cost + 1e-12)).argmax())
        count = min(max(1, short[covers[best] > 0].max() // 20), room[best] - hired[best])
        hired[best] += count
        short = np.maximum(short - count * covers[best], 0)
    if not short.any() and hired.sum() <= staffing.max_staff and cost[among].min() > 0:
        most = min(most, cost @ hired / cost[among].min() + 1e-6)
    return max(int(most), 1)
