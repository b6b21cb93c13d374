"""python -m optkit.solvers.conformance NAME"""

import argparse
import sys
from collections import Counter

from optkit.core.errors import OptkitError
from optkit.solvers.conformance import run_checks


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser("python -m optkit.solvers.conformance", description="Test a solver.")
    parser.add_argument("solver", help="its name, as `optkit solvers` lists it")
    parser.add_argument(
        "--specialised", action="store_true", help="let it decline problems that lack its structure"
    )
    given = parser.parse_args(arguments)
    counts: Counter[str] = Counter()
    try:
        for outcome in run_checks(given.solver, given.specialised):
            counts[outcome.verdict] += 1
            print(outcome)
    except OptkitError as error:
        parser.error(str(error))
    print(f"\n{counts['passed']} passed, {counts['declined']} declined, {counts['failed']} failed")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
