"""The figures of prediction and lag compensation. See tests/bench/README.md."""
