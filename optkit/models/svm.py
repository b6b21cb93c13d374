"""Support vector machines: soft and hard margins, the dual with kernels, and the L1 form."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

import optkit as ok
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
MOST_FOR_KERNELS = 10_000  # points, since the kernel matrix is dense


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


def dual(data: Dataset) -> ok.Model:
    """The soft margin's dual, with a multiplier for each point. It takes kernels."""
    if data.is_restricted:
        raise ok.InputError(
            "The dual has no coefficients to put signs, bounds or rules on. Use the formulation primal."
        )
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
            f"A kernel takes up to {MOST_FOR_KERNELS:,} points, and there are {len(data.points):,}. Use a sample."
        )
    else:
        m.maximize(multiplier.sum() - ok.quad(signed, _kernel(data, data.X)) / 2)
    return m


def _centre(data: Dataset) -> np.ndarray:
    moves = data.intercept if data.kernel == "linear" else data.scale
    return data.moments[0] * (moves and not sp.issparse(data.X))


def _scaled(data: Dataset, rows: Any) -> Any:
    rows = data.filled(rows)
    return (rows if sp.issparse(rows) else rows - _centre(data)) * (1 / data.unit.to_numpy())


def _kernel(data: Dataset, rows: Any) -> np.ndarray:
    from sklearn.metrics.pairwise import pairwise_kernels

    settings = {"gamma": data.gamma, "degree": data.degree, "coef0": 1}
    return pairwise_kernels(
        _scaled(data, rows), _scaled(data, data.X), data.kernel, filter_params=True, **settings
    )


def decide(data: Dataset, result: ok.Result, rows: Any) -> np.ndarray:
    if result.model.name != "dual":
        return decision(data, result, rows)
    level = result.dual("balance") if data.intercept else 0  # the intercept is the price of the balance
    if data.kernel == "linear":
        return _scaled(data, rows) @ (data.unit * result["coefficient"]).to_numpy() + level
    return _kernel(data, rows) @ (data.signs * result["multiplier"]).to_numpy() + level


LEARNER = Learner(
    {"primal": primal, "dual": dual, "l1": l1, "hard": hard},
    classifies=True,
    parameter="cost",
    grid=lambda data, formulation: list(np.geomspace(1e-3, 1e2, 11)) * (formulation != "hard"),
    decide=decide,
)


def suited(data: Dataset) -> list[str]:
    return (
        ["dual"]
        if data.kernel != "linear"
        else ["primal", *["dual"] * (not data.is_restricted), "l1", "hard"]
    )


def read(source: ok.Source) -> Dataset:
    data = read_dataset(source, OWN, classifies=True)
    return LEARNER.tuned(data, suited(data)[0]) if data.folds and source.setting("cost") is None else data


def scores(data: Dataset, result: ok.Result) -> dict[str, float]:
    if data.kernel == "linear":
        length = ok.norm(data.unit * result["coefficient"])
    else:
        length = max(2 * (result["multiplier"].sum() - (result.objective or 0)), 0) ** 0.5
    support = int(np.count_nonzero(data.signs.to_numpy() * decide(data, result, data.X) <= 1 + 1e-5))
    return {
        **fit_scores(LEARNER, data, result),
        "margin": 2 / length if length else np.inf,
        "support vectors": support,
    }


def view(data: Dataset, result: ok.Result) -> ok.View:
    _, width, count = map(ok.shown, scores(data, result).values())
    margin = data.signs.to_numpy() * decide(data, result, data.X)
    support = np.flatnonzero(margin <= 1 + 1e-5)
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
