"""Honest estimates of performance: outer folds, baselines and tests of chance."""
