"""The record of an evaluation or a validation. Its fields are the keys of ``metrics.json``."""
