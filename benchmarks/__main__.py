"""python -m benchmarks TOPIC [options]: each file here with a `main(arguments)` is a topic."""

import pkgutil
import sys
from importlib import import_module

import benchmarks


def main() -> int:
    names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    topics = [name for name in names if name != "harness" and not name.startswith("_")]
    if len(sys.argv) < 2 or sys.argv[1] not in topics:
        print(f"usage: python -m benchmarks {{{','.join(topics)}}} [--help]", file=sys.stderr)
        return 2
    return import_module(f"benchmarks.{sys.argv[1]}").main(sys.argv[2:]) or 0


if __name__ == "__main__":
    sys.exit(main())
