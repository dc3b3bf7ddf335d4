"""`rembric adapter`: open-mem's worker protocol, for any platform that can write JSON."""
