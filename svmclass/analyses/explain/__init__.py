"""Explanations of new subjects' scores: what each feature or region contributed."""
