"""scikit-learn estimators over the lasso and SVM families. Like scikit-learn's own, they do not scale."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

import optkit as ok


class _Linear(BaseEstimator):
    def _fit(self, family: str, X: Any, y: Any, lower: Any, upper: Any, **settings: Any) -> Self:
        lower = -np.inf if lower is None else lower
        upper = np.inf if upper is None else upper
        data = ok.Dataset(X, y, scale=False, lower=lower, upper=upper, **settings)
        result = ok.family(family).build(data).solve(progress=False)
        self.coef_, self.objective_ = result["coefficient"].to_numpy(), result.objective
        self.intercept_ = result["intercept"] if settings["intercept"] else 0.0
        return self

    def _decide(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", reset=False) @ self.coef_ + self.intercept_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class LassoRegressor(RegressorMixin, _Linear):
    """The lasso with scikit-learn's `alpha`, and optional bounds on the coefficients."""

    def __init__(
        self, alpha: float = 0.1, fit_intercept: bool = True, lower: Any = None, upper: Any = None
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.lower = lower
        self.upper = upper

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", y_numeric=True)
        return self._fit(
            "lasso", X, y, self.lower, self.upper, penalty=self.alpha, intercept=self.fit_intercept
        )

    def predict(self, X: Any) -> np.ndarray:
        return self._decide(X)


class SVMClassifier(ClassifierMixin, _Linear):
    """A linear soft-margin SVM for two classes, with an unpenalised intercept and optional bounds on the weights."""

    def __init__(
        self, C: float = 1.0, fit_intercept: bool = True, lower: Any = None, upper: Any = None
    ) -> None:
        self.C, self.fit_intercept, self.lower, self.upper = C, fit_intercept, lower, upper

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(y)
        if (kind := type_of_target(y, raise_unknown=True)) != "binary":
            raise ValueError(f"Only binary classification is supported. The type of the target is {kind}.")
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("SVMClassifier needs two classes, but the data has one class.")
        return self._fit("svm", X, codes, self.lower, self.upper, cost=self.C, intercept=self.fit_intercept)

    def decision_function(self, X: Any) -> np.ndarray:
        return self._decide(X)

    def predict(self, X: Any) -> np.ndarray:
        positive = self._decide(X) > 0
        return self.classes_[positive.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
