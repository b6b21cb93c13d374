"""The lasso: the size of the coefficients is the sum of their absolute values."""

from optkit.models._learning.penalised import penalised_family

FAMILY = penalised_family(
    "lasso", "Least squares with few coefficients, by a penalty or a budget on their absolute values", 1.0
)
