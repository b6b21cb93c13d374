"""Dataset: points, a target, and the choices that shape a fit."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

import optkit as ok

FAR_FROM_ZERO = 100  # a column's mean, in standard deviations, past which sums of its products lose digits
MOST_FOR_RANK = 4000  # columns that are still tested for collinearity


@dataclass(frozen=True, eq=False)
class Dataset:
    """The instance of the regression and classification families. `X` is dense or scipy.sparse.

    For a classifier, `y` has two distinct labels, of which the later in sorted order is the positive class.
    The other fields are the families' settings; see `optkit list FAMILY`.
    """

    X: Any
    y: Any
    names: Any = None  # of the columns
    labels: Any = None  # of the points
    scale: bool = True
    intercept: bool = True
    impute: bool = False  # whether NaN in X stands for its column's mean
    lower: Any = -np.inf  # bounds on the coefficients, in the original units
    upper: Any = np.inf
    rules: dict[str, tuple[np.ndarray, float, float]] = field(default_factory=dict)  # weights, least, most
    penalty: float | None = None
    budget: float | None = None
    l1_ratio: float = 0.5
    quantile: float = 0.5
    cost: float = 1.0
    weights: Any = 1.0  # what each point's cost is multiplied by
    kernel: str = "linear"
    gamma: float | None = None
    degree: int = 3
    k: int | None = None
    criterion: str = "aic"
    folds: int = 0
    path: bool = False
    target: str = "target"
    new: Any = None  # more rows like X's, to predict
    new_labels: Any = None

    def __post_init__(self) -> None:
        if self.names is None and hasattr(self.X, "columns"):
            object.__setattr__(self, "names", list(self.X.columns))
        object.__setattr__(
            self, "X", sp.csr_array(self.X, dtype=float) if sp.issparse(self.X) else np.asarray(self.X, float)
        )
        object.__setattr__(self, "y", np.asarray(self.y))
        if self.X.ndim != 2 or self.y.shape != self.X.shape[:1] or not all(self.X.shape):
            raise ok.InputError(
                f"X needs a row for each value of y, and a column. Their shapes are {self.X.shape} and {self.y.shape}."
            )
        for name, holds, advice in (
            ("penalty", (self.penalty or 0) >= 0, "0 or more"),
            ("budget", (self.budget or 0) >= 0, "0 or more"),
            ("l1_ratio", 0 <= self.l1_ratio <= 1, "from 0 to 1"),
            ("quantile", 0 < self.quantile < 1, "between 0 and 1"),
            ("cost", self.cost > 0, "above 0"),
            ("gamma", self.gamma is None or self.gamma > 0, "above 0"),
            ("degree", self.degree >= 1, "1 or more"),
            (
                "k",
                0 <= (self.k or 0) <= self.X.shape[1],
                f"from 0 to {self.X.shape[1]}, the number of columns",
            ),
            (
                "folds",
                self.folds == 0 or 2 <= self.folds <= len(self.y),
                f"from 2 to {len(self.y)}, the number of points",
            ),
        ):
            if not holds:
                raise ok.InputError(f"{name} is {getattr(self, name)}. It must be {advice}.")

    @cached_property
    def points(self) -> ok.Set:
        return ok.Set("point", range(1, len(self.y) + 1) if self.labels is None else self.labels)

    @cached_property
    def features(self) -> ok.Set:
        return ok.Set("feature", range(1, self.X.shape[1] + 1) if self.names is None else self.names)

    def filled(self, rows: Any) -> Any:
        """Rows like X's, with blanks imputed from this dataset alone, so that nothing leaks across folds."""
        return self._imputer.transform(rows) if self.impute else rows

    @cached_property
    def _imputer(self) -> Any:
        from sklearn.impute import SimpleImputer

        return SimpleImputer(keep_empty_features=True).fit(self.X)

    @cached_property
    def matrix(self) -> Any:
        return self.filled(self.X)

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's mean and standard deviation."""
        X, count = self.matrix, len(self.y)
        mean = np.ones(count) @ X / count
        squares = (np.ones(count) @ X.power(2) if sp.issparse(X) else np.einsum("ij,ij->j", X, X)) / count
        spread = np.sqrt(np.maximum(squares - mean**2, 0))
        if len(inexact := np.flatnonzero(spread * FAR_FROM_ZERO < np.abs(mean))):
            columns = X[:, inexact].toarray() if sp.issparse(X) else X[:, inexact]
            spread[inexact] = (columns - columns[0]).std(axis=0)
        return mean, spread

    @cached_property
    def unit(self) -> ok.Data:
        """What a coefficient is multiplied by in a penalty, which is the same as scaling its column."""
        spread = self.moments[1]
        return ok.data(np.where(spread > 0, spread, 1) if self.scale else 1, self.features)

    @cached_property
    def response(self) -> ok.Data:
        return ok.data(self.y, self.points)

    @cached_property
    def target_spread(self) -> float:
        """The standard deviation of y, which is exactly 0 if y is constant."""
        y = self.response.to_numpy()
        return float((y - y[0]).std())

    @cached_property
    def classes(self) -> np.ndarray:
        found = np.unique(self.y)
        if len(found) != 2:
            shown = ", ".join(map(ok.shown, found[:5]))
            raise ok.InputError(
                f"{self.target} must have two classes, but it has {len(found)}: {shown}. "
                "Choose another with --set target=COLUMN."
            )
        return found

    @cached_property
    def signs(self) -> ok.Data:
        """1 for each point of the positive class, and -1 for the rest."""
        return ok.data(np.where(self.y == self.classes[1], 1, -1), self.points)

    @property
    def is_restricted(self) -> bool:
        """Whether the coefficients have signs, bounds or rules to keep to."""
        return bool(self.rules or np.isfinite(self.lower).any() or np.isfinite(self.upper).any())

    def rows(self, chosen: np.ndarray) -> Dataset:
        weights = np.broadcast_to(self.weights, len(self.y))[chosen]
        return replace(self, X=self.X[chosen], y=self.y[chosen], labels=None, weights=weights, folds=0)

    def condensed(self) -> Dataset:
        """A few points with the same means and covariances, on which any linear fit has the same mean squared error."""
        count, columns = self.X.shape
        if sp.issparse(self.X) or count < 10 * (columns + 1):
            return self
        both = np.column_stack([self.matrix, self.response.to_numpy()])
        shifts = both - both[0]  # so that a constant column stays exactly constant
        middle = shifts.mean(axis=0)
        reach = np.asarray(np.linalg.qr(shifts - middle, mode="r")) * np.sqrt((columns + 1) / count)
        few = both[0] + middle + np.vstack([reach, -reach])
        return replace(self, X=few[:, :-1], y=few[:, -1], labels=None, weights=1.0, impute=False, folds=0)

    def coefficients(self, m: ok.Model) -> tuple[Any, Any]:
        """Declare the coefficients, in the original units and under the user's bounds and rules, and the intercept."""
        w = m.var("coefficient", self.features, lb=self.lower, ub=self.upper)
        for name, (weights, least, most) in self.rules.items():
            m.add(ok.between(least, ok.data(weights, self.features) @ w, most), f"rule {name}")
        return w, m.var("intercept") if self.intercept else 0

    def linear(self, m: ok.Model, penalised: bool = True) -> tuple[Any, Any]:
        """Declare the coefficients. Gives them, and each point's fitted value."""
        (w, b), (mean, spread), X = self.coefficients(m), self.moments, self.matrix
        if self.intercept and not sp.issparse(X) and (np.abs(mean) > FAR_FROM_ZERO * spread).any():
            X, level = np.where(spread > 0, X - mean, 0), m.var("fit at the means")
            m.add(level == b + ok.data(mean, self.features) @ w, "intercept")
            b, mean = level, 0 * mean
        if not (penalised or self.is_restricted) and X.shape[1] <= MOST_FOR_RANK:
            # With nothing to hold them, the coefficients of collinear columns would fit the rounding errors.
            m.fix(w[self.features.where(redundant(X, mean * self.intercept))], 0)
        return w, ok.data(X, self.points, self.features) @ w + b


def redundant(X: Any, mean: np.ndarray) -> np.ndarray:
    """Which columns add nothing to the others, once their means are taken off."""
    from scipy.linalg import lapack

    gram = X.T @ X
    gram = gram.toarray() if sp.issparse(gram) else gram
    lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    centred = (gram - X.shape[0] * np.outer(mean, mean)) / np.outer(lengths, lengths)
    _, order, rank, _ = lapack.dpstrf(centred, tol=1e-13)
    return np.isin(np.arange(len(mean)), order[rank:] - 1)


def decision(data: Dataset, result: ok.Result, rows: Any) -> np.ndarray:
    """The fitted linear function at rows like X's."""
    return data.filled(rows) @ result["coefficient"].to_numpy() + (
        result["intercept"] if data.intercept else 0
    )
