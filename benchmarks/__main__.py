"""`python -m benchmarks [NAME...]` runs benchmarks, and exits with 1 if one misses a target."""

import pkgutil
import sys
from importlib import import_module

import benchmarks
from benchmarks.harness.options import Options, argument_parser
from benchmarks.harness.report import Table


def main() -> int:
    modules = pkgutil.iter_modules(benchmarks.__path__)
    names = [each.name for each in modules if each.name not in ("harness", "__main__")]
    parser = argument_parser("python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(names)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"there is no benchmark {min(unknown)}; choose from {', '.join(names)}")
    options = Options(arguments.data.resolve(), arguments.quick, arguments.dump)
    missed = 0
    for name in arguments.names or names:
        tables: list[Table] = import_module(f"benchmarks.{name}").run(options)
        for table in tables:
            print(table, flush=True)
            missed += table.missed
    return 1 if missed and not options.quick else 0


if __name__ == "__main__":
    sys.exit(main())
