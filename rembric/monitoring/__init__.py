"""What an operator's tools see: request lines, metrics and probes."""
