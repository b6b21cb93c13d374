"""Learner: a family of fits, with its regularisation path and its cross-validation."""

from __future__ import annotations

import gc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

import optkit as ok
from optkit.models._learning.dataset import Dataset, decision

LARGE = 10**6  # cells of data


class Validation(NamedTuple):
    values: list[Any]  # of the learner's parameter
    errors: np.ndarray  # by value and fold: the mean squared error, or the share misclassified

    @property
    def best(self) -> Any:
        return self.values[int(self.errors.mean(axis=1).argmin())]


@dataclass(frozen=True)
class Learner:
    """Each formulation names its model after itself, which is how a result says what to fit again."""

    formulations: Mapping[str, Callable[[Dataset], Any]]
    classifies: bool = False
    parameter: str = "penalty"  # the field of Dataset that a path varies
    # The values to try in a formulation, from the simplest fit to the closest; none if it has no such parameter.
    grid: Callable[[Dataset, str], Sequence[Any]] = lambda data, formulation: ()
    decide: Callable[[Dataset, ok.Result, Any], np.ndarray] = decision
    condense: Callable[[Dataset], Dataset] = lambda data: data  # a stand-in that gives the same fits sooner

    def fit(self, data: Dataset, formulation: str, value: Any = None) -> ok.Result:
        if data.X.size > LARGE:
            gc.collect()  # earlier models hold copies of the data in cycles, which Python is slow to free
        changed = data if value is None else replace(data, **{self.parameter: value})
        result = self.formulations[formulation](changed).solve(progress=False)
        if result.limit == "interrupt":
            raise KeyboardInterrupt
        if not result.has_solution:
            raise ok.NoSolutionError(f"A fit on the path or in a fold is {result.status}. {result.message}")
        return result

    def predict(self, data: Dataset, result: ok.Result, rows: Any) -> np.ndarray:
        values = self.decide(data, result, rows)
        return data.classes[(values > 0).astype(int)] if self.classifies else values

    def path(self, data: Dataset, formulation: str) -> tuple[list[Any], np.ndarray]:
        """The parameter's values, and the coefficients at each."""
        values, few = list(self.grid(data, formulation)), self.condense(data)
        fits = (self.fit(few, formulation, value) for value in ok.tracked(values, "path"))
        return values, np.array([fit["coefficient"].to_numpy() for fit in fits])

    def validate(self, data: Dataset, formulation: str) -> Validation:
        """Each fold is scaled and imputed from its own training rows."""
        kept = vars(data).setdefault("_validations", {})
        if formulation not in kept:
            from sklearn.model_selection import KFold, StratifiedKFold

            values = list(self.grid(data, formulation)) or [None]
            if self.classifies and (data.signs.to_numpy()[:, None] == [1, -1]).sum(axis=0).min() < data.folds:
                raise ok.InputError(f"{data.folds} folds need at least {data.folds} points of each class.")
            folds = (StratifiedKFold if self.classifies else KFold)(data.folds, shuffle=True, random_state=0)
            splits = ok.tracked(list(folds.split(data.X, data.y)), "folds")
            errors = [self._errors(data, formulation, values, train, test) for train, test in splits]
            kept[formulation] = Validation(values, np.array(errors).T)
        return kept[formulation]

    def _errors(
        self, data: Dataset, formulation: str, values: list[Any], train: np.ndarray, test: np.ndarray
    ) -> list[float]:
        """One fold's error on its held-out points, at each value."""
        from sklearn.metrics import mean_squared_error, zero_one_loss

        part, rows, actual = data.rows(train), data.X[test], data.y[test]
        few = self.condense(part)
        guesses = (self.predict(part, self.fit(few, formulation, value), rows) for value in values)
        if self.classifies:
            return [zero_one_loss(actual == data.classes[1], guess == data.classes[1]) for guess in guesses]
        return [mean_squared_error(actual, guess) for guess in guesses]

    def tuned(self, data: Dataset, formulation: str) -> Dataset:
        """The dataset with the parameter that cross-validation picks."""
        validation = self.validate(data, formulation)
        chosen = replace(data, **{self.parameter: validation.best})
        vars(chosen)["_validations"] = {formulation: validation}
        return chosen
