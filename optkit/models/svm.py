"""Support vector machines: soft and hard margins, the dual with kernels, and the L1 form."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

import optkit as ok
from optkit.kit import check_limit
from optkit.models._learning.dataset import Dataset, decision
from optkit.models._learning.learner import Learner
from optkit.models._learning.reading import PATH, SETTINGS, TABLES, read_dataset
from optkit.models._learning.view import fit_scores, fit_view

OWN = (
    ok.Setting(
        "cost", float, None, "C, the price of each unit by which a point misses its margin; 1 if not given"
    ),
    ok.Setting("positive_cost", float, 1.0, "What multiplies the cost for the class that sorts last"),
    ok.Setting("negative_cost", float, 1.0, "What multiplies the cost for the other class"),
    ok.Setting("cost_column", str, None, "A column that multiplies the cost for each point"),
    ok.Setting("kernel", str, "linear", "Through the dual", ("linear", "rbf", "poly")),
    ok.Setting("gamma", float, None, "The kernel's scale; by default 1 over the number of features"),
    ok.Setting("degree", int, 3, "Of the poly kernel"),
    PATH,
)
DUAL_BY_DEFAULT, MOST_FOR_KERNELS = 1000, 4000  # points, since the kernel matrix is dense
KERNEL_CELLS = 2**22  # that are computed at a time
OPTIMAL_GAP = 1e-6


def _margins(name: str, data: Dataset) -> tuple[ok.Model, Any, Any]:
    """A model, its weights on scaled features, and each point's signed margin."""
    if data.kernel != "linear":
        raise ok.InputError(f"{name} is for the linear kernel. With {data.kernel}, use the formulation dual.")
    m = ok.Model(name)
    w, fitted = data.linear(m)
    return m, data.unit * w, data.signs * fitted


def _costs(data: Dataset) -> ok.Data:
    return data.cost * ok.data(data.weights, data.points)


def primal(data: Dataset) -> ok.Model:
    """Soft margin: half the squared weights, plus each point's cost for missing its margin."""
    m, w, margin = _margins("primal", data)
    m.minimize((w**2).sum() / 2 + _costs(data) @ ok.maximum(1 - margin, 0))
    return m


def hard(data: Dataset) -> ok.Model:
    """Hard margin: the widest that has every point on its own side."""
    m, w, margin = _margins("hard", data)
    m.add(margin >= 1, "on its side")
    m.minimize((w**2).sum() / 2)
    return m


def l1(data: Dataset) -> ok.Model:
    """Soft margin with absolute weights, which is an LP and leaves features out."""
    m, w, margin = _margins("l1", data)
    m.minimize(abs(w).sum() + _costs(data) @ ok.maximum(1 - margin, 0))
    return m


def _require_unrestricted(data: Dataset) -> None:
    if data.is_restricted:
        raise ok.InputError(
            "The dual has no coefficients to put signs, bounds or rules on. Use the formulation primal."
        )


def dual(data: Dataset) -> ok.Model:
    """The soft margin's dual, with a multiplier for each point. It takes kernels."""
    _require_unrestricted(data)
    m = ok.Model("dual")
    multiplier = m.var("multiplier", data.points, lb=0, ub=_costs(data))
    signed = data.signs * multiplier
    if data.intercept:
        m.add(signed.sum() == 0, "balance")
    if data.kernel == "linear":
        w = m.var("coefficient", data.features)
        m.add(data.unit * w == ok.data(_scaled(data, data.X), data.points, data.features) @ signed, "weights")
        m.maximize(multiplier.sum() - ((data.unit * w) ** 2).sum() / 2)
    elif len(data.points) > MOST_FOR_KERNELS:
        raise ok.InputError(
            f"With a kernel, dual takes up to {MOST_FOR_KERNELS:,} points, and there are {len(data.points):,}. "
            "Use the formulation smo."
        )
    else:
        signs = data.signs.to_numpy()
        signed_kernel = _kernel(data, data.X, data.X) * np.outer(signs, signs)
        m.maximize(multiplier.sum() - ok.quad(multiplier, signed_kernel) / 2)
    return m


def smo(data: Dataset) -> ok.Method:
    """The dual with a kernel on many points, by libsvm's steps on two multipliers at a time."""
    _require_unrestricted(data)
    if data.kernel == "linear" or not data.intercept or sp.issparse(data.X):
        raise ok.InputError("smo needs a kernel, an intercept and dense data. Use the formulation dual.")
    check_limit("CELLS", len(data.y) ** 2 // 5, "A kernel on these points", "Use a sample, or kernel=linear.")
    if len(np.unique(data.y[_costs(data).to_numpy() > 0])) < 2:
        raise ok.InputError("smo needs a point of each class with a cost above 0.")
    return ok.Method("smo", partial(_smo, data))


def _smo(data: Dataset, options: ok.Options) -> ok.Result:
    """The answer is optimal if the primal's objective at the same fit is as good as equal."""
    from sklearn.svm import SVC

    signs = data.signs.to_numpy()
    costs = _costs(data).to_numpy()
    signed = np.zeros(len(data.y))
    counted = np.flatnonzero(costs)
    fit = SVC(kernel=data.kernel, tol=1e-7, **_kernel_settings(data))
    fit.fit(_scaled(data, data.X[counted]), signs[counted], costs[counted])
    signed[counted[fit.support_]], level = fit.dual_coef_[0], float(fit.intercept_[0])
    pull, multiplier = _kernel_sums(data, data.X, signed), signs * signed
    half_square = signed @ pull / 2
    objective = float(multiplier.sum() - half_square)
    bound = float(half_square + costs @ np.maximum(1 - signs * (pull + level), 0))
    is_within = ((multiplier >= 0) & (multiplier <= costs * (1 + 1e-9))).all()
    solution = ok.Solution(
        "optimal" if bound - objective <= OPTIMAL_GAP * bound else "feasible",
        objective=objective,
        bound=bound,
        verified=bool(is_within and abs(signed.sum()) <= 1e-9 * multiplier.sum()),
    )
    values: dict[str, Any] = {"multiplier": ok.data(multiplier, data.points), "intercept": level}
    return ok.Result.of_values("smo", values, solution)


def _centre(data: Dataset) -> np.ndarray:
    moves = data.intercept if data.kernel == "linear" else data.scale
    return data.moments[0] * (moves and not sp.issparse(data.X))


def _scaled(data: Dataset, rows: Any) -> Any:
    rows = data.filled(rows)
    return (rows if sp.issparse(rows) else rows - _centre(data)) * (1 / data.unit.to_numpy())


def _kernel_settings(data: Dataset) -> dict[str, float]:
    return {"gamma": data.gamma or 1 / len(data.features), "degree": data.degree, "coef0": 1}


def _kernel(data: Dataset, rows: Any, columns: Any) -> np.ndarray:
    from sklearn.metrics.pairwise import pairwise_kernels

    both = _scaled(data, rows), _scaled(data, columns)
    return pairwise_kernels(*both, data.kernel, filter_params=True, **_kernel_settings(data))


def _kernel_sums(data: Dataset, rows: Any, signed: np.ndarray) -> np.ndarray:
    """The kernel between each row and the points, weighted by their signed multipliers."""
    support = np.flatnonzero(signed)
    if not len(support):
        return np.zeros(rows.shape[0])
    points, step = data.X[support], 1 + KERNEL_CELLS // len(support)
    parts = (rows[start : start + step] for start in range(0, rows.shape[0], step))
    return np.concatenate([_kernel(data, part, points) @ signed[support] for part in parts])


def decide(data: Dataset, result: ok.Result, rows: Any) -> np.ndarray:
    if result.model.name == "smo":
        level = result["intercept"]
    elif result.model.name == "dual":
        level = result.dual("balance") if data.intercept else 0  # the intercept is the price of the balance
    else:
        return decision(data, result, rows)
    if data.kernel == "linear":
        return _scaled(data, rows) @ (data.unit * result["coefficient"]).to_numpy() + level
    return _kernel_sums(data, rows, (data.signs * result["multiplier"]).to_numpy()) + level


LEARNER = Learner(
    {"primal": primal, "dual": dual, "smo": smo, "l1": l1, "hard": hard},
    classifies=True,
    parameter="cost",
    grid=lambda data, formulation: list(np.geomspace(1e-3, 1e2, 11)) * (formulation != "hard"),
    decide=decide,
)


def suited(data: Dataset) -> list[str]:
    if data.kernel == "linear":
        return ["primal", *["dual"] * (not data.is_restricted), "l1", "hard"]
    if not data.intercept or sp.issparse(data.X):
        return ["dual"]
    count = len(data.y)
    return ["dual", "smo"] if count <= DUAL_BY_DEFAULT else ["smo", *["dual"] * (count <= MOST_FOR_KERNELS)]


def read(source: ok.Source) -> Dataset:
    if min(map(source.setting, ("positive_cost", "negative_cost"))) < 0:
        raise ok.InputError("positive_cost and negative_cost must be 0 or more.")
    data = read_dataset(source, OWN, classifies=True)
    return LEARNER.tuned(data, suited(data)[0]) if data.folds and source.setting("cost") is None else data


def _width(data: Dataset, result: ok.Result) -> float:
    if data.kernel == "linear":
        length = ok.norm(data.unit * result["coefficient"])
    else:
        length = max(2 * (result["multiplier"].sum() - (result.objective or 0)), 0) ** 0.5
    return 2 / length if length else np.inf


def _support(data: Dataset, result: ok.Result) -> tuple[np.ndarray, np.ndarray]:
    """Each point's signed margin, and the places of the support vectors."""
    margin = data.signs.to_numpy() * decide(data, result, data.X)
    return margin, np.flatnonzero(margin <= 1 + 1e-5)


def scores(data: Dataset, result: ok.Result) -> dict[str, float]:
    own = {"margin": _width(data, result), "support vectors": len(_support(data, result)[1])}
    return {**fit_scores(LEARNER, data, result), **own}


def view(data: Dataset, result: ok.Result) -> ok.View:
    margin, support = _support(data, result)
    width, count = ok.shown(_width(data, result)), ok.shown(len(support))
    support = support[np.argsort(-margin[support].round(5), kind="stable")]
    lines = [
        f"The margin is {width} wide{' on standardised data' * data.scale}, with {count} support vectors.",
        f"Where the fit is above 0, {data.target} is {ok.shown(data.classes[1])}.",
    ]
    columns = {
        "point": list(map(data.points.label_at, support)),
        "class": data.y[support],
        "margin": margin[support].round(6),
    }
    return fit_view(LEARNER, data, result, lines, [ok.Listing("Support vectors", columns)])


FAMILY = ok.Family(
    name="svm",
    summary="The widest margin between two classes, by a support vector machine",
    read=read,
    formulations=LEARNER.formulations,
    suited=suited,
    inexact=frozenset({"l1", "hard"}),
    scores=scores,
    view=view,
    diagnose=lambda data, result: (
        ["No plane separates the classes. The formulation primal lets points miss, at a cost."]
        * (result.status == "infeasible" and result.model.name == "hard" and not data.is_restricted)
    ),
    tables=TABLES,
    settings=(*OWN, *SETTINGS),
    example="loans",
    instances_of="logistic",
)
