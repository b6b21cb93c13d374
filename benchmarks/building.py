"""Building a model and loading it into HiGHS, beside numpy by hand and other modeling tools."""

import argparse
import logging
import tempfile
import warnings
from functools import partial

import numpy as np

from benchmarks import _building
from benchmarks.harness import measure, print_row

MODELS = ("p_median", "flow", "labelled_flow", "inventory", "chain")
TOOLS = ("optkit", "numpy", "linopy", "loops", "pyoptinterface", "pulp", "pyomo")
ARRAY_TOOLS = TOOLS[:3]


def builder(tool, model):
    return getattr(
        _building, f"{tool}_{model.removeprefix('labelled_') if tool in ARRAY_TOOLS else model}", None
    )


def prepare(tool, model, scale, check):
    warnings.simplefilter("ignore")
    logging.disable()
    build, data = builder(tool, model), getattr(_building, model)
    build(data(0.001))  # so that imports are not timed
    given = data(scale)
    return lambda: partial(fingerprint if check else id, build(given))


def fingerprint(loaded):
    """Sums over the model inside HiGHS that do not depend on the order or the sign of its rows."""
    import highspy

    if not isinstance(loaded, highspy.Highs):
        with tempfile.TemporaryDirectory() as folder:
            loaded.write(f"{folder}/model.mps")
            loaded = highspy.Highs()
            loaded.silent()
            loaded.readModel(f"{folder}/model.mps")
    loaded.ensureColwise()
    lp = loaded.getLp()
    rows, values = np.array(lp.a_matrix_.index_), np.abs(lp.a_matrix_.value_)
    lengths = np.bincount(rows, values, lp.num_row_)
    sides = np.nan_to_num(np.abs([lp.row_lower_, lp.row_upper_]), posinf=0).max(axis=0)
    upper = np.nan_to_num(lp.col_upper_, posinf=0)
    integers = sum(map(int, lp.integrality_))
    return [
        lp.num_col_,
        integers,
        values.sum(),
        lengths @ lengths,
        sides @ lengths,
        lp.col_cost_ @ (1 + upper),
    ]


def main(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument(
        "--tools", nargs="+", choices=TOOLS, default=TOOLS[:5], help="`loops` is optkit in loops"
    )
    parser.add_argument("--scale", type=float, default=1, help="1 is about a million variables")
    options = parser.parse_args(arguments)
    print_row(["model", "tool", "seconds", "x the first", "peak MB", "x the first"], header=True)
    for model in options.models:
        first = None
        for tool in [tool for tool in options.tools if builder(tool, model)]:
            repeats = 5 if tool in ARRAY_TOOLS else 1
            run = measure(prepare, tool, model, options.scale, len(options.tools) > 1, repeats=repeats)
            first = first or run
            if run is not first and not np.allclose(run.value, first.value, rtol=1e-9):
                raise SystemExit(f"{tool} built another {model}: {run.value} against {first.value}")
            print_row(
                [
                    model,
                    tool,
                    run.seconds,
                    run.seconds / first.seconds,
                    run.megabytes,
                    run.megabytes / first.megabytes,
                ]
            )
