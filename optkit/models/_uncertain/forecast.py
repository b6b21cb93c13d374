"""Demand given by its mean and standard deviation, and scenarios drawn from that or listed in a table."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

import optkit as ok

SEED = ok.Setting("seed", int, 0, "Picks the sample of scenarios")
FORECAST_SETTINGS = (
    ok.Setting("distribution", str, "normal", "The shape of uncertain demand", ("normal", "lognormal")),
    ok.Setting("correlation", float, 0.0, "Between the errors of any two demands, from 0 to 1"),
    SEED,
)
SD = ok.Column(
    "sd",
    "The standard deviation of the demand",
    ("std", "stdev", "std dev", "standard deviation", "sigma"),
    False,
)
SCENARIO = ok.Column(
    "scenario", "Its name", ("case", "date", "day", "week", "month", "year", "period"), False
)
PROBABILITY = ok.Column("probability", "Equal if left out", ("prob", "chance", "likelihood", "weight"), False)
MOST_DRAWS = 50_000_000


@dataclass(frozen=True)
class Forecast:
    """Demands along the last axis. A normal demand that comes out below zero counts as zero."""

    mean: np.ndarray
    sd: np.ndarray
    is_lognormal: bool
    correlation: float

    @classmethod
    def read(cls, source: ok.Source, mean: np.ndarray, sd: np.ndarray) -> Forecast:
        correlation = source.setting("correlation")
        if not 0 <= correlation <= 1:
            raise ok.InputError(f"correlation is {correlation:g}. Give a number from 0 to 1.")
        return cls(mean, sd, source.setting("distribution") == "lognormal", correlation)

    def at(self, score: Any) -> np.ndarray:
        """The demands whose errors have this standard normal score."""
        if not self.is_lognormal:
            return np.maximum(self.mean + self.sd * score, 0)
        variance = np.log1p((self.sd / np.where(self.mean > 0, self.mean, np.inf)) ** 2)
        return self.mean * np.exp(np.sqrt(variance) * score - variance / 2)

    def quantile(self, level: float) -> np.ndarray:
        from scipy.special import ndtri

        return self.at(ndtri(level))

    def draw(self, seed: int, size: int) -> np.ndarray:
        """A Latin hypercube: each demand has one draw in each of `size` equally likely slices."""
        from scipy.special import ndtri

        if size * len(self.mean) > MOST_DRAWS:
            raise ok.LimitError(
                f"{size:,} scenarios of {len(self.mean):,} demands are past the limit of {MOST_DRAWS:,} numbers. "
                "Set fewer scenarios."
            )
        random, shape = np.random.default_rng(seed), (size, len(self.mean))
        score = random.standard_normal(shape) * (1 - self.correlation) ** 0.5
        score += random.standard_normal((size, 1)) * self.correlation**0.5
        levels = (score.argsort(axis=0).argsort(axis=0) + random.random(shape)) / size
        return self.at(ndtri(np.clip(levels, 1e-12, 1 - 1e-12)))


def count_setting(source: ok.Source, name: str, least: int) -> Any:
    value = source.setting(name)
    if value is not None and value < least:
        raise ok.InputError(f"{name} is {value}. Give a whole number from {least} up.")
    return value


def level_setting(source: ok.Source, name: str) -> float:
    """A probability, which may be typed as a percentage."""
    value = source.setting(name)
    level = value / 100 if value > 1 else value
    if not 0 < level < 1:
        raise ok.InputError(
            f"{name} is {value:g}. Give a probability above 0 and below 1, such as 0.95 or 95%."
        )
    return level


def amounts(table: ok.Table, column: str, blank: float | None = None) -> np.ndarray:
    values = table.numbers(column, blank)
    table.require(values >= 0, column, "it cannot be negative.")
    return values


def listed_scenarios(table: ok.Table) -> ok.Scenarios:
    """A scenario for each row. Probabilities may be percentages, or rounded as 0.33 is."""
    labels = table.set("scenario", "scenario") if "scenario" in table else range(1, len(table) + 1)
    weights = amounts(table, "probability") if "probability" in table else np.full(len(table), 1 / len(table))
    total = weights.sum()
    if min(abs(total - 1), abs(total / 100 - 1)) > 0.015:
        raise table.error(-1, "probability", f"the probabilities add up to {total:g}. Make that 1, or 100%.")
    if min(abs(total - 1), abs(total / 100 - 1)) > 1e-6:
        table.notes.append(f"{table.place}: the probabilities add up to {total:g}, and are scaled to fit.")
    return ok.Scenarios("scenario", labels, weights / total)
