"""The elastic net: the size of the coefficients mixes absolute values and squares."""

from optkit.models._learning.penalised import penalised_family

FAMILY = penalised_family(
    "elastic-net", "Least squares with a mix of the lasso's and ridge's penalties, or a budget on it", None
)
