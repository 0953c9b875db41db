"""The benchmark of predicted physics."""
