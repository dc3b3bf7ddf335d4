"""`python -m benchmarks [NAME...]` runs benchmarks, and exits with 1 if one misses a target."""

import argparse
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import benchmarks
from benchmarks.harness.options import CHECKOUT, Options
from benchmarks.harness.report import Table


def main() -> int:
    modules = pkgutil.iter_modules(benchmarks.__path__)
    names = [each.name for each in modules if each.name not in ("harness", "__main__")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(names)}")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try a benchmark")
    parser.add_argument(
        "--data",
        type=Path,
        default=CHECKOUT.parent / "shared/data",
        help="the folder with the data sets (default: ../shared/data)",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"there is no benchmark {min(unknown)}; choose from {', '.join(names)}")
    options = Options(arguments.data.resolve(), arguments.quick)
    missed = 0
    for name in arguments.names or names:
        tables: list[Table] = import_module(f"benchmarks.{name}").run(options)
        for table in tables:
            print(table, flush=True)
            missed += table.missed
    return 1 if missed and not options.quick else 0


if __name__ == "__main__":
    sys.exit(main())
