"""Ridge regression: the size of the coefficients is half the sum of their squares."""

from optkit.models._learning.penalised import penalised_family

FAMILY = penalised_family(
    "ridge", "Least squares with small coefficients, by a penalty or a budget on their squares", 0.0
)
