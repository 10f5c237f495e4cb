"""The paired comparison of two runs on the same subjects and folds."""
