import itertools

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import linear_model, model_selection, svm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import optkit as ok
from optkit.models.svm import LEARNER as SVM

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def sample(seed, rows=60, columns=6, awkward=True):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    y = X[:, :3] @ [3, -2, 1] + rng.normal(size=rows) + 5
    if awkward:  # duplicated, constant, collinear, far from zero, and badly scaled
        extra = [X[:, 0], np.full(rows, 7.0), X[:, 1] - X[:, 2], 1e6 + X[:, 3]][: 1 + seed % 4]
        X = np.column_stack([X * 10.0 ** rng.integers(-4, 5, columns), *extra])
    return X, y


def solved(family, X, y, formulation=None, solver="auto", **settings):
    result = ok.family(family).build(ok.Dataset(X, y, **settings), formulation).solve(solver)
    assert (result.status, result.verified) == ("optimal", True), result.message
    return result


def elastic_net(Z, y, alpha, ratio):
    fit = (
        linear_model.ElasticNet(alpha, l1_ratio=ratio, tol=1e-13, max_iter=10**6)
        if ratio
        else linear_model.Ridge(alpha * len(y))
    )
    w = fit.fit(Z, y).coef_
    return np.mean((y - fit.predict(Z)) ** 2) / 2 + alpha * (
        ratio * np.abs(w).sum() + (1 - ratio) / 2 * w @ w
    ), w


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("family", "ratio"), [("lasso", 1), ("ridge", 0), ("elastic-net", 0.5)])
def test_penalty_matches_scikit_learn_and_the_budget(family, ratio, seed):
    X, y = sample(seed)
    Z = StandardScaler().fit_transform(X)
    objective, w = elastic_net(Z, y, 0.3, ratio)
    penalty, budget = (solved(family, X, y, name, penalty=0.3) for name in ("penalty", "budget"))
    assert penalty.objective == pytest.approx(objective, rel=1e-7)
    assert -budget.dual("budget") == pytest.approx(0.3, rel=1e-4)
    for result in (penalty, budget):
        found = result["coefficient"].to_numpy()
        assert X @ found + result["intercept"] == pytest.approx(Z @ w + y.mean(), abs=2e-3)
        assert not found[4:6][w[4:6] == 0].any()


@pytest.mark.parametrize("shape", ["tall", "wide", "sparse", "positive"])
def test_coordinate_descent_matches_scikit_learn(shape):
    X, y = sample(0, *((60, 1000) if shape == "wide" else (700, 200)), awkward=False)
    X = X * (np.abs(X) > 0.8) if shape == "sparse" else X
    fit = linear_model.Lasso(0.05, tol=1e-12, max_iter=10**6, positive=shape == "positive").fit(X, y)
    given = sp.csr_array(X) if shape == "sparse" else X
    result = solved("lasso", given, y, penalty=0.05, scale=False, lower=0 if shape == "positive" else -np.inf)
    assert result.solver == "separable"
    assert result["coefficient"].to_numpy() == pytest.approx(fit.coef_, abs=1e-6)
    assert ((result["coefficient"].to_numpy() == 0) == (fit.coef_ == 0)).all()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("formulation", ["least-squares", "least-absolute", "quantile", "minimax"])
def test_regression(formulation, seed):
    X, y = sample(seed)
    Z = StandardScaler().fit_transform(X[:, :6])
    if formulation == "least-squares":
        expected = np.sum((y - linear_model.LinearRegression().fit(Z, y).predict(Z)) ** 2)
    elif formulation == "minimax":
        expected = solved("regression", Z, y, formulation, "clarabel").objective
    else:
        share = 0.8 if formulation == "quantile" else 0.5
        errors = y - linear_model.QuantileRegressor(quantile=share, alpha=0).fit(Z, y).predict(Z)
        expected = np.maximum(share * errors, (share - 1) * errors).sum() * (1 + (share == 0.5))
    for solver in ("auto", "separable"):
        assert solved("regression", X, y, formulation, solver, quantile=0.8).objective == pytest.approx(
            expected, rel=1e-7
        )


@pytest.mark.parametrize("seed", range(4))
def test_svm_primal_dual_and_libsvm_agree(seed):
    X, y = sample(seed)
    y, weights = np.where(y > 5, "up", "down"), np.linspace(0.5, 2, 60)
    Z = StandardScaler().fit_transform(X)
    expected = solved("svm", Z, y, "primal", "clarabel", weights=weights, scale=False).objective
    for kernel, formulation in (("linear", "primal"), ("linear", "dual"), ("rbf", "dual"), ("rbf", "smo")):
        data = ok.Dataset(X, y, weights=weights, kernel=kernel)
        result = ok.family("svm").build(data, formulation).solve()
        fit = svm.SVC(kernel=kernel, gamma="auto", tol=1e-9).fit(Z, y, weights)
        assert SVM.decide(data, result, X) == pytest.approx(fit.decision_function(Z), abs=1e-3)
        assert kernel == "rbf" or result.objective == pytest.approx(expected, rel=1e-7)
    assert solved("svm", X, y, "l1", "separable").objective == pytest.approx(
        solved("svm", Z, y, "l1", "highs").objective, rel=1e-7
    )


def test_logistic_matches_scikit_learn():
    X, y = sample(1, 120)
    y, Z = y + 3 * np.sin(np.arange(120)) > 5, StandardScaler().fit_transform(X)
    for formulation, strength in (("plain", 1e12), ("penalised", 1 / (0.05 * 120))):
        fit = linear_model.LogisticRegression(C=strength, tol=1e-12, max_iter=10**4).fit(Z, y)
        loss = np.logaddexp(0, -np.where(y, 1, -1) * fit.decision_function(Z)).mean() + (
            fit.coef_**2
        ).sum() / (240 * strength)
        for name, penalty in ((formulation, 0.05), ("newton", 0.05 * (formulation == "penalised"))):
            result = solved("logistic", X, y, name, penalty=penalty, l1_ratio=0)
            assert result.objective == pytest.approx(loss, rel=1e-7)


@pytest.mark.parametrize("formulation", ["plain", "newton"])
@pytest.mark.parametrize(("last", "is_infinite"), [("yes", True), ("no", False)])
def test_a_category_of_one_class_is_pointed_out(cli, tmp_path, formulation, last, is_infinite):
    (tmp_path / "a.csv").write_text(f"shop,sold\na,yes\na,no\na,no\nb,yes\nb,yes\nb,{last}\n")
    said = cli("solve", "logistic", tmp_path / "a.csv", "--formulation", formulation).out
    assert ("infinite" in said) == is_infinite


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_libsvm_reaches_the_optimum_of_the_dual(kernel):
    X, y = sample(1)
    settings = {"kernel": kernel, "weights": np.arange(60) % 3}
    expected = solved("svm", X, y > 5, "dual", "clarabel", **settings).objective
    assert solved("svm", X, y > 5, "smo", **settings).objective == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("unit", [1e-8, 1e9])
@pytest.mark.parametrize(
    ("family", "formulation", "power"),
    [("regression", "least-absolute", 1), ("regression", "minimax", 1), ("subset", "mip", 2)],
)
def test_the_units_of_the_target_do_not_matter(family, formulation, power, unit):
    X, y = sample(0, awkward=False)
    expected = solved(family, X, y, formulation, k=2).objective
    assert solved(family, X, unit * y, formulation, k=2).objective / unit**power == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_condensed_points_give_the_fit_of_all_the_points(seed):
    X, y = sample(seed, rows=400)
    few = ok.Dataset(X, y, penalty=0.1).condensed()
    expected = elastic_net(StandardScaler().fit_transform(X), y, 0.1, 0.5)[0]
    assert len(few.y) < 30
    assert ok.family("elastic-net").build(few).solve().objective == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("unit", [1e-8, 1e5])
@pytest.mark.parametrize(("family", "ratio"), [("ridge", 0), ("elastic-net", 0.5)])
def test_a_budget_on_squares_in_any_units(family, ratio, unit):
    X, y = sample(0, awkward=False)
    Z, y, penalty = StandardScaler().fit_transform(X), unit * y, 0.1 * (min(unit, 1) if ratio else 1)
    w = elastic_net(Z, y, penalty, ratio)[1]
    expected = np.mean((y - y.mean() - Z @ w) ** 2) / 2
    assert solved(family, X, y, "budget", penalty=penalty).objective / expected == pytest.approx(1, rel=1e-5)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("formulation", ["forward", "backward", "stepwise"])
def test_stepwise_methods_match_refitting_at_every_step(formulation, seed):
    X, y = sample(seed, 30, 9, awkward=False)
    X = X + X[:, [0]] + np.roll(X, 1, axis=1)

    def aic(chosen):
        A = np.column_stack([np.ones(30), X[:, sorted(chosen)]])
        return 30 * np.log(np.mean((y - A @ np.linalg.lstsq(A, y)[0]) ** 2)) + 2 * len(chosen)

    chosen = set(range(9)) if formulation == "backward" else set()
    while True:
        free = {"forward": set(range(9)) - chosen, "backward": chosen, "stepwise": range(9)}[formulation]
        if (best := min([chosen, *(chosen ^ {place} for place in free)], key=aic)) == chosen:
            break
        chosen = best
    result = ok.family("subset").build(ok.Dataset(X, y), formulation).solve()
    assert set(np.flatnonzero(result["coefficient"].to_numpy())) == chosen


def test_inseparable_points_are_named(cli, tmp_path):
    (tmp_path / "a.csv").write_text("name,x,y,class\np,0,0,a\nq,1,1,b\nr,2,2,a\ns,9,0,b\n")
    run = cli("explain", "svm", tmp_path / "a.csv", "--formulation", "hard", "--json")
    assert sorted(run.json["conflict"]["rows"]) == [f"on its side[{name}]" for name in "pqr"]


@pytest.mark.parametrize("seed", range(12))
def test_users_own_models_with_side_constraints(seed):
    rng, m = np.random.default_rng(seed), ok.Model()
    days, assets = ok.Scenarios("day", range(150)), ok.Set("asset", range(8))
    gains = ok.data(rng.normal(0.02, 0.1, (150, 8)), days, assets)
    share, level = m.var("share", assets, lb=0, ub=0.4), m.var("level")
    m.add(share.sum() == 1, "all")
    m.add(ok.between(0.1, share[0] + share[1], 0.3), "pair")
    m.fix(share[7], 0.05)
    loss = m.var("loss", days) if seed % 2 else -(gains @ share)
    if seed % 2:
        m.add(loss == -(gains @ share))
    if seed % 3 == 0:
        m.add(level + ok.expected(ok.maximum(loss - level, 0)) / 0.1 <= 0.07, "risk")
        m.maximize(ok.expected(gains) @ share - (share**2).sum() / 100)
    else:
        m.minimize(
            abs(loss - level).mean() + (ok.maximum(loss, 2 * loss, -0.01).mean() if seed % 3 == 1 else 0)
        )
    ours, theirs = m.solve("separable"), m.solve("clarabel")
    assert (ours.status, ours.verified, ours.objective) == (
        "optimal",
        True,
        pytest.approx(theirs.objective, rel=1e-6),
    )
    assert ours.dual("all") == pytest.approx(theirs.dual("all"), abs=1e-5)


def test_auto_falls_back_when_there_is_no_optimum():
    X, y = sample(0, awkward=False)
    m = ok.family("svm").build(ok.Dataset(X, y > 5))
    m.add([m["coefficient"].sum() >= 1, m["coefficient"] <= 0])
    assert m.solve().status == "infeasible"


def best_errors(X, y, k):
    fits = (
        np.column_stack([np.ones(len(y)), X[:, chosen]])
        for chosen in map(list, itertools.combinations(range(X.shape[1]), k))
    )
    return min(np.sum((y - A @ np.linalg.lstsq(A, y)[0]) ** 2) for A in fits)


@pytest.mark.parametrize(("seed", "k"), [(None, 2), (None, 4), (2, 2)])
def test_best_subset_matches_enumeration(seed, k):
    X, y = sample(seed or 0, awkward=seed is not None)
    result = solved("subset", X, y, k=k)
    assert result.objective == pytest.approx(best_errors(StandardScaler().fit_transform(X), y, k), rel=1e-7)
    assert np.count_nonzero(result["coefficient"].to_numpy()) == k


@pytest.mark.parametrize("unit", [1e-8, 1e9])
def test_best_subset_counts_k_features_on_awkward_data(unit):
    X, y = sample(3)
    data, family = ok.Dataset(X, unit * y, k=2), ok.family("subset")
    assert family.scores(data, family.build(data).solve())["features"] == 2


def test_the_course_data(cli, public_data, tmp_path):
    crime = public_data / "isye6501" / "uscrime.txt"
    city = "14 0 10 12 15.5 0.64 94 150 1.1 0.12 3.6 3200 20.1 0.04 39"
    (tmp_path / "city.txt").write_text(" ".join(crime.read_text().split()[:15]) + f"\n{city}\n")
    assert "155.435" in cli("solve", "regression", crime, tmp_path / "city.txt", "--set", "target=Crime").out
    table = np.loadtxt(crime, skiprows=1)
    assert cli("solve", "subset", crime, "--set", "k=3", "--json").json["objective"] == pytest.approx(
        best_errors(table[:, :-1], table[:, -1], 3)
    )
    data = ok.family("svm").load(public_data / "isye6501" / "credit_card_data-headers.txt", cost=100)
    result = ok.family("svm").build(data).solve()
    w = result["coefficient"].to_numpy()
    reference = [-0.0010, -0.0012, -0.0016, 0.0030, 1.0049, -0.0028, 0.0003, -0.0005, -0.0012, 0.1064]
    assert w * data.X.std(axis=0, ddof=1) == pytest.approx(reference, abs=2e-3)
    assert result["intercept"] + data.X.mean(axis=0) @ w == pytest.approx(0.0816, abs=2e-3)


def test_categories_blanks_bounds_and_rules(cli, tmp_path):
    rows = [
        f"{x},{kind},{2 * x + 10 * (kind.lower() == 'red') + 1}"
        for x, kind in enumerate(["red", "blue", "RED", "blue", "red"])
    ]
    (tmp_path / "data.csv").write_text("x,colour,y\n" + "\n".join(rows) + "\n,red,15\n")

    def fit(*words):
        values = cli("solve", "regression", tmp_path, "--json", *words).json["values"]
        return {cell["index"][0]: cell["value"] for cell in values["coefficient"]}

    assert "cell A7: x is blank" in cli("solve", "regression", tmp_path).err
    assert (
        fit("--set", "missing=drop")
        == fit("--set", "missing=impute")
        == pytest.approx({"x": 2, "colour=red": 10})
    )
    (tmp_path / "bounds.csv").write_text("coefficient,sign,max\nX,positive,1.5\n")
    (tmp_path / "rules.csv").write_text("rule,x,colour=red,max\ntotal,1,1,9\n")
    assert fit("--set", "missing=drop") == pytest.approx({"x": 1.5, "colour=red": 7.5})


def test_cross_validation_scales_within_each_fold(cli, tmp_path):
    X, y = sample(0, 30, 4, awkward=False)
    np.savetxt(tmp_path / "a.csv", np.column_stack([X, y]), delimiter=",", header="a,b,c,d,y", comments="")
    family = ok.family("lasso")
    data = family.load(tmp_path / "a.csv", folds=3)
    curve = next(
        t for t in family.view(data, family.build(data).solve()).tables if t.title == "Cross-validation"
    ).columns
    folds = model_selection.KFold(3, shuffle=True, random_state=0)
    pipeline = make_pipeline(StandardScaler(), linear_model.Lasso(tol=1e-10))
    search = model_selection.GridSearchCV(
        pipeline, {"lasso__alpha": curve["penalty"]}, scoring="neg_mean_squared_error", cv=folds
    ).fit(X, y)
    assert curve["mean squared error"] == pytest.approx(-search.cv_results_["mean_test_score"], rel=1e-5)
    assert data.penalty == search.best_params_["lasso__alpha"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["LassoRegressor", "SVMClassifier"])
def test_estimators(name):
    check_estimator(getattr(ok, name)())
    X, y = sample(0, awkward=False)
    grid, target = (
        ({"lassoregressor__alpha": [50, 0.01]}, y)
        if name == "LassoRegressor"
        else ({"svmclassifier__C": [1e-6, 1]}, y > 5)
    )
    search = model_selection.GridSearchCV(
        make_pipeline(StandardScaler(), getattr(ok, name)()), grid, cv=3
    ).fit(X, target)
    assert search.best_index_ == 1 and search.best_score_ > 0.75


def test_a_category_with_one_row_is_pointed_out(cli, tmp_path):
    (tmp_path / "a.csv").write_text("area,price\nnorth,1\nnorth,2\nsouth,5\nsouth,4\nsuoth,6\n")
    assert "only one row of 'suoth'" in cli("solve", "regression", tmp_path / "a.csv").out
