"""Studies of error rates, coverage, power and accuracy, on simulated and public cohorts.

Each prints tables that the manual quotes. Run one with ``python -m validation.studies NAME``.
"""
