"""Each module here with a `run(options)` is a benchmark. docs/benchmarks.md has the methods."""
