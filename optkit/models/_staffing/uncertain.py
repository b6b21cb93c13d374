"""Uncertain demand for staff: how safe a plan should be, and how one fares on fresh demand."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import optkit as ok
from optkit.models._staffing.demand import Calls, Demand
from optkit.models._uncertain.forecast import FORECAST_SETTINGS, Forecast, count_setting, level_setting

UNCERTAIN_SETTINGS = (
    ok.Setting(
        "variation", float, None, "Makes demand uncertain: its sd as a share of it, where no sd is given"
    ),
    ok.Setting("margin", float, 0.1, "For margin: the share to add to the mean demand"),
    ok.Setting("reliability", float, 0.95, "For chance: the probability that a period is covered"),
    ok.Setting("joint", bool, False, "For chance: whether that is the probability that all are, together"),
    ok.Setting("deviations", float, 3.0, "For robust: how many sd above its mean a demand may be"),
    ok.Setting("shortage_pay", float, 4.0, "What a missing person costs, as a multiple of the usual pay"),
    ok.Setting("scenarios", int, 200, "How many to sample, for expected-cost and for joint"),
    *FORECAST_SETTINGS,
)
FRESH_SAMPLE = 1000


@dataclass(frozen=True)
class Uncertainty:
    forecast: Forecast  # of people, or of calls
    calls: Calls | None
    shortage_cost: np.ndarray  # of one missing person, by period
    margin: float
    reliability: float
    joint: bool
    deviations: float
    scenarios: int
    seed: int

    def people(self, amounts: np.ndarray) -> np.ndarray:
        """The staff that demands need, with the periods along the last axis."""
        return amounts if self.calls is None else self.calls.people_for(amounts)

    def sample(self, periods: ok.Set, seed: int, size: int) -> ok.Data:
        scenarios = ok.Scenarios("scenario", range(1, size + 1))
        return ok.data(self.people(self.forecast.draw(seed, size)), scenarios, periods)

    def outcomes(self, demand: ok.Data, plan: tuple[float, ok.Data]) -> dict[str, ok.Data]:
        """By scenario, for a plan given as its pay and its people on duty."""
        pay, on_duty = plan
        (periods,) = on_duty.sets
        short = ok.maximum(demand - on_duty, 0)
        return {
            "cost": pay + ok.data(self.shortage_cost, periods) @ short,
            "periods covered": (short <= 1e-9).mean(periods),
            "all covered": short.max(periods) <= 1e-9,
        }

    def simulate(self, periods: ok.Set, plans: dict[str, tuple[float, ok.Data]]) -> Any:
        """Every plan meets the same fresh demand, which none was made from."""
        size = min(FRESH_SAMPLE, max(200_000 // len(periods), 50))
        return ok.simulate(
            lambda seed, n: partial(self.outcomes, self.sample(periods, seed, n)), plans, size, seed=self.seed
        )


def read_uncertainty(
    source: ok.Source, demand: Demand, covers: np.ndarray, cost: np.ndarray
) -> Uncertainty | None:
    numbers = {name: source.setting(name) for name in ("variation", "margin", "deviations", "shortage_pay")}
    for name, value in numbers.items():
        if value is not None and value < 0:
            raise ok.InputError(f"{name} is {value:g}, but it cannot be negative.")
    if demand.sd is None:
        return None
    length = demand.timeline.length
    worked = covers @ length
    rate = np.median(cost[worked > 0] / worked[worked > 0]) if worked.any() else 1 / length.mean()
    mean = demand.people.to_numpy() if demand.calls is None else demand.calls.count
    return Uncertainty(
        forecast=Forecast.read(source, mean, demand.sd),
        calls=demand.calls,
        shortage_cost=numbers["shortage_pay"] * rate * length,
        margin=numbers["margin"],
        reliability=level_setting(source, "reliability"),
        joint=source.setting("joint"),
        deviations=numbers["deviations"],
        scenarios=count_setting(source, "scenarios", 1),
        seed=count_setting(source, "seed", 0),
    )
