"""Measures of how well scores and risks match the truth, each with a 95% interval.

`binary`, `multiclass`, `regression`, `calibration` and `survival` hold the measures. They are built
from `intervals`, `held_out`, `rates` and `pairs`. `weighting` and `matching` decide which subjects
are compared, and how much each counts.
"""
