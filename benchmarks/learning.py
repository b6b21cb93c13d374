"""SVM, lasso, quantile regression and CVaR, from arrays to a checked result, beside the libraries built for them."""

import argparse
import warnings

import numpy as np
import scipy.sparse as sp

import optkit as ok
from benchmarks.harness import measure, print_row

CASES = {
    "svm": ("svm", 20_000, 50, ("liblinear", 3), ("cvxpy", 30)),
    "lasso": ("lasso", 2000, 500, ("scikit-learn", 1), ("cvxpy", 30)),
    "lasso-wide": ("lasso", 200, 20_000, ("scikit-learn", 1)),
    "lasso-sparse": ("lasso", 20_000, 20_000, ("scikit-learn", 1)),
    "quantile": ("quantile", 50_000, 50, ("highs", 10)),
    "cvar": ("cvar", 50_000, 50, ("highs", 10)),
    "svm-million": ("svm", 1_000_000, 50),
}


def sample(kind, rows, columns):
    """Features that share a common factor, a tenth of them (at most 50) useful, and noise."""
    rng = np.random.default_rng(0)
    if rows * columns > 10**8:
        X = sp.random_array(
            (rows, columns), density=0.002, format="csc", rng=rng, data_sampler=rng.standard_normal
        )
    else:
        X = rng.normal(size=(rows, columns))
        X += 0.5 * rng.normal(size=(rows, 1))
    truth = rng.normal(size=columns) * (
        np.arange(columns) < (min(columns // 10, 50) if kind == "lasso" else columns)
    )
    y = X @ truth
    y = y + 0.5 * y.std() * rng.normal(size=rows)
    return X, np.sign(y) if kind == "svm" else y


def prepare(tool, kind, rows, columns):
    warnings.simplefilter("ignore")
    contestant(tool, kind, *sample(kind, 600, 100))()  # so that imports are not timed
    return contestant(tool, kind, *sample(kind, rows, columns))


def contestant(tool, kind, X, y):
    alpha = np.abs((y - y.mean()) @ X).max() / len(y) / 50
    solver = "highs" if tool == "highs" else "auto"

    def value(w, b):
        if kind == "svm":
            return w @ w / 2 + np.maximum(1 - y * (X @ w + b), 0).sum()
        return np.mean((y - X @ w - b) ** 2) / 2 + alpha * np.abs(w).sum()

    def ours():
        if kind == "cvar":
            result = cvar_portfolio(0.01 * X + 0.001 * np.linspace(0, 1, X.shape[1])).solve(solver)
        else:
            data = ok.Dataset(X, y, scale=False, penalty=alpha, quantile=0.8)
            result = ok.family("regression" if kind == "quantile" else kind).build(data).solve(solver)
        assert result.status == "optimal" and result.verified
        return result.objective

    def library():
        from sklearn import linear_model, svm

        if kind == "svm":
            fit = svm.LinearSVC(loss="hinge", max_iter=100_000).fit(X, y)
        else:
            fit = linear_model.Lasso(alpha, tol=1e-8, max_iter=100_000).fit(X, y)
        return lambda: value(fit.coef_.ravel(), np.ravel(fit.intercept_)[0])

    def with_cvxpy():
        import cvxpy as cp

        w, b = cp.Variable(X.shape[1]), cp.Variable()
        hinge = cp.sum_squares(w) / 2 + cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))
        squares = cp.sum_squares(y - X @ w - b) / (2 * len(y)) + alpha * cp.norm1(w)
        return cp.Problem(cp.Minimize(hinge if kind == "svm" else squares)).solve("CLARABEL")

    return {"optkit": ours, "highs": ours, "cvxpy": with_cvxpy}.get(tool, library)


def cvar_portfolio(returns):
    m = ok.Model()
    days = ok.Scenarios("day", range(len(returns)))
    assets = ok.Set("asset", range(returns.shape[1]))
    gains = ok.data(returns, days, assets)
    share = m.var("share", assets, lb=0)
    threshold = m.var("threshold")
    m.add(share.sum() == 1)
    m.add(ok.expected(gains) @ share >= np.quantile(returns.mean(axis=0), 0.7))
    m.minimize(threshold + ok.expected(ok.maximum(-(gains @ share) - threshold, 0)) / 0.05)
    return m


def main(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    print_row(
        [
            "problem",
            "optkit s",
            "peak MB",
            "peer",
            "peer s",
            "ratio",
            "our objective less the peer's, relative",
        ],
        header=True,
    )
    for name in parser.parse_args(arguments).cases:
        kind, rows, columns, *peers = CASES[name]
        ours = measure(prepare, "optkit", kind, rows, columns, repeats=3 if rows < 10**6 else 1)
        start = [f"{name}, {rows:,} x {columns:,}", ours.seconds, ours.megabytes]
        for tool, target in peers:
            cap = max(1.5 * target * ours.seconds, 12)
            peer = measure(prepare, tool, kind, rows, columns, repeats=3 if target == 1 else 1, timeout=cap)
            if peer.value is None:
                print_row([*start, tool, f"over {cap:.0f}", f"over {cap / ours.seconds:.0f}", ""])
            else:
                print_row(
                    [
                        *start,
                        tool,
                        peer.seconds,
                        peer.seconds / ours.seconds,
                        f"{(ours.value - peer.value) / abs(peer.value):.0e}",
                    ]
                )
        if not peers:
            print_row([*start, "", "", "", ""])
