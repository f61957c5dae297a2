"""Cross-validation, over the minimiser, the factors and the passes of the core."""
