"""What the benchmarks share: data, a real server, clocks and tables."""
