"""A sweep of simulated cohorts with nothing to find, over the options. See docs/validation.md."""
