"""Checks of svmclass's error rates that take too long for the test suite.

The modules here are a sweep over the options, on simulated cohorts with nothing to find: see
docs/validation.md. ``studies`` measures particular error rates and accuracies, and ``equivalence``
shows whether a change to the code alters any result.
"""
