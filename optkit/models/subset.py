"""The best k features for least squares: proved by a MIP, or picked one at a time."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

import optkit as ok
from optkit.models._learning.dataset import Dataset
from optkit.models._learning.learner import Learner
from optkit.models._learning.reading import PATH, SETTINGS, TABLES, read_dataset
from optkit.models._learning.steps import Steps
from optkit.models._learning.view import fit_scores, fit_view
from optkit.models._limits import PROOF_SECONDS

OWN = (
    ok.Setting("k", int, None, "How many features to keep; by default as many as the criterion likes"),
    ok.Setting("criterion", str, "aic", "What the stepwise methods make least", ("aic", "bic")),
    PATH,
)


class Reduced:
    """The same fit in a few rows: for scaled coefficients v, the squared error is total * |R v - z|^2."""

    def __init__(self, data: Dataset) -> None:
        both = np.column_stack(
            [data.matrix.toarray() if sp.issparse(data.X) else data.matrix, data.response.to_numpy()]
        )
        self.data, self.means = data, both.mean(axis=0) * data.intercept
        lengths = np.linalg.norm(both - self.means, axis=0)
        lengths[lengths <= 1e-14 * np.abs(self.means) * len(both) ** 0.5] = np.inf  # constant columns
        triangle = np.asarray(np.linalg.qr((both - self.means) / lengths, mode="r"))
        lengths[np.isinf(lengths)] = 1
        self.R = triangle[:, :-1]
        self.z = triangle[:, -1]
        self.unit = lengths[:-1] / lengths[-1]
        self.total = lengths[-1] ** 2

    def fit(self, chosen: frozenset[int]) -> tuple[float, np.ndarray]:
        """The relative squared error and the scaled coefficients with some features."""
        v, places = np.zeros(self.R.shape[1]), sorted(chosen)
        v[places] = np.linalg.lstsq(self.R[:, places], self.z, rcond=1e-10)[0]
        return float(np.sum((self.R @ v - self.z) ** 2)), v

    def select(self, adds: bool, drops: bool, k: int | None) -> frozenset[int]:
        """Take the best single step while it improves the criterion, or until there are k features."""
        steps, criterion = Steps(self.R, self.z), self.data.criterion.upper()
        for place in () if adds else range(self.R.shape[1]):
            steps.take(place)

        def score(error: float, count: int) -> float:
            return criteria(self.data, self.total * error, count)[criterion]

        while (count := len(steps.chosen)) != k:
            moves = [(*steps.best_to_add(), 1)] if adds and count < self.R.shape[1] else []
            moves += [(*steps.best_to_drop(), -1)] if drops and count else []
            scored = [(score(error, count + change), place) for error, place, change in moves]
            if not scored or (k is None and min(scored)[0] >= score(steps.error, count)):
                break
            steps.toggle(min(scored)[1])
        return frozenset(steps.chosen)


def criteria(data: Dataset, squared_error: float, count: int) -> dict[str, float]:
    n = len(data.y)
    misfit = n * np.log(max(squared_error, 1e-24 * data.y.var() * n, 1e-300) / n)
    return {
        "AIC": misfit + 2 * (count + data.intercept),
        "BIC": misfit + np.log(n) * (count + data.intercept),
    }


def best(data: Dataset) -> ok.Model:
    """The least squared error with at most k features, proved by a MIP."""
    m, small = ok.Model("mip"), Reduced(data)
    k = len(small.select(True, True, None)) if data.k is None else data.k
    (w, b), used = data.coefficients(m), m.binary("used", data.features)
    # The solver's tolerances apply to scaled coefficients, so the units of the data do not matter.
    scaled = m.var("scaled coefficient", data.features)
    rows = ok.Set("direction", range(len(small.z)))
    m.add(scaled == ok.data(small.unit, data.features) * w, "scaling")
    if data.intercept:
        m.add(b + ok.data(small.means[:-1], data.features) @ w == small.means[-1], "intercept")
    low, high = (ok.data(side, data.features) for side in _reach(data, small, k))
    if np.isfinite(low.values).all():
        m.add(scaled <= high * used, "zero unless used")
        m.add(scaled >= low * used, "zero unless used, from below")
    else:
        m.add(ok.implies(used == 0, scaled == 0, allow_unbounded=True), "zero unless used")
    m.add(used.sum() <= k, "k")
    errors = ok.data(small.R, rows, data.features) @ scaled - ok.data(small.z, rows)
    m.minimize(small.total * (errors**2).sum())
    if not data.is_restricted:
        chosen = list(small.select(True, True, None) if data.k is None else small.select(True, False, k))
        m.start_from({used: ok.data(np.isin(np.arange(len(data.features)), chosen), data.features)})
    m.stop_at(time_limit=PROOF_SECONDS)  # a proof among many features can take for ever
    return m


def _reach(data: Dataset, small: Reduced, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Bounds that the best fit must meet: it lies in the ellipsoid of fits that are no worse than a known one."""
    count = len(data.features)
    allows_zero = (
        not data.rules and np.all(np.less_equal(data.lower, 0)) and np.all(np.greater_equal(data.upper, 0))
    )
    if not allows_zero or len(small.z) <= count or np.linalg.cond(small.R) > 1e5:
        return np.full(count, -np.inf), np.full(count, np.inf)
    known = small.fit(frozenset() if data.is_restricted else small.select(True, False, k))[0]
    least, centre = small.fit(frozenset(range(count)))
    radius = np.sqrt(known - least + 1e-6) * np.linalg.norm(np.linalg.inv(small.R[:count]), axis=1)
    return np.minimum(centre - radius, 0), np.maximum(centre + radius, 0)


def _stepping(name: str, adds: bool, drops: bool, data: Dataset) -> ok.Method:
    if data.is_restricted:
        raise ok.InputError(f"{name} cannot keep to signs, bounds or rules. Use the formulation mip.")

    def run(options: ok.Options) -> ok.Result:
        small = Reduced(data)
        error, v = small.fit(small.select(adds, drops, None if adds and drops else data.k))
        w = v / small.unit
        b = float(small.means[-1] - small.means[:-1] @ w)
        direct = float(np.sum((data.y - data.matrix @ w - b) ** 2))
        agrees = bool(np.isclose(direct, error * small.total, atol=1e-9 * small.total))
        values = {"coefficient": ok.data(w, data.features), "intercept": b}
        return ok.Result.of_values(name, values, ok.Solution("feasible", objective=direct, verified=agrees))  # type: ignore[arg-type]

    return ok.Method(name, run)


def forward(data: Dataset) -> ok.Method:
    """Add the most helpful feature, one at a time."""
    return _stepping("forward", True, False, data)


def backward(data: Dataset) -> ok.Method:
    """Drop the least helpful feature, one at a time."""
    return _stepping("backward", False, True, data)


def stepwise(data: Dataset) -> ok.Method:
    """Add or drop one feature while the criterion improves, whatever k is."""
    return _stepping("stepwise", True, True, data)


LEARNER = Learner(
    {"mip": best, "forward": forward, "backward": backward, "stepwise": stepwise},
    parameter="k",
    grid=lambda data, formulation: (
        range(1, min(len(data.features), 15) + 1)
        if formulation != "stepwise" and (data.path or data.folds)
        else ()
    ),
)


def read(source: ok.Source) -> Dataset:
    data = read_dataset(source, OWN)
    return LEARNER.tuned(data, "mip") if data.folds and data.k is None else data


def _only_used(data: Dataset, result: ok.Result) -> ok.Result:
    """On badly scaled data, the MIP can leave an unused coefficient within the solver's tolerance of 0."""
    if "used" not in result.model.variables:
        return result
    w, used = result["coefficient"], result["used"]
    level = result["intercept"] + data.moments[0] @ (w - w * used).to_numpy() if data.intercept else 0.0
    return ok.Result.of_values("mip", {"coefficient": w * used, "intercept": level}, result.solution)


def scores(data: Dataset, result: ok.Result) -> dict[str, float]:
    result = _only_used(data, result)
    count = int(np.count_nonzero(result["coefficient"].values))
    return {"features": count, **criteria(data, fit_scores(LEARNER, data, result)["squared error"], count)}


def view(data: Dataset, result: ok.Result) -> ok.View:
    count, aic, bic = map(ok.shown, scores(data, result).values())
    line = f"{count} of {len(data.features)} features, with AIC {aic} and BIC {bic}."
    return fit_view(LEARNER, data, _only_used(data, result), [line])


FAMILY = ok.Family(
    name="subset",
    summary="The best few features for a least-squares fit, proved or picked stepwise",
    read=read,
    formulations=LEARNER.formulations,
    suited=lambda data: ["mip"] if data.is_restricted else list(LEARNER.formulations),
    inexact=frozenset({"forward", "backward", "stepwise"}),
    scores=scores,
    view=view,
    tables=TABLES,
    settings=(*OWN, *SETTINGS),
    example="houses",
    instances_of="regression",
)
