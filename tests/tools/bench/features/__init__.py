"""What each feature costs, beside the same job done with stock Godot."""
