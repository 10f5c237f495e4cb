"""Simulated cohorts, and harnesses that analyse them and measure the outcome.

The tests run these on a few cohorts. The module of the same name in ``validation/studies`` runs
them on many, and prints the tables in the manual.
"""
