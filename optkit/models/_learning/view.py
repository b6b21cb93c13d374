"""A fit as people read it: coefficients, how well it does, the path, the validation curve and predictions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import optkit as ok
from optkit.models._learning.dataset import Dataset
from optkit.models._learning.learner import Learner, Validation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LINES = 12  # named on a path
MOST_DOTS = 3000


def fit_scores(learner: Learner, data: Dataset, result: ok.Result) -> dict[str, float]:
    """What every formulation of a family can be judged by."""
    guess = learner.predict(data, result, data.X)
    if learner.classifies:
        return {"accuracy": float(np.mean(guess == data.y))}
    errors = data.y - guess
    return {"squared error": float(errors @ errors), "absolute error": float(np.abs(errors).sum())}


def fit_view(
    learner: Learner,
    data: Dataset,
    result: ok.Result,
    lines: Sequence[str] = (),
    tables: Sequence[ok.Listing] = (),
) -> ok.View:
    formulation, guess = result.model.name, learner.predict(data, result, data.X)
    shown, pictures = [], []
    if is_linear := "coefficient" in result.model.variables:
        shown.append(_coefficients(learner, data, result))
    if learner.classifies:
        counts = np.array(
            [
                [np.sum((data.y == actual) & (guess == said)) for said in data.classes]
                for actual in data.classes
            ]
        )
        names = list(map(ok.shown, data.classes))
        quality = f"On its {len(guess):,} points, the accuracy is {counts.trace() / counts.sum():.2%}."
        shown.append(
            ok.Listing(
                "Confusion matrix",
                {"actual": names, **{f"predicted {n}": c for n, c in zip(names, counts.T)}},
            )
        )
        pictures += [
            ok.Picture("The boundary between the classes", partial(_draw_boundary, learner, data, result))
        ] * (data.X.shape[1] == 2)
        pictures.append(ok.Picture("Confusion matrix", partial(_draw_confusion, counts, names)))
    else:
        mean_square = np.mean((data.y - guess) ** 2)
        quality = f"On its {len(guess):,} points, the root mean square error is {ok.shown(mean_square**0.5)}"
        variance = data.target_spread**2
        quality += f" and R squared is {1 - mean_square / variance:.4f}." if variance else "."
        pictures.append(ok.Picture("Fitted against actual", partial(_draw_fit, data, guess)))
    said = [*lines, quality]
    if is_linear and len(learner.grid(data, formulation)):
        pictures.insert(
            len(pictures) * learner.classifies,
            ok.Picture("Regularisation path", partial(_draw_path, learner, data, formulation)),
        )
        if data.path:
            values, path = learner.path(data, formulation)
            shown.append(
                ok.Listing(
                    "Path", {f"{learner.parameter} ": values, **dict(zip(map(str, data.features), path.T))}
                )
            )
    if data.folds:
        validation = learner.validate(data, formulation)
        measure = "share misclassified" if learner.classifies else "mean squared error"
        means = validation.errors.mean(axis=1)
        spread = validation.errors.std(axis=1, ddof=1) / data.folds**0.5
        best = "" if validation.best is None else f", at {learner.parameter} {ok.shown(validation.best)}"
        said.append(
            f"Over {data.folds} folds, the {'least ' * bool(best)}{measure} is {ok.shown(means.min())}{best}."
        )
        if best:
            shown.append(
                ok.Listing(
                    "Cross-validation",
                    {learner.parameter: validation.values, measure: means, "standard error": spread},
                )
            )
            pictures.insert(
                0,
                ok.Picture(
                    "Validation curve", partial(_draw_validation, learner, validation, measure, spread)
                ),
            )
    predictions = None
    if data.new is not None:
        labels = range(1, data.new.shape[0] + 1) if data.new_labels is None else data.new_labels
        predictions = ok.Listing(
            "Predictions",
            {"row": labels, f"predicted {data.target}": learner.predict(data, result, data.new)},
        )
    listed = [*shown, *tables, *filter(None, [predictions])]
    return ok.View(formulation, said, listed, pictures, flat=lambda: predictions or listed[0])


def _coefficients(learner: Learner, data: Dataset, result: ok.Result) -> ok.Listing:
    w = result["coefficient"].to_numpy()
    kept, (mean, spread) = np.flatnonzero(w), data.moments
    level = [float(learner.decide(data, result, np.zeros((1, len(w))))[0])] * data.intercept
    columns = {
        "feature": ["(intercept)"] * len(level) + list(map(data.features.label_at, kept)),
        "coefficient": [*level, *w[kept]],
        "on standardised data": [*(each + mean @ w for each in level), *(w * spread)[kept]],
    }
    zero = [str(data.features.label_at(place)) for place in np.flatnonzero(w == 0)[:13]]
    note = (
        f"Exactly zero: {', '.join(zero[:12])}{f' and {len(w) - len(kept) - 12:,} more' * (len(zero) > 12)}."
    )
    return ok.Listing("Coefficients", columns, note * bool(zero))


def _draw_fit(data: Dataset, guess: np.ndarray, axes: Axes) -> None:
    every = slice(None, None, 1 + len(guess) // MOST_DOTS)
    axes.scatter(data.y[every], guess[every], s=16, alpha=0.7)
    axes.axline((data.y.mean(),) * 2, slope=1, color="0.5", linewidth=1)
    axes.set(xlabel=f"actual {data.target}", ylabel="fitted")


def _draw_path(learner: Learner, data: Dataset, formulation: str, axes: Axes) -> None:
    values, path = learner.path(data, formulation)
    path = path * data.moments[1]
    for rank, place in enumerate(np.argsort(-np.abs(path).sum(axis=0))[:200]):
        style: Any = (
            {"label": str(data.features.label_at(place))}
            if rank < MOST_LINES
            else {"color": "0.8", "zorder": 0}
        )
        axes.plot(values, path[:, place], linestyle="--" if 10 <= rank < MOST_LINES else "-", **style)
    if (chosen := getattr(data, learner.parameter)) is not None:
        axes.axvline(chosen, color="black", linestyle=":", label="this fit")
    _parameter_axis(learner, values, axes)
    axes.set_ylabel("coefficient on standardised data")
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def _parameter_axis(learner: Learner, values: Sequence[Any], axes: Axes) -> None:
    axes.set(
        xlabel=learner.parameter, xscale="log" if learner.parameter != "k" and min(values) > 0 else "linear"
    )


def _draw_validation(
    learner: Learner, validation: Validation, measure: str, spread: np.ndarray, axes: Axes
) -> None:
    axes.errorbar(
        validation.values, validation.errors.mean(axis=1), spread, marker="o", markersize=4, capsize=2
    )
    axes.axvline(validation.best, color="black", linestyle=":")
    _parameter_axis(learner, validation.values, axes)
    axes.set_ylabel(f"{measure} on held-out points")


def _draw_confusion(counts: np.ndarray, names: list[str], axes: Axes) -> None:
    axes.imshow(counts, cmap="Blues", vmin=0, vmax=1.8 * counts.max())
    for (row, column), count in np.ndenumerate(counts):
        axes.text(column, row, f"{count:,}", ha="center", va="center", size=16)
    axes.set(
        xticks=[0, 1],
        xticklabels=names,
        yticks=[0, 1],
        yticklabels=names,
        xlabel="predicted",
        ylabel="actual",
    )


def _draw_boundary(learner: Learner, data: Dataset, result: ok.Result, axes: Axes) -> None:
    every = slice(None, None, 1 + len(data.y) // MOST_DOTS)
    points = data.matrix[every]
    for label in data.classes:
        own = points[data.y[every] == label]
        axes.scatter(own[:, 0], own[:, 1], s=20, label=f"{data.target}: {ok.shown(label)}")
    across, up = np.meshgrid(np.linspace(*axes.get_xlim(), 100), np.linspace(*axes.get_ylim(), 100))
    values = learner.decide(data, result, np.column_stack([across.ravel(), up.ravel()])).reshape(across.shape)
    axes.contour(across, up, values, [-1, 0, 1], colors="black", linestyles=[":", "-", ":"], linewidths=1)
    axes.set(xlabel=str(data.features.label_at(0)), ylabel=str(data.features.label_at(1)))
    axes.legend()
