import runpy
from pathlib import Path

from optkit.catalog.reference import solver_records
from optkit.solvers.conformance import assert_conforms

ROOT = Path(__file__).parents[2]
BACKENDS = {path.stem for path in (ROOT / "optkit" / "solvers" / "backends").glob("*.py")}


def solver_table():
    lines = ["| Solver | Method | Accepts | Duals | Options |", "|---|---|---|---|---|"]
    for solver in solver_records():
        if solver["name"].partition(":")[0] in BACKENDS:
            accepts, options = ", ".join(solver["accepts"]), ", ".join(solver["options"])
            duals = "yes" if solver["duals"] else "no"
            lines.append(f"| `{solver['name']}` | {solver['method']} | {accepts} | {duals} | {options} |")
    return "\n".join(lines)


def test_the_table_is_what_the_solvers_declare():
    page = (ROOT / "docs" / "solvers.md").read_text(encoding="utf-8")
    assert f"\n\n{solver_table()}\n\n" in page, f"Put this table in docs/solvers.md:\n{solver_table()}"


def test_the_example_plug_in_conforms():
    assert_conforms(runpy.run_path(str(ROOT / "examples" / "linprog-solver" / "optkit_linprog.py"))["SOLVER"])
