"""Scoring new subjects with a saved model, and validating the model where they have labels."""
