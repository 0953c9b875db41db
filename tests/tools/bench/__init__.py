"""The driver of the benchmark in tests/bench."""
