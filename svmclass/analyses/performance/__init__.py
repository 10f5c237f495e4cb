"""The result files, tables and text that a cross-validation and a validation have in common."""
