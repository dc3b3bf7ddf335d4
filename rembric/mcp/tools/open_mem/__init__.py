"""open-mem's ten tools, as a mapping onto our operations."""
