"""Reading and writing MPS and LP files, beside HiGHS, linopy, PuLP and Pyomo.

python -m benchmarks files [SIZE] [FOLDER...]

The model is a p-median with SIZE sites (600 gives 1.1M nonzeros). Every file that a contestant writes is read back
by HiGHS and must have the same size. The MPS and QPS files in each FOLDER are held to the arrays that HiGHS reads.
"""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import highspy
import numpy as np
import scipy.sparse as sp

import optkit as ok
from benchmarks.harness import measure, print_row
from optkit.core.files import read_bytes, suffix_of
from optkit.formats.modelfiles.mps import parse_mps

SLOW_SHARE = 3  # PuLP and Pyomo take too long to build the full model, so they get a third of the sites


def distances(size):
    return np.random.default_rng(0).uniform(1, 100, (size, size)).round(3)


def median_model(size):
    sites = ok.Set("site", range(size))
    clients = ok.Set("client", range(size))
    m = ok.Model("median")
    is_open = m.binary("open", sites)
    serve = m.var("serve", sites, clients, lb=0, ub=1)
    m.add(serve.sum(sites) == 1, "served")
    m.add(serve <= is_open, "link")
    m.add(is_open.sum() == 5, "count")
    m.minimize((ok.data(distances(size), sites, clients) * serve).sum())
    return m


def highs_with(path):
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(path))
    return highs


def sizes(highs):
    return highs.getNumRow(), highs.getNumCol(), highs.getNumNz()


def linopy_model(size):
    import linopy
    import pandas as pd
    import xarray as xr

    m = linopy.Model()
    sites = pd.RangeIndex(size, name="site")
    clients = pd.RangeIndex(size, name="client")
    is_open = m.add_variables(binary=True, coords=[sites])
    serve = m.add_variables(0, 1, coords=[sites, clients])
    for constraint in (serve.sum("site") == 1, serve - is_open <= 0, is_open.sum() == 5):
        m.add_constraints(constraint)
    m.add_objective((xr.DataArray(distances(size), [sites, clients]) * serve).sum())
    return m


def writer(who, size, source, target):
    if who == "optkit":
        write = median_model(size).write
    elif who == "HiGHS":
        write = highs_with(source).writeModel
    elif who == "linopy":
        write = partial(linopy_model(size).to_file, progress=False)
    elif who == "PuLP":
        write = getattr(ok.to_pulp(median_model(size)), "write" + suffix_of(target)[1:].upper())
    else:
        write = ok.to_pyomo(median_model(size)).write

    def work():
        write(target)
        return lambda: sizes(highs_with(target))

    return work


def reader(who, path):
    read = ok.read

    def ours():
        problem = read(path).compile().problem
        return problem.rows, problem.columns, problem.A.nnz

    return ours if who == "optkit" else lambda: sizes(highs_with(path))


def report(task, ours, peers):
    for who, theirs in peers.items():
        assert theirs.value == ours.value, (task, who, theirs.value, ours.value)
        print_row(
            [task, f"{ours.value[2]:,}", ours.seconds, who, theirs.seconds, theirs.seconds / ours.seconds]
        )


def differences(path, scratch):
    scratch.write_bytes(read_bytes(path))
    with warnings.catch_warnings(action="ignore"):
        ours, model = parse_mps(path).problem, highs_with(scratch).getModel()
    lp = model.lp_

    def gap(mine, theirs):
        return abs(mine - sp.csc_array((theirs.value_, theirs.index_, theirs.start_), mine.shape)).max()

    pairs = {
        "costs": ([*ours.cost, ours.offset], [*lp.col_cost_, lp.offset_]),
        "bounds": ([ours.lower, ours.upper], [lp.col_lower_, lp.col_upper_]),
        "sides": ([ours.row_lower, ours.row_upper], [lp.row_lower_, lp.row_upper_]),
        "integers": (ours.integer, list(map(int, lp.integrality_)) or np.zeros(lp.num_col_)),
        "matrix": (gap(ours.A, lp.a_matrix_) <= 1e-9, True),  # HiGHS drops smaller entries
        "Q": (ours.Q is None or gap(sp.tril(ours.Q), model.hessian_) <= 1e-9, True),
    }
    return [name for name, pair in pairs.items() if not np.array_equal(*pair)]


def main(arguments: list[str]) -> None:
    size = next((int(word) for word in arguments if word.isdigit()), 600)
    with tempfile.TemporaryDirectory() as folder:
        print_row(["task", "nonzeros", "optkit, s", "peer", "peer, s", "ratio"], header=True)
        for suffix in ("mps", "lp"):
            source, target = f"{folder}/ours.{suffix}", f"{folder}/theirs.{suffix}"
            for sites, peers in ((size // SLOW_SHARE, ["PuLP", "Pyomo"]), (size, ["HiGHS", "linopy"])):
                ours = measure(writer, "optkit", sites, None, source)
                report(
                    f"write {suffix}",
                    ours,
                    {who: measure(writer, who, sites, source, target) for who in peers},
                )
            report(
                f"read {suffix}",
                measure(reader, "optkit", source),
                {"HiGHS": measure(reader, "HiGHS", source)},
            )
        for given in (Path(word) for word in arguments if not word.isdigit()):
            paths = [path for path in sorted(given.iterdir()) if suffix_of(path) in (".mps", ".qps")]
            unlike = {
                path.name: found for path in paths if (found := differences(path, Path(folder, "copy.mps")))
            }
            print(
                f"{given.name}: {len(paths) - len(unlike)} of {len(paths)} files as HiGHS reads them",
                unlike or "",
            )
