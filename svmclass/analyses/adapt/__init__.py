"""Adapting a saved model to new sites, and recalibrating its risks there."""
